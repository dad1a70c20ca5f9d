"""One run of a case: its setup, its calls, `after` and backward."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from conform_worker.observe import outputs_in


class Run:
    """The module is as PythonSource describes it. The setup runs here."""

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
        """`returns` says that the function should return something. `warmed` follows each warm-up call."""
        call = getattr(self.module, "call", lambda fn, *arguments: fn(*arguments))
        results: list[Any] = []
        for arguments in self.calls:
            if results:
                after_warmup()
            results.append(call(function, *arguments))
            self.outputs = outputs_in(results[-1], returns)
        if hasattr(self.module, "after"):
            self.module.after(results[-1], *self.held)

    def backward(self, transform_root: Callable[[Any], Any] = lambda root: root) -> None:
        if hasattr(self.module, "backward"):
            self.in_backward = True
            self.module.backward(*map(transform_root, self.outputs + self.roots))
            self.in_backward = False
