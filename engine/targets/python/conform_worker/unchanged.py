"""Detects a "compiled" function that only calls the original function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

Function = Callable[..., Any]


def identities(result: Any) -> list[int]:
    return [id(item) for item in (result if isinstance(result, (tuple, list)) else [result])]


def watching(original: Function, compiled: Function, report: Callable[[bool], None]) -> Function:
    """Wraps `compiled`.

    Each call reports whether it returned the very objects that a nested call of `original` returned.
    """

    def run(*arguments: Any) -> Any:
        returned = []

        def watch(frame: FrameType, event: str, value: Any) -> None:
            if event == "return" and frame.f_code is original.__code__:
                returned.append(value)

        before = sys.getprofile()
        sys.setprofile(watch)
        try:
            result = compiled(*arguments)
        finally:
            sys.setprofile(before)
        report(bool(returned) and identities(returned[-1]) == identities(result))
        return result

    return run
