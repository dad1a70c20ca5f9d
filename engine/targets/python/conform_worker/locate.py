"""Finds the statement or the input of a program that an error is about."""

from __future__ import annotations

import re
import traceback
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from conform_worker.adapter import Adapter

MAX_CAUSES = 8


def chain(error: BaseException) -> Iterator[BaseException]:
    """The error and those that led to it, even if it was raised `from None`."""
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            return
        yield cause
        cause = cause.__cause__ or cause.__context__


def lines_named(error: BaseException, path: str) -> Iterator[int]:
    # Both frameworks quote the user's stack in their messages. So does FX, for the node that it was running.
    quoted = re.findall(rf'{re.escape(path)}", line (\d+), in f\b', str(error))
    yield from map(int, reversed(quoted))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == path and frame.f_code.co_name == "f":
            yield line


def failed_statement(error: BaseException, module: ModuleType) -> int:
    """The statement of `f` that the error is in, or -1."""
    first = module.f.__code__.co_firstlineno + 1
    statements: list[int] = getattr(module, "STATEMENTS", [])
    for cause in chain(error):
        for line in lines_named(cause, str(module.__file__)):
            if line >= first:
                return statements[line - first] if line - first < len(statements) else -1
    return -1


def failed_input(error: BaseException, adapter: Adapter, inputs: list[Any]) -> int:
    """A guess: the input whose memory the innermost frame that holds any holds most often. Or -1."""
    owners = {adapter.memory_of(tensor): i for i, tensor in enumerate(inputs)}
    owners.pop(None, None)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for frame in reversed(frames):
        if frame.f_globals.get("__package__") == __package__:
            break  # The worker's own frames hold every input.
        blocks = map(adapter.memory_of, frame.f_locals.values())
        if held := Counter(owners[block] for block in blocks if block in owners):
            return held.most_common(1)[0][0]
    return -1
