"""Records the tensors that each line of Python code computes in Paddle's eager mode.

Paddle can't intercept its ops, so a source line is the smallest step that can be observed.
"""

from __future__ import annotations

import contextlib
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import paddle

from conform_worker.locating.traces import HALF_THE_DIGITS, Source, Step, Value

DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")


def has_elements(value: Any) -> bool:
    return isinstance(value, paddle.Tensor) and value.is_dense() and value._is_initialized()


def tensors_on(line: int, frame: FrameType) -> dict[str, Any]:
    """Returns the tensors that the line names, such as `x` and `self.cache`."""
    tensors = {}
    for dotted in DOTTED_NAME.findall(linecache.getline(frame.f_code.co_filename, line)):
        name, *attributes = dotted.split(".")
        value = frame.f_locals.get(name, frame.f_globals.get(name))
        with contextlib.suppress(Exception):
            while attributes and not isinstance(value, paddle.Tensor):
                name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0))
        if has_elements(value):
            tensors[name] = value
    return tensors


class LineRecorder:
    """A step's `inputs` are the earlier steps that wrote into the memory of its operands."""

    def __init__(self, is_recorded: Callable[[CodeType], bool], read: Callable[[Any], Value]) -> None:
        self.is_recorded = is_recorded
        self.read = read
        self.steps: list[Step] = []  # In the order in which the lines finish, so a callee's come first.
        self.last_call = 0  # The index of the first step of the last outermost call.
        self.modules: list[str] = []  # The path of the layer that each running frame belongs to.
        self.paths: dict[int, str] = {}  # Of each layer, by its id.
        self.writes: list[tuple[Any, str]] = []  # Each tensor that was written, and the step's name.

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        previous = sys.gettrace()
        sys.settrace(self.enter)
        try:
            yield
        finally:
            sys.settrace(previous)

    def path_of(self, layer: Any) -> str:
        if not isinstance(layer, paddle.nn.Layer):
            return self.modules[-1] if self.modules else ""
        if id(layer) not in self.paths:
            self.paths = {
                id(part): path for path, part in layer.named_sublayers(include_self=True)
            } | self.paths
        return self.paths[id(layer)]

    def enter(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        if not self.is_recorded(frame.f_code):
            if frame.f_code.co_name == "forward":  # The model may be one of Paddle's own containers.
                self.path_of(frame.f_locals.get("self"))
            return None
        if not self.modules:
            self.last_call = len(self.steps)
        self.modules.append(self.path_of(frame.f_locals.get("self")))
        running: list[tuple[int, dict[str, tuple[Any, Value]]]] = []

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            if running:
                self.add_step(
                    frame, *running.pop(), paddle.utils.flatten(argument) if event == "return" else []
                )
            if event == "line":
                tensors = tensors_on(frame.f_lineno, frame)
                running.append((frame.f_lineno, {name: (t, self.read(t)) for name, t in tensors.items()}))
            elif event == "return":
                self.modules.pop()
            return trace

        return trace

    def add_step(
        self, frame: FrameType, line: int, before: dict[str, tuple[Any, Value]], returned: list[Any]
    ) -> None:
        name = str(len(self.steps))
        operands = {id(tensor): value for tensor, value in before.values()}
        writers = [
            writer
            for written, writer in self.writes
            if any(written._is_shared_buffer_with(tensor) for tensor, _ in before.values())
        ]
        values, writes = [], False
        for tensor in [*tensors_on(line, frame).values(), *filter(has_elements, returned)]:
            value = self.read(tensor)
            if id(tensor) not in operands:
                values.append(value)
            elif not HALF_THE_DIGITS.agree(operands[id(tensor)], value):
                values.append(value)
                self.writes.append((tensor, name))
                writes = True
        code = frame.f_code
        source = Source(code.co_filename, line, self.modules[-1], code.co_name)
        origin = f"{source.file}:{line}"
        self.steps.append(
            Step(name, "", tuple(writers), values, origin, source, [*operands.values()], writes)
        )
