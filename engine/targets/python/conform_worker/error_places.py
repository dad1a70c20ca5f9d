"""Finds where a compiler raised an error, and which statement or input the error is about."""

from __future__ import annotations

import dis
import functools
import pkgutil
import re
import sys
import sysconfig
import traceback
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from conform_worker.adapter import Adapter

MAX_CAUSES = 8
CHECK_HELPER = re.compile(r"_?(check|assert)")


def chain(error: BaseException) -> Iterator[BaseException]:
    """Yields the error and those that led to it, even if it was raised `from None`."""
    cause: BaseException | None = error
    for _ in range(MAX_CAUSES):
        if cause is None:
            return
        yield cause
        cause = cause.__cause__ or cause.__context__


def locals_in(error: BaseException) -> Iterator[Any]:
    """Yields the local variables of the frames that the error passed through, the innermost first."""
    for cause in reversed(list(chain(error))):
        for frame, _line in reversed(list(traceback.walk_tb(cause.__traceback__))):
            yield from frame.f_locals.values()


def lines_in_error(error: BaseException, path: str, stack: str) -> Iterator[int]:
    # Both frameworks quote the user's stack in their messages. So does FX, for the node that it was running.
    quoted = re.findall(rf'{re.escape(path)}", line (\d+), in f\b', f"{stack}\n{error}")
    yield from map(int, reversed(quoted))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == path and frame.f_code.co_name == "f":
            yield line


def statement_on(line: int, module: ModuleType) -> int:
    """Returns the index of the statement of `f` on that line of the module, or -1."""
    place = line - module.f.__code__.co_firstlineno - 1
    statements: list[int] = getattr(module, "STATEMENTS", [])
    return statements[place] if 0 <= place < len(statements) else -1


def failed_statement(error: BaseException, module: ModuleType, stack: str = "") -> int:
    """Returns the index of the statement of `f` that raised the error, or that `stack` quotes, or -1."""
    for cause in chain(error):
        for line in lines_in_error(cause, str(module.__file__), stack):
            if line > module.f.__code__.co_firstlineno:
                return statement_on(line, module)
    return -1


@functools.cache
def standard_modules() -> set[str]:
    names = getattr(sys, "stdlib_module_names", None)  # Python 3.9 lacks it.
    return set(names or (module.name for module in pkgutil.iter_modules([sysconfig.get_path("stdlib")])))


def raising_function(error: BaseException) -> str:
    """Returns the compiler's function that raised the innermost error, as "module.function".

    For an error from native code, it returns the source file if the message names one, and otherwise "". The
    Python caller of native code would not identify the error, since it may call many different kernels.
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
    if is_generated or owner.partition(".")[0] in {*standard_modules(), __package__}:
        return ""
    return f"{owner}.{frame.f_code.co_name}"


def failed_input(error: BaseException, adapter: Adapter, inputs: list[Any]) -> int:
    """Guesses which input the error is about, and returns its index or -1.

    It finds the innermost frame whose local variables refer to the memory of any input, and picks the input
    that they refer to most often.
    """
    owners = {adapter.memory_of(tensor): i for i, tensor in enumerate(inputs)}
    owners.pop(None, None)
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for frame in reversed(frames):
        if frame.f_globals.get("__package__") == __package__ or frame.f_code.co_name == "exported":
            break  # Our own frames hold every input.
        blocks = map(adapter.memory_of, frame.f_locals.values())
        if held := Counter(owners[block] for block in blocks if block in owners):
            return held.most_common(1)[0][0]
    return -1
