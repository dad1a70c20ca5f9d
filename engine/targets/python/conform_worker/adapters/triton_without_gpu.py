"""Makes Inductor generate Triton kernels for CPU tensors as if they were on an H100, and runs them.

Repro scripts contain this file, after triton_interpreter.py.
"""

from __future__ import annotations

import functools
import inspect
import math
import pkgutil
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.compile_fx
import triton
from torch._inductor import async_compile, config, exc, graph, scheduler, utils
from torch._inductor.codegen.triton import TritonScheduling
from torch._inductor.runtime import hints, triton_helpers, triton_heuristics
from triton.backends.compiler import GPUTarget

from conform_worker.adapters.triton_interpreter import KernelFault, interpret

GPU = GPUTarget("cuda", 90, 32)
OPTIONS = {"debug": True, "sanitize_overflow": False, "enable_fp_fusion": True}
PROPERTIES = {
    "type": "cuda",
    "index": 0,
    "cc": 90,
    "major": 9,
    "warp_size": 32,
    "multi_processor_count": 132,
    "regs_per_multiprocessor": 65536,
    "max_threads_per_multi_processor": 2048,
    "max_threads_per_block": 1024,
}

# These functions of Inductor make a choice by comparing a device's type with "cpu" or "cuda". The list leaves
# out those that imitate the rounding of that device's eager mode, because eager mode runs on the CPU here.
CHOICES_BY_DEVICE = (
    "ir:is_cpu",
    "lowering:cat",
    "lowering:_pad_as_cat",
    "lowering:use_two_step_variance",
    "scheduler:BaseSchedulerNode.is_cpu",
    "scheduler:_is_gpu_triton_backend",
    "codegen.triton:TritonKernel._reduction_invariant_indexing_shape",
    "codegen.triton:TritonKernel.use_scalar_accumulators",
    "codegen.triton:TritonKernel.reduction",
)

MANY_BLOCKS = 8
MAX_TILE = 1 << 16


def with_devices_swapped(constant: Any) -> Any:
    if isinstance(constant, types.CodeType):
        return constant.replace(co_consts=with_devices_swapped(constant.co_consts))
    if isinstance(constant, tuple):
        return tuple(map(with_devices_swapped, constant))
    return {"cpu": "cuda", "cuda": "cpu"}.get(constant, constant) if isinstance(constant, str) else constant


def choose_as_for_gpu() -> None:
    # Many modules import these functions by name, so it is their code that is replaced.
    utils.is_gpu.__code__ = (lambda device: device == "cpu").__code__
    utils.device_need_guard.__code__ = (lambda device: False).__code__
    for path in CHOICES_BY_DEVICE:
        try:
            found = pkgutil.resolve_name(f"torch._inductor.{path}")
        except AttributeError:  # This release doesn't have that choice.
            continue
        function = inspect.unwrap(found.func if isinstance(found, functools.cached_property) else found)
        function.__code__ = with_devices_swapped(function.__code__)

    def create_backend(self: Any, device: Any) -> Any:
        scheduler.V.graph.add_device_info(device)
        return TritonScheduling(self)

    scheduler.Scheduler.create_backend = create_backend
    hints.DeviceProperties.create = lambda _device: hints.DeviceProperties(**PROPERTIES)
    graph.GraphLowering.is_unspec_arg = lambda *_: False  # A 0-d tensor would be on the GPU too.


def block_sizes(kernel: Any, arguments: dict[str, Any]) -> dict[str, int]:
    """Takes one of the configurations that autotuning would try, and resizes its blocks, as tuning may.

    A small tensor gets several blocks, the last of them partly masked if it was before. A large one gets few,
    since each takes the interpreter a millisecond. Only the sizes of the tensors decide, so that a bug
    survives when other statements are removed.
    """
    meta = kernel.inductor_meta
    counts = {name: arguments[name] for name in arguments if name.endswith("numel")}
    sizes = dict(kernel.configs[sum(counts.values()) % len(kernel.configs)].kwargs)
    is_plain = meta["grid_type"].startswith(("Grid1D", "Grid2D", "Grid3D"))
    if not is_plain or meta.get("min_xblock") or meta.get("min_rblock"):
        return sizes
    prefixes = {name.removesuffix("numel").upper(): count for name, count in counts.items()}
    persistent = math.prod(triton.next_power_of_2(n) for p, n in prefixes.items() if f"{p}BLOCK" not in sizes)
    for prefix, count in prefixes.items():
        if (name := f"{prefix}BLOCK") not in sizes:
            continue
        least = 3 if prefix == "X" else 2
        while (size := sizes[name]) > 1 and count <= (least - 1) * size:
            if count % size and not count % (size // 2) and count > size:
                break
            sizes[name] //= 2
        while count > MANY_BLOCKS * sizes[name] and persistent * math.prod(sizes.values()) < MAX_TILE:
            if sizes[name] >= hints.TRITON_MAX_BLOCK[prefix]:  # Inductor drops masks with that in mind.
                break
            sizes[name] *= 2
    return sizes


def compile_for_gpu(kernel: Any, front_end_only: bool) -> None:
    """Raises the error that compiling the kernel would give on the GPU, which need not be present."""
    meta, tuning = kernel.triton_meta, kernel.configs[0]
    constants = meta["constants"] | tuning.kwargs
    source = triton.compiler.ASTSource(kernel.fn, meta["signature"], constants, meta["configs"][0])
    if not front_end_only:
        triton.compile(source, GPU, OPTIONS | {"num_warps": tuning.num_warps})
        return
    backend, context = triton.compiler.make_backend(GPU), triton._C.libtriton.ir.context()
    parsed = backend.parse_options(OPTIONS)
    triton._C.libtriton.ir.load_dialects(context)
    backend.load_dialects(context)
    source.make_ir(GPU, parsed, backend.get_codegen_implementation(parsed), backend.get_module_map(), context)


def precompile(kernel: Any, *_args: Any, **_kwargs: Any) -> None:
    """Triton's front end rejects some kernels that its interpreter runs. The rest of its compiler is slow."""
    try:
        compile_for_gpu(kernel, front_end_only=True)
    except Exception:
        compile_for_gpu(kernel, front_end_only=False)


def launch(kernel: Any, values: tuple[Any, ...], limit: Callable[[str], BaseException]) -> None:
    signature = kernel.triton_meta["signature"]
    names = [parameter.name for parameter in kernel.fn.params if not parameter.is_constexpr]
    arguments = dict(zip([*names, *kernel.inductor_meta.get("extra_launcher_args", ())], values))
    try:
        sizes = block_sizes(kernel, arguments)
        tuning = triton.Config(sizes)
        grid = triton_heuristics.GridExpr.from_meta(kernel.inductor_meta, tuning).eval_slow(arguments)
        given = kernel.triton_meta["constants"] | arguments | sizes
        is_split_scan = kernel.inductor_meta["grid_type"] == "SplitScanGrid"
        interpret(kernel.fn, signature, {n: given[n] for n in kernel.fn.arg_names}, grid, is_split_scan)
    except KernelFault:
        raise
    except Exception as error:
        try:
            compile_for_gpu(kernel, front_end_only=False)
        except Exception as rejection:
            raise exc.InductorError(rejection, None) from None
        raise limit(f"Triton's interpreter cannot run a kernel that compiles for a GPU: {error!r}") from error


def cannot_tell(reason: str) -> BaseException:
    print(traceback.format_exc(), reason, file=sys.stderr)
    return SystemExit(125)


def emulate_gpu(limit: Callable[[str], BaseException] = cannot_tell) -> None:
    """Takes effect for the rest of the process. `limit` makes the error for a limit of the interpreter."""
    if config.cpu_backend == "triton":
        return
    config.cpu_backend, config.compile_threads, config.autotune_local_cache = "triton", 1, False
    choose_as_for_gpu()
    torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"
    triton_helpers.set_driver_to_cpu = lambda: None
    async_compile.AsyncCompile._precompile_module_level_kernels = lambda *_: None
    triton_heuristics.CachingAutotuner.precompile = precompile
    triton_heuristics.CachingAutotuner.run = lambda kernel, *values, **_: launch(kernel, values, limit)
