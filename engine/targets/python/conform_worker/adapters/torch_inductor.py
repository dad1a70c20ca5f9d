"""torch.compile with Inductor, whose first compile builds headers that every later one uses."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from torch._functorch import config as functorch_config
from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCache
from torch._inductor import codecache, config, cpu_vec_isa, metrics

from conform_worker.adapter import FastPath, Hints
from conform_worker.adapters import inductor_kernels, inductor_patterns, torch_compile


class Target(torch_compile.Target):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.watched_passes = inductor_patterns.WatchedPasses()

    def enter_worker(self, folder: Path) -> None:
        super().enter_worker(folder)
        # Each worker has its own kernel cache, because the cache keeps growing and a killed worker may leave
        # a partly written library in it.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")

    def prepare_for(self, hints: Hints) -> None:
        """Gives empty graph caches to a case that may be recompiled, and none to any other.

        This tests whether the cache keys miss a change between calls.
        """
        config.fx_graph_cache = functorch_config.enable_autograd_cache = hints.compares_each_call
        if hints.compares_each_call:
            codecache.FxGraphCache.clear()
            AOTAutogradCache.clear()

    def fast_paths(self) -> list[FastPath]:
        found = super().fast_paths()
        if self.generates_cpp():
            found.append(
                FastPath("one-build", inductor_kernels.OneBuild(), bypasses_stage=True, keeps_code=True)
            )
            if cpu_vec_isa.pick_vec_isa():
                found.append(
                    FastPath("scalar-short-loops", inductor_kernels.scalar_short_loops, bypasses_stage=True)
                )
        return found

    def generates_cpp(self) -> bool:
        return self.device.partition(":")[0] == "cpu"

    def vector_isa(self) -> str:
        if not self.generates_cpp():
            return ""
        # The name may be followed by extensions, as in "avx512 avx512_vnni".
        return (
            str(cpu_vec_isa.pick_vec_isa()).split()[0] if metrics.generated_cpp_vec_kernel_count else "none"
        )

    def warnings(self) -> list[str]:
        if self.vector_isa() != "none":
            return super().warnings()
        return [
            *super().warnings(),
            "Inductor generates no vector code here, so bugs in vector code cannot be found; "
            "vector code needs AVX2 or NEON, ATEN_CPU_CAPABILITY not set to 'default', "
            "and a PyTorch whose headers g++ can build, such as PyPI's",
        ]

    def check_probe(self) -> None:
        super().check_probe()
        if metrics.generated_kernel_count == 0:
            raise RuntimeError("a test program ran, but Inductor generated no kernel")
        passes = self.watched_passes.stop()
        # On an accelerator the probe runs in a process of its own, so the workers would not inherit the list.
        if self.device == "cpu":
            with contextlib.suppress(AttributeError):  # Another release may keep its patterns differently.
                self.patterns = inductor_patterns.InductorPatterns(passes)
