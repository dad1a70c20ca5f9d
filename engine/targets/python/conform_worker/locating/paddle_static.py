"""Locates a wrong result of to_static, by comparing the traced program with eager mode.

Paddle's passes run inside its executor, where their output can't be inspected. A faulty pass is found with
the target's switches instead.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import paddle

from conform_worker.locating.paddle_lines import LineRecorder
from conform_worker.locating.traces import FRAME, Location, Step, Value, first_mistranslated, location_of
from conform_worker.observe import float32_of_bfloat16
from conform_worker.settings import Derived, applied

PROGRAM = "paddle.jit.dy2static.pir_partial_program:PartialProgramLayer"
DECORATORS = ("/paddle/jit/", "/paddle/utils/", "/paddle/base/", "<decorator")


def value_of(elements: Any) -> Value:
    elements = np.array(elements)
    if elements.dtype == "uint16":
        return Value("bfloat16", float32_of_bfloat16(elements))
    return Value(elements.dtype.name, elements)


class ProgramCall(NamedTuple):
    """A call of a traced program, with copies of what it started from."""

    layer: Any
    arguments: list[Any]
    parameters: list[Any]


@contextlib.contextmanager
def recorded_calls() -> Iterator[list[ProgramCall]]:
    calls: list[ProgramCall] = []

    def around_call(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(layer: Any, inputs: Any, *others: Any) -> Any:
            calls.append(ProgramCall(layer, [*map(np.array, inputs)], [*map(np.array, layer._params)]))
            return original(layer, inputs, *others)

        return call

    with applied([Derived(f"{PROGRAM}.call_run_impl_with_hook", around_call)]):
        yield calls


def origin_of(op: Any, is_users: Callable[[str], bool]) -> tuple[str, str]:
    """Returns the user's file and line that created an op, and the Paddle function that it called."""
    frames = [match.groups() for text in op.callstack or [] if (match := FRAME.search(text))]
    ours = [i for i, (path, _, _) in enumerate(frames) if is_users(path)]
    if not ours:
        return "", ""
    called = (
        name for path, _, name in frames[ours[-1] + 1 :] if not any(part in path for part in DECORATORS)
    )
    # Operators and many methods go through one private function, so they are named after the op.
    name = next((name for name in called if not name.startswith("_")), "")
    return ":".join(frames[ours[-1]][:2]), f"paddle.{name.rstrip('_')}" if name else op.name()


def traced_steps(
    call: ProgramCall, is_users: Callable[[str], bool], read: Callable[[Any], Value]
) -> list[Step]:
    program = call.layer._origin_main_program.clone()
    ops = program.global_block().ops
    results = [[v for v in op.results() if v.initialized() and v.is_dense_tensor_type()] for op in ops]
    names = [value.get_defining_op().attrs()["name"] for value in call.layer._inputs.var_list]
    scope = paddle.static.Scope()
    for value, elements in zip(call.layer._param_values, call.parameters):
        scope.var(value.name).get_tensor().set(elements, paddle.base.framework._current_expected_place())
    with paddle.base.framework._dygraph_guard(None), paddle.static.program_guard(program):
        copies: list[Any] = []  # An in-place op may later overwrite the value itself.
        for op, values in zip(ops, results):
            paddle.pir.set_insertion_point_after(op)
            copies += map(paddle._C_ops.assign, values)
        feed = dict(zip(names, call.arguments))
        fetched = paddle.static.Executor().run(program, feed=feed, fetch_list=copies, scope=scope)
    steps = []
    for op, values in zip(ops, results):
        line, name = origin_of(op, is_users)
        inputs = tuple(str(v.get_defining_op().id()) for v in op.operands_source() if v.initialized())
        steps.append(Step(str(op.id()), name, inputs, [read(fetched.pop(0)) for _ in values], line))
    return steps


def locate(
    compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
) -> Location | None:
    with recorded_calls() as calls:
        compile_and_run()
    if not calls:
        return None
    traced = traced_steps(calls[-1], lambda path: path == function.__code__.co_filename, value_of)
    lines = LineRecorder(lambda code: code is function.__code__, value_of)
    with lines.recording():
        run_eagerly()
    step = first_mistranslated(lines.steps[lines.last_call :], traced)
    return location_of(step, "to_static", "tracing") if step else None
