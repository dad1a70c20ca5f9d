"""torch.compile with Inductor, whose first compile builds headers that every later one uses."""

from __future__ import annotations

import os
from pathlib import Path

from conform_worker.adapter import Hints
from conform_worker.adapters import inductor_kernels, torch_compile
from conform_worker.settings import Setting


class Target(torch_compile.Target):
    # Scalar and vectorized kernels each have a precompiled header, which workers inherit.
    probe_sizes = (2, 65)

    def enter_worker(self, folder: Path) -> None:
        super().enter_worker(folder)
        # Kernels pile up, and a worker that is killed may leave half a library behind.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")

    def shortcuts(self, hints: Hints) -> list[Setting]:
        return super().shortcuts(hints) + inductor_kernels.settings()

    def prove(self) -> None:
        from torch._inductor import metrics

        super().prove()
        if metrics.generated_kernel_count == 0:
            raise RuntimeError("a test program ran, but Inductor generated no kernel")
