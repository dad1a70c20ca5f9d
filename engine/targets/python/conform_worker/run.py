"""One run of a case: its setup, its calls, its `after` statements and its backward pass."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from conform_worker.observe import outputs_in


class Run:
    """Constructing a Run executes the case's setup. engine/targets/python_source.h describes the module."""

    def __init__(self, module: ModuleType, inputs: list[Any]) -> None:
        self.module = module
        self.inputs, self.calls, self.held, self.roots = module.prepare(*inputs)
        self.outputs: list[Any] = []
        self.in_backward = False

    def forward(
        self,
        function: Callable[..., Any],
        returns: bool = False,
        after_warmup: Callable[[bool], None] = lambda _: None,
    ) -> None:
        """Makes the warm-up calls and the last call, and then runs `after`.

        `returns` says that the function should return something. `after_warmup` is told whether the call
        returned.
        """
        call = getattr(self.module, "call", lambda fn, *arguments: fn(*arguments))
        results: list[Any] = []
        for number, arguments in enumerate(self.calls):
            is_last = number == len(self.calls) - 1
            if is_last and hasattr(self.module, "between"):
                self.module.between()
            catches = not is_last and hasattr(self.module, "catching")
            returned = False
            with self.module.catching(function, number) if catches else contextlib.nullcontext():
                results.append(call(function, *arguments))
                self.outputs = outputs_in(results[-1], returns)
                returned = True
            if not is_last:
                after_warmup(returned)
        if hasattr(self.module, "after"):
            self.module.after(results[-1], *self.held)

    def backward(self, transform_root: Callable[[Any], Any] = lambda root: root) -> None:
        if hasattr(self.module, "backward"):
            self.in_backward = True
            self.module.backward(*map(transform_root, self.outputs + self.roots))
            self.in_backward = False
