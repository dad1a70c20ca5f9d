"""torch.export, then AOTInductor."""

from __future__ import annotations

import torch.export

from conform_worker.adapters import torch_inductor


class Target(torch_inductor.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.count_graphs_in(torch.export.ExportedProgram, "module")

    def compiled_a_graph(self) -> bool:
        return self.graphs > 0
