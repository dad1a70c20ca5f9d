"""torch.compile with Inductor, whose first compile builds headers that every later one uses."""

from __future__ import annotations

import os
from pathlib import Path

from conform_worker.adapters import torch_compile


class Target(torch_compile.Target):
    # Scalar and vectorized kernels each have a precompiled header, which workers inherit.
    probe_sizes = (2, 65)

    def __init__(self, device: str) -> None:
        kept = os.environ.get("TORCHINDUCTOR_CACHE_DIR")
        super().__init__(device)
        if kept:
            from torch._inductor import codecache

            # The user has named a cache, so the headers and the probes of the CPU stay for the next start.
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = kept
            codecache._HEADER_DIR = str(Path(kept) / "precompiled_headers")
            codecache._HEADER_LOCK_DIR = str(Path(codecache._HEADER_DIR) / "locks")

    def prove(self) -> None:
        from torch._inductor import metrics

        super().prove()
        if metrics.generated_kernel_count == 0:
            raise RuntimeError("a test program ran, but Inductor generated no kernel")
