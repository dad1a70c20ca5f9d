"""torch.compile with Inductor's code generator for GPUs. On the CPU, its kernels are interpreted."""

from __future__ import annotations

from typing import Any

from torch._inductor.codegen.wrapper import PythonWrapperCodegen

from conform_worker.adapter import FastPath, Hints
from conform_worker.adapters import torch_inductor, triton_without_gpu
from conform_worker.observe import Unobservable
from conform_worker.settings import Attribute, Setting, nothing


def precompile_loops(kernel: Any, *_args: Any, **_kwargs: Any) -> None:
    """The interpreter makes the type checks of Triton's front end, but not those on a loop's variables."""
    if " for " in kernel.fn.src:
        triton_without_gpu.precompile(kernel)


def quick_kernels(_hints: Hints) -> list[Setting]:
    # This can hide a kernel that only the verifier of Triton's IR rejects.
    settings: list[Setting] = [
        Attribute("torch._inductor.runtime.triton_heuristics:CachingAutotuner.precompile", precompile_loops)
    ]
    if hasattr(PythonWrapperCodegen, name := "defines_triton_kernels_as_code"):  # Each is then loaded twice.
        settings.append(Attribute(f"{PythonWrapperCodegen.__module__}:PythonWrapperCodegen.{name}", nothing))
    return settings


class Target(torch_inductor.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        if device == "cpu":
            triton_without_gpu.emulate_gpu(limit=Unobservable)

    def fast_paths(self) -> list[FastPath]:
        own = [FastPath("quick-kernels", quick_kernels, bypasses_stage=True)] if self.device == "cpu" else []
        return super().fast_paths() + own

    def generates_cpp(self) -> bool:
        return False
