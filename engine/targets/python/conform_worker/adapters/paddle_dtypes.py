"""Finds out why to_static rejected a dtype: the op doesn't support it, or tracing inferred it wrongly."""

from __future__ import annotations

import linecache
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

import paddle
from paddle.base.data_feeder import convert_dtype

from conform_worker.error_places import chain, failed_statement

# The messages of Paddle's DoValueCheck and check_dtype.
REJECTED = re.compile(r"\.dtype: (\w+), and expected_dtype|The data type of '.*, but received (\w+)")


def dtype_name(dtype: Any) -> str:
    name = dtype if isinstance(dtype, str) else str(convert_dtype(dtype))
    return "bfloat16" if name == "uint16" else name


def traced_dtypes(error: BaseException) -> dict[str, str]:
    """Returns the dtypes of the function's variables at the point where tracing stopped."""
    for cause in chain(error):
        for frame, _ in traceback.walk_tb(cause.__traceback__):
            if frame.f_code.co_name == "f":
                values = frame.f_locals.items()
                return {name: dtype_name(v.dtype) for name, v in values if isinstance(v, paddle.pir.Value)}
            if simulated := getattr(frame.f_locals.get("self"), "vframe", None):  # SOT interprets `f`.
                variables = simulated.locals.items()
                metas = {name: v.meta for name, v in variables if type(v).__name__ == "TensorVariable"}
                return {name: dtype_name(meta.unwrap_unsafe().dtype) for name, meta in metas.items()}
    return {}


class EagerDtypes:
    """Records the dtypes that occur on one line of `f` in eager mode, or on all lines if `line` is None."""

    def __init__(self, module: ModuleType, line: int | None) -> None:
        self.code = module.f.__code__
        self.line = line
        self.inside = False
        self.of_variable: dict[str, set[str]] = defaultdict(set)
        self.in_calls: set[str] = set()

    def watch(self, frame: FrameType, event: str, result: Any) -> Any:
        if frame.f_code is self.code:
            self.inside = event == "line" and self.line in (None, frame.f_lineno)
            for name, value in frame.f_locals.items():
                if self.inside and isinstance(value, paddle.Tensor):
                    self.of_variable[name].add(dtype_name(value.dtype))
        elif self.inside:
            for value in (*frame.f_locals.values(), result):
                items = value if isinstance(value, (list, tuple)) else [value]
                self.in_calls.update(dtype_name(v.dtype) for v in items if isinstance(v, paddle.Tensor))
        return self.watch


def mistraced(error: Exception, module: ModuleType, run_eagerly: Callable[[], object]) -> str:
    rejected = next(filter(None, (REJECTED.search(str(cause)) for cause in chain(error))), None)
    if rejected is None:
        return ""
    dtype = dtype_name(rejected[1] or rejected[2])
    statement = failed_statement(error, module)
    # A block's header comes before its first statement and has the same index, so the last line is used.
    offsets = [offset for offset, number in enumerate(module.STATEMENTS) if number == statement >= 0]
    line = module.f.__code__.co_firstlineno + 1 + offsets[-1] if offsets else None

    eager = EagerDtypes(module, line)
    sys.settrace(eager.watch)
    try:
        run_eagerly()
    finally:
        sys.settrace(None)

    read = set(eager.of_variable)
    if not read:  # Eager mode never reaches the line, so there is no dtype to compare with.
        return ""
    if line is not None:
        read &= set(re.findall(r"\w+", linecache.getline(str(module.__file__), line)))
    for name, traced in traced_dtypes(error).items():
        if name in read and traced == dtype and dtype not in eager.of_variable[name]:
            return f"{name} was traced as {dtype}, and is {min(eager.of_variable[name])} in eager mode"
    if dtype not in eager.in_calls.union(*(eager.of_variable[name] for name in read)):
        return f"a value was traced as {dtype}, which no tensor of the statement has in eager mode"
    return ""
