"""torch.compile with any backend, and what all PyTorch targets share."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._functorch.config
from numpy.typing import NDArray
from torch._inductor import codecache, config

from conform_worker.adapter import Adapter, FastPath
from conform_worker.adapters import torch_backends, torch_code, torch_fast_paths, torch_ops, torch_rounding
from conform_worker.adapters.torch_basics import TorchBasics
from conform_worker.catalogue import Op
from conform_worker.locating import torch_compile
from conform_worker.locating.traces import Location
from conform_worker.settings import Setting


class Target(TorchBasics, Adapter):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        # Any PyTorch target may run Inductor, for a report's table of backends. Inductor's precompiled
        # headers and CPU checks take many seconds, so all workers share them. If the user has set
        # TORCHINDUCTOR_CACHE_DIR, later runs reuse them too.
        cache = Path(os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(Path.cwd() / "inductor")))
        codecache._HEADER_DIR = str(cache / "precompiled_headers")
        codecache._HEADER_LOCK_DIR = str(cache / "precompiled_headers" / "locks")
        config.fx_graph_cache = False
        torch._functorch.config.enable_autograd_cache = False
        self.ignored_options = torch_backends.IgnoredOptionsLog()

    def commit(self) -> str:
        return str(torch.version.git_version)

    def import_compiler(self) -> None:
        for name in ("compile_fx", "codegen.triton", "fx_passes.post_grad", "scheduler"):
            importlib.import_module(f"torch._inductor.{name}")

    def open_device(self) -> None:
        # Factory functions in a program use the default device. It is not set for the CPU, because setting it
        # installs a mode that Dynamo would trace.
        if self.device != "cpu":
            torch.set_default_device(self.device)
            torch.backends.cudnn.allow_tf32 = False  # Inductor's own convolutions follow this too.

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        return torch.empty(values.shape, dtype=getattr(torch, dtype)).copy_(torch.from_numpy(values))

    def values(self, tensor: Any) -> NDArray[Any]:
        # Copy first, because a storage that has been shared with NumPy can no longer be resized.
        copy = tensor.detach().to(
            torch.float32 if tensor.dtype == torch.bfloat16 else tensor.dtype, copy=True
        )
        values: NDArray[Any] = copy.numpy(force=True)
        return values

    def use_threads(self, count: int) -> None:
        if count != torch.get_num_threads():
            torch.set_num_threads(count)

    def make_leaf(self, tensor: Any) -> None:
        tensor.requires_grad_()

    def noop_write(self, tensor: Any) -> None:
        tensor.masked_fill_(torch.tensor(False), 0)

    def saving_copies(self) -> Any:
        return torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().clone(), lambda t: t)

    @contextlib.contextmanager
    def restoring_modes(self) -> Iterator[None]:
        device = self.device.partition(":")[0]
        dtype = torch.get_autocast_dtype(device)
        try:
            yield
        finally:
            torch.set_grad_enabled(True)
            torch.set_autocast_enabled(device, False)
            torch.set_autocast_dtype(device, dtype)
            torch.autocast_increment_nesting()
            while torch.autocast_decrement_nesting() > 0:
                pass
            torch.clear_autocast_cache()

    def autocast(self, dtype: str) -> Any:
        return torch.autocast("cpu", dtype=getattr(torch, dtype))

    def seed(self) -> None:
        torch.manual_seed(0)

    def jittering_ops(self, seed: int) -> Any:
        return torch_rounding.Jittered(seed) if seed else torch_rounding.Rounding()

    @property
    def scope(self) -> dict[str, Any]:
        return {"torch": torch}

    def tensor_ops(self) -> Iterable[Op]:
        return torch_ops.tensor_ops()

    def tensors_in(self, blocks: list[bytes], layouts: list[dict[str, Any]], poison: int) -> list[Any]:
        storages = [
            torch.from_numpy(np.frombuffer(block, "uint8").copy()).clone().untyped_storage()
            for block in blocks
        ]
        tensors = []
        for layout in layouts:
            # Unlike views, tensors that are made with `set_` have separate version counters.
            tensor = torch.empty(0, dtype=getattr(torch, layout["dtype"]))
            tensor.set_(storages[layout["block"]], layout["offset"], layout["shape"], layout["strides"])
            torch._C._set_conj(tensor, layout["conjugated"])
            torch._C._set_neg(tensor, layout["negated"])
            tensors.append(tensor)
        return tensors

    def is_dense_tensor(self, value: Any) -> bool:
        return (
            type(value) is torch.Tensor
            and value.layout == torch.strided
            and not (value.is_quantized or value.is_nested)
        )

    def version_of(self, tensor: Any) -> int:
        return int(tensor._version)

    def draws_random_numbers(self, work: Callable[[], object]) -> bool:
        before = torch.get_rng_state()
        work()
        return not torch.equal(before, torch.get_rng_state())

    def lazy_signs(self, tensor: Any) -> dict[str, bool]:
        return {"conjugated": tensor.is_conj(), "negated": tensor.is_neg()}

    def leave_device(self) -> None:
        torch.set_default_device(None)

    def memory_of(self, value: Any) -> int | None:
        if type(value) is not torch.Tensor or not torch._C._has_storage(value):
            return None
        return int(value.untyped_storage()._cdata)

    def reset(self) -> None:
        super().reset()
        torch.compiler.reset()
        torch._dynamo.utils.counters.clear()

    def watch_backends(self) -> None:
        torch_backends.watch(self.unchanged_runs.append)

    def warnings(self) -> list[str]:
        return self.ignored_options.warnings()

    def fast_paths(self) -> list[FastPath]:
        return torch_fast_paths.fast_paths()

    def watching_code(self, note: Callable[[str], None]) -> list[Setting]:
        return torch_code.watching(note)

    def compiled_a_graph(self) -> bool:
        return bool(torch._dynamo.utils.counters["stats"]["unique_graphs"])

    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        return torch_compile.locate(compile_and_run)
