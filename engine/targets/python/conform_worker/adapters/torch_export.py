"""torch.export, then run_decompositions, which makes the graph functional."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch.export

from conform_worker.adapters import torch_compile
from conform_worker.locating import torch_export
from conform_worker.locating.traces import Location


class Target(torch_compile.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.count_graphs_in(torch.export.ExportedProgram, "run_decompositions")

    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        return torch_export.locate(compile_and_run)

    def compiled_a_graph(self) -> bool:
        return self.graphs > 0
