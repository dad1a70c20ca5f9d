"""Locates a wrong result of to_static, by comparing the traced program with eager mode.

Paddle's passes run inside its executor, where their output can't be inspected. A faulty pass is found with
the target's switches instead.
"""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
import paddle

from conform_worker.locating.traces import (
    FRAME,
    HALF_THE_DIGITS,
    Location,
    Source,
    Step,
    Value,
    first_mistranslated,
    location_of,
)
from conform_worker.observe import float32_of_bfloat16
from conform_worker.settings import Derived, applied

DECORATORS = ("/paddle/jit/", "/paddle/utils/", "/paddle/base/", "<decorator")


def value_of(elements: Any) -> Value:
    elements = np.array(elements)
    if elements.dtype == "uint16":
        return Value("bfloat16", float32_of_bfloat16(elements))
    return Value(elements.dtype.name, elements)


def eager_steps(function: Any, run_eagerly: Callable[[], object]) -> list[Step]:
    """Returns a step for each line of the function that ran in its last call."""
    steps: list[Step] = []
    started: list[tuple[int, dict[str, Value]]] = []

    def tensors_on(line: int, frame: FrameType) -> dict[str, Value]:
        words = re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, line))
        return {
            name: value_of(frame.f_locals[name])
            for name in words
            if paddle.is_tensor(frame.f_locals.get(name))
        }

    def trace(frame: FrameType, event: str, _argument: Any) -> Any:
        if frame.f_code is not function.__code__:
            return None
        if event == "call":
            steps.clear()
        if started:
            line, before = started.pop()
            after = tensors_on(line, frame)
            changed = [
                name
                for name in after
                if name not in before or not HALF_THE_DIGITS.agree(before[name], after[name])
            ]
            source = Source(frame.f_code.co_filename, line)
            values = [after[name] for name in changed]
            writes = any(name in before for name in changed)
            steps.append(Step(str(line), "", (), values, str(line), source, list(before.values()), writes))
        if event == "line":
            started.append((frame.f_lineno, tensors_on(frame.f_lineno, frame)))
        return trace

    sys.settrace(trace)
    try:
        run_eagerly()
    finally:
        sys.settrace(None)
    return steps


def origin_of(op: Any, file: str) -> tuple[str, str]:
    """Returns the line of the user's file that created an op, and the Paddle function that it called."""
    frames = [match.groups() for text in op.callstack or [] if (match := FRAME.search(text))]
    ours = [i for i, (path, _, _) in enumerate(frames) if path == file]
    if not ours:
        return "", ""
    called = (
        name for path, _, name in frames[ours[-1] + 1 :] if not any(part in path for part in DECORATORS)
    )
    # Operators and many methods go through one private function, so they are named after the op.
    name = next((name for name in called if not name.startswith("_")), "")
    return frames[ours[-1]][1], f"paddle.{name.rstrip('_')}" if name else op.name()


def traced_steps(layer: Any, arguments: list[Any], file: str) -> list[Step]:
    program = layer._origin_main_program.clone()
    ops = program.global_block().ops
    results = [[v for v in op.results() if v.initialized() and v.is_dense_tensor_type()] for op in ops]
    names = [value.get_defining_op().attrs()["name"] for value in layer._inputs.var_list]
    with paddle.base.framework._dygraph_guard(None):
        fetched = paddle.static.Executor().run(
            program,
            feed={name: arguments[i] for i, name in enumerate(names)},
            fetch_list=[value for values in results for value in values],
        )
    steps = []
    for op, values in zip(ops, results):
        line, name = origin_of(op, file)
        inputs = tuple(str(v.get_defining_op().id()) for v in op.operands_source() if v.initialized())
        steps.append(Step(str(op.id()), name, inputs, [value_of(fetched.pop(0)) for _ in values], line))
    return steps


def locate(
    compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
) -> Location | None:
    calls: list[tuple[Any, list[Any]]] = []

    def around_call(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(layer: Any, inputs: Any) -> Any:
            calls.append((layer, [np.array(v) for v in paddle.utils.flatten(inputs) if paddle.is_tensor(v)]))
            return original(layer, inputs)

        return call

    with applied(
        [Derived("paddle.jit.dy2static.pir_partial_program:PartialProgramLayer.__call__", around_call)]
    ):
        compile_and_run()
    if not calls:
        return None
    traced = traced_steps(*calls[-1], function.__code__.co_filename)
    step = first_mistranslated(eager_steps(function, run_eagerly), traced)
    return location_of(step, "to_static", "tracing") if step else None
