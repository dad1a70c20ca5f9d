"""torch.export, and any runtime that takes its programs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch.export

from conform_worker.adapter import FastPath
from conform_worker.adapters import torch_compile, torch_export_fast_paths
from conform_worker.error_places import locals_in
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

    def fast_paths(self) -> list[FastPath]:
        return super().fast_paths() + torch_export_fast_paths.fast_paths()

    def stack_of_failed_node(self, error: Exception) -> str:
        nodes = (value for value in locals_in(error) if type(value) is torch.fx.Node)
        return next((node.stack_trace for node in nodes if node.stack_trace), "")

    def compiled_a_graph(self) -> bool:
        return self.graphs > 0
