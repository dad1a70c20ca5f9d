"""Finds the statement of a program that an error is about."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from types import ModuleType

MAX_CAUSES = 8


def lines_named(error: BaseException, path: str) -> Iterator[int]:
    # Both frameworks quote the user's stack in their messages. So does FX, for the node that it was running.
    quoted = re.findall(rf'{re.escape(path)}", line (\d+), in f\b', str(error))
    yield from map(int, reversed(quoted))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == path and frame.f_code.co_name == "f":
            yield line


def failed_statement(error: BaseException, module: ModuleType) -> int:
    """How many lines into the body of `f` the error is, or -1. Each statement is one line."""
    first = module.f.__code__.co_firstlineno + 1
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            break
        for line in lines_named(cause, str(module.__file__)):
            if line >= first:
                return int(line - first)
        cause = cause.__cause__ or cause.__context__
    return -1
