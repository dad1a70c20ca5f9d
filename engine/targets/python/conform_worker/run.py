"""One run of a case: its setup, its calls, its `after` statements and its backward pass."""

from __future__ import annotations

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
        after_warmup: Callable[[], None] = lambda: None,
    ) -> None:
        """Makes the warm-up calls and the last call, and then runs `after`.

        `returns` says that the function should return something.
        """
        call = getattr(self.module, "call", lambda fn, *arguments: fn(*arguments))
        results: list[Any] = []
        for number, arguments in enumerate(self.calls):
            if results:
                after_warmup()
            if number == len(self.calls) - 1 and hasattr(self.module, "between"):
                self.module.between()
            if number < len(self.calls) - 1 and hasattr(self.module, "catching"):
                with self.module.catching(function, number):
                    call(function, *arguments)
                continue
            results.append(call(function, *arguments))
            self.outputs = outputs_in(results[-1], returns)
        if hasattr(self.module, "after"):
            self.module.after(results[-1], *self.held)

    def backward(self, transform_root: Callable[[Any], Any] = lambda root: root) -> None:
        if hasattr(self.module, "backward"):
            self.in_backward = True
            self.module.backward(*map(transform_root, self.outputs + self.roots))
            self.in_backward = False
