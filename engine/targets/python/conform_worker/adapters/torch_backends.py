"""Detects a torch.compile backend that ignores its options, or that runs its graph unchanged."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import torch

from conform_worker.unchanged import watching


class IgnoredOptionsLog(logging.Handler):
    """A backend that is built on AOTAutograd accepts any options, and only logs that it ignores them."""

    def __init__(self) -> None:
        super().__init__()
        self.ignores_options = False
        for module in ("common", "debugging"):
            logging.getLogger(f"torch._dynamo.backends.{module}").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.ignores_options |= "ignoring extra kwargs" in str(record.msg)

    def warnings(self) -> list[str]:
        return ["PyTorch says that the backend ignores its options"] if self.ignores_options else []


def watch(report: Callable[[bool], None]) -> None:
    call_backend = torch._TorchCompileWrapper.__call__

    def watched(self: Any, graph: Any, inputs: Any) -> Any:
        given = graph.code
        compiled = call_backend(self, graph, inputs)
        if graph.code != given or not callable(compiled):
            report(False)
            return compiled

        run = watching(type(graph).forward, compiled, report)
        # Dynamo reads the function's attributes to decide how to call it.
        vars(run).update(getattr(compiled, "__dict__", {}))
        return run

    torch._TorchCompileWrapper.__call__ = watched
