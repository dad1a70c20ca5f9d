"""torch.export, then run_decompositions, which makes the graph functional."""

from __future__ import annotations

import torch.export

from conform_worker.adapters import torch_compile


class Target(torch_compile.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.count_graphs_in(torch.export.ExportedProgram, "run_decompositions")

    def compiled_a_graph(self) -> bool:
        return self.graphs > 0
