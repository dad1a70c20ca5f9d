"""torch.compile with any backend, and what all PyTorch targets share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from conform_worker.adapter import Adapter, Placement


class Target(Adapter):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.keep_cache_in(Path.cwd())

    def keep_cache_in(self, folder: Path) -> None:
        # Each worker has its own: one that is killed may leave half a library behind.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")

    def version(self) -> str:
        return f"torch {torch.__version__}"

    def environment(self) -> str:
        from torch.utils import collect_env

        return str(collect_env.get_pretty_env_info())

    def open_device(self) -> None:
        # Factories inside a program follow the default. Setting it installs a mode that Dynamo would trace.
        if self.device != "cpu":
            torch.set_default_device(self.device)

    def enter_worker(self, folder: Path) -> None:
        super().enter_worker(folder)
        self.keep_cache_in(folder)

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return torch.empty(values.shape, dtype=getattr(torch, dtype)).copy_(torch.from_numpy(values))

    def values(self, tensor: Any) -> NDArray[Any]:
        values: NDArray[Any] = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(
            force=True
        )
        return values

    def placement(self, tensor: Any) -> Placement:
        return Placement(tensor.data_ptr(), tensor.element_size(), tuple(tensor.shape), tensor.stride())

    def reset(self) -> None:
        super().reset()
        torch.compiler.reset()
        torch._dynamo.utils.counters.clear()

    def compiled_a_graph(self) -> bool:
        return bool(torch._dynamo.utils.counters["stats"]["unique_graphs"])

    def summary(self, error: Exception) -> str:
        return str(error).strip().split("\n\n")[0].split("\n  Hint:")[0]
