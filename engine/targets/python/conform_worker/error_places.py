"""Finds where a compiler has raised an error, and the statement or the input that it is about."""

from __future__ import annotations

import dis
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from conform_worker.adapter import Adapter

MAX_CAUSES = 8
CHECK_HELPER = re.compile(r"_?(check|assert)")


def chain(error: BaseException) -> Iterator[BaseException]:
    """The error and those that led to it, even if it was raised `from None`."""
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            return
        yield cause
        cause = cause.__cause__ or cause.__context__


def lines_in_error(error: BaseException, path: str) -> Iterator[int]:
    # Both frameworks quote the user's stack in their messages. So does FX, for the node that it was running.
    quoted = re.findall(rf'{re.escape(path)}", line (\d+), in f\b', str(error))
    yield from map(int, reversed(quoted))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == path and frame.f_code.co_name == "f":
            yield line


def statement_on(line: int, module: ModuleType) -> int:
    """The statement of `f` on that line of the module, or -1."""
    place = line - module.f.__code__.co_firstlineno - 1
    statements: list[int] = getattr(module, "STATEMENTS", [])
    return statements[place] if 0 <= place < len(statements) else -1


def failed_statement(error: BaseException, module: ModuleType) -> int:
    """The statement of `f` that the error is in, or -1."""
    for cause in chain(error):
        for line in lines_in_error(cause, str(module.__file__)):
            if line > module.f.__code__.co_firstlineno:
                return statement_on(line, module)
    return -1


def raising_function(error: BaseException) -> str:
    """The compiler's function that has raised the innermost error, as "module.function".

    Of native code it is the source file, if the message names one. Otherwise it is empty, since the Python
    function that has called native code may have called anything.
    """
    *_, innermost = chain(error)
    if native := re.search(r"\(at /?(\S+\.(?:cc|cu|h)):\d+\)", str(innermost)):
        return native[1]
    entries = []
    entry = innermost.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    if not entries or "CALL" in dis.opname[entries[-1].tb_frame.f_code.co_code[entries[-1].tb_lasti]]:
        return ""
    frames = [entry.tb_frame for entry in entries]
    frame = next((f for f in reversed(frames) if not CHECK_HELPER.match(f.f_code.co_name)), frames[0])
    owner = frame.f_globals.get("__name__", "")
    is_generated = getattr(sys.modules.get(owner), "__spec__", None) is None
    if is_generated or owner.partition(".")[0] in {*sys.stdlib_module_names, __package__}:
        return ""
    return f"{owner}.{frame.f_code.co_name}"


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
