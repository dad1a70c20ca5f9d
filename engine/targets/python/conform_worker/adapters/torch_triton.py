"""torch.compile with Inductor's code generator for GPUs. On the CPU, Triton's interpreter runs the kernels."""

from __future__ import annotations

from conform_worker.adapters import torch_inductor, triton_without_gpu
from conform_worker.observe import Unobservable


class Target(torch_inductor.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        if device == "cpu":
            triton_without_gpu.emulate_gpu(limit=Unobservable)

    def generates_cpp(self) -> bool:
        return False
