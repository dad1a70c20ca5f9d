"""The Framework for torch.compile."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import importlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.config
from conform_worker.adapter import Placement
from conform_worker.adapters import torch_rounding
from conform_worker.adapters.torch_basics import TorchBasics
from numpy.typing import NDArray
from torch._dynamo import eval_frame
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from conform_check.frameworks import Framework, Interceptor, Memory, dtype_of, torch_hooks
from conform_check.records import Request, Sample

HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks")
USUAL_ATTRIBUTES = {*vars(torch.nn.Module()), "_compiled_call_impl"} - set(HOOKS)
NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
DROPOUTS = ("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout")

# A batch may be a view of a whole data set. A copy of it leaves out the rest if that is larger than this.
MOST_UNUSED_BYTES = 16 << 20


def is_writable(address: int) -> bool:
    """Whether the address can be written. A tensor may be backed by a read-only mapping of a file.

    The byte is written back through a pipe, because a system call fails with an error where a direct write
    would crash the process.
    """
    byte = (ctypes.c_char * 1).from_address(address)
    reading, writing = os.pipe()
    try:
        os.write(writing, byte)
        return os.readv(reading, [byte]) == 1
    except OSError:
        return False
    finally:
        os.close(reading)
        os.close(writing)


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


class Implementation(TorchBasics, Framework):
    name = "torch"
    tensor = torch.Tensor
    module = torch.nn.Module
    gradient_flag = "requires_grad"
    compiler_modules = ("torch._dynamo.convert_frame", "torch._inductor.compile_fx")

    def watch(self, watcher: Interceptor, request: Request) -> None:
        torch_hooks.watch_calls(watcher, request.compiled)
        torch_hooks.watch_backward(watcher, request.compiled)
        torch_hooks.count_graph_runs(self.count_graph_run)
        if not request.compiled or request.float32:
            torch_hooks.watch_autocast(watcher, switch_off=request.float32)
        if request.options or request.uncompiled:
            torch_hooks.override_options(request.options, request.uncompiled)
        if request.same_random:
            torch._inductor.config.fallback_random = True
        if request.no_caches:
            torch._inductor.config.fx_graph_cache = False
        # The key of AOTAutograd's cache does not record that we have switched autocast off.
        if request.no_caches or request.float32:
            torch._functorch.config.enable_autograd_cache = False

    def hit_recompile_limit(self) -> bool:
        return any("recompile limit" in reason for reason in torch._dynamo.utils.counters["unimplemented"])

    def rank(self) -> int | None:
        if (rank := os.environ.get("RANK", "")).isdecimal():
            return int(rank)
        is_one_of_many = is_distributed() and torch.distributed.get_world_size() > 1
        return int(torch.distributed.get_rank()) if is_one_of_many else None

    def is_shared_parameter(self, tensor: Any) -> bool:
        is_parameter = type(tensor) is torch.nn.Parameter and tensor.layout == torch.strided
        return bool(is_parameter and tensor.requires_grad and tensor.is_cpu and tensor.is_shared())

    def may_overwrite(self, result: Any) -> bool:
        trees = sys.modules.get("torch._inductor.cudagraph_trees")
        return bool(result.is_cuda and trees and trees.get_manager(result.device.index, False) is not None)

    is_in_backward = staticmethod(torch_hooks.is_in_backward)

    is_tracing = staticmethod(torch.compiler.is_compiling)

    def is_autocasting(self) -> bool:
        return bool(torch._C._is_any_autocast_enabled())

    def grad_mode(self) -> Callable[[], contextlib.AbstractContextManager[Any]]:
        return torch.enable_grad if torch.is_grad_enabled() else torch.no_grad  # type: ignore[no-any-return]

    def outside_inference_mode(self) -> contextlib.AbstractContextManager[Any]:
        return torch.inference_mode(False)  # type: ignore[no-any-return]

    def from_numpy(self, array: NDArray[Any]) -> Any:
        with torch.inference_mode(False):
            return torch.from_numpy(array.copy())

    def prepare_copy(self, tensor: Any, memo: dict[int, Any]) -> None:
        if type(tensor) is not torch.Tensor or tensor.layout != torch.strided or tensor.is_nested:
            return
        if tensor.is_contiguous() and tensor.untyped_storage().nbytes() > tensor.nbytes + MOST_UNUSED_BYTES:
            memo[id(tensor)] = tensor.detach().clone().requires_grad_(tensor.requires_grad and tensor.is_leaf)
        elif not tensor.is_leaf:
            memo[id(tensor)] = copy.deepcopy(tensor.detach(), memo)

    def global_state(self) -> dict[str, Any]:
        torch.autocast_increment_nesting()
        state = {
            # Autocast clears its cache of weights only when this falls to 0.
            "autocast's nesting count": torch.autocast_decrement_nesting(),
            "torch.is_autocast_cache_enabled()": torch.is_autocast_cache_enabled(),
            "torch.is_grad_enabled()": torch.is_grad_enabled(),
            "torch.is_inference_mode_enabled()": torch.is_inference_mode_enabled(),
            "torch.is_anomaly_enabled()": torch.is_anomaly_enabled(),
            "torch.get_default_dtype()": str(torch.get_default_dtype()),
            "torch.get_num_threads()": torch.get_num_threads(),
            "torch.are_deterministic_algorithms_enabled()": torch.are_deterministic_algorithms_enabled(),
            "torch.backends.cudnn.enabled": torch._C._get_cudnn_enabled(),
            "torch.backends.mkldnn.enabled": torch._C._get_mkldnn_enabled(),
            "torch.backends.cuda.flash_sdp_enabled()": torch._C._get_flash_sdp_enabled(),
            "torch.backends.cuda.math_sdp_enabled()": torch._C._get_math_sdp_enabled(),
            "the number of torch function modes": torch._C._len_torch_function_stack(),
            "the number of dispatch modes": torch._C._len_torch_dispatch_stack(),
        }
        for device in ("cpu", "cuda"):
            state[f"torch.is_autocast_enabled({device!r})"] = torch.is_autocast_enabled(device)
            state[f"torch.get_autocast_dtype({device!r})"] = str(torch.get_autocast_dtype(device))
        return state

    def contents(self, tensor: Any) -> dict[str, Any]:
        if torch.nn.parameter.is_lazy(tensor):
            return {"": "<a lazy tensor>"}
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return self.contents(torch._C._functorch.get_unwrapped(tensor))
        if is_traceable_wrapper_subclass(tensor):
            if hasattr(tensor, "trigger_wait"):  # It is the result of a collective.
                tensor.trigger_wait()
            return {
                (f".{name}" if place else "") + path: value
                for place, name in enumerate(tensor.__tensor_flatten__()[0])
                if isinstance(inner := getattr(tensor, name), torch.Tensor)
                for path, value in self.contents(inner).items()
            }
        if tensor.is_nested:
            return {f"[{place}]": part for place, part in enumerate(tensor.detach().unbind())}
        if tensor.is_quantized:
            return {"": tensor.dequantize()}
        is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
        if tensor.is_meta or (is_plain and tensor.numel() and not tensor.untyped_storage().nbytes()):
            return {"": f"<{dtype_of(tensor)}{list(tensor.shape)} without memory>"}
        return {"": tensor}

    def read(self, tensor: Any) -> NDArray[Any]:
        with torch._C._DisableFuncTorch():
            tensor = tensor.detach()
            if tensor.layout != torch.strided:
                tensor = tensor.to_dense()
            if tensor.is_floating_point() and tensor.dtype not in NUMPY_FLOATS:
                tensor = tensor.float()
            elif tensor.is_cpu and is_distributed():
                tensor = tensor.clone()  # FSDP resizes storages, which is forbidden once NumPy has seen them.
            values: NDArray[Any] = tensor.numpy(force=True)
        return values

    def write(self, tensor: Any, values: NDArray[Any]) -> None:
        # A broadcast or sparse tensor can't be written.
        with (
            contextlib.suppress(RuntimeError),
            torch._C._DisableFuncTorch(),
            torch.inference_mode(tensor.is_inference()),
        ):
            if not tensor.is_cpu or (tensor.numel() and is_writable(tensor.data_ptr())):
                tensor.data.copy_(torch.from_numpy(np.array(values)))

    def widen(self, tensor: Any) -> None:
        tensor.data = tensor.data.float()

    def fill_new_tensors(self) -> None:
        torch.use_deterministic_algorithms(True, warn_only=True)

    @contextlib.contextmanager
    def before_gradient_hooks(self, tensor: Any, note: Callable[[Any], None]) -> Iterator[None]:
        def hook(gradient: Any) -> None:
            if gradient is not None:
                note(gradient.detach().clone())

        # FSDP takes each gradient away, and DDP replaces it by the mean over the ranks.
        has_hooks = tensor._post_accumulate_grad_hooks or (is_distributed() and tensor.requires_grad)
        with contextlib.ExitStack() as stack:
            # Compiled autograd would trace our hook.
            if has_hooks and not torch._dynamo.compiled_autograd.compiled_autograd_enabled:
                stack.enter_context(tensor.register_hook(hook))
            yield

    def placement(self, tensor: Any) -> Placement:
        """A script may also have tensors that are sparse, or have no memory."""
        address = tensor.data_ptr() if tensor.layout == torch.strided else 0
        return Placement(
            address, tensor.element_size(), tuple(tensor.shape), tensor.stride() if address else ()
        )

    def gradient_holders(self, tensor: Any) -> list[Any]:
        leaves, waiting = [], [tensor.grad_fn]
        while waiting:
            node = waiting.pop()
            if hasattr(node, "variable"):
                leaves.append(node.variable)
            elif node is not None and __name__ not in node.metadata:
                node.metadata[__name__] = True
                waiting += [earlier for earlier, _ in node.next_functions]
        return leaves

    def mark_compiled(self, tensor: Any) -> None:
        # Reading grad_fn raises for some views that were modified in place.
        with contextlib.suppress(RuntimeError):
            if tensor.grad_fn is not None:
                tensor.grad_fn.metadata[__name__] = True

    def parameters_behind(self, tensor: Any) -> list[Any]:
        with contextlib.suppress(RuntimeError):  # As in `mark_compiled`.
            return [leaf for leaf in self.gradient_holders(tensor) if isinstance(leaf, torch.nn.Parameter)]
        return []

    def write_stamp(self, tensor: Any) -> object:
        if type(tensor) is not torch.nn.Parameter or tensor.is_inference():
            return None
        return id(tensor), tensor.data_ptr(), tensor._version

    def memory(self, tensor: Any) -> Memory | None:
        storage = tensor.untyped_storage()
        whole = tensor.detach().as_strided((storage.nbytes() // tensor.element_size(),), (1,), 0)
        return Memory(storage.data_ptr(), whole, tensor.storage_offset())

    def parts(self, module: Any) -> Iterable[tuple[str, Any]]:
        return [*module._parameters.items(), *module._buffers.items(), *module._modules.items()]

    def attributes(self, module: Any) -> dict[str, Any]:
        return {k: v for k, v in vars(module).items() if k not in USUAL_ATTRIBUTES and (k not in HOOKS or v)}

    def unwrapped(self, value: Any) -> Any:
        return value._orig_mod if isinstance(value, eval_frame.OptimizedModule) else value

    def seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def random_state(self) -> bytes:
        devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        return pickle.dumps([state.numpy().tobytes() for state in (torch.get_rng_state(), *devices)])

    def set_random_state(self, state: bytes) -> None:
        cpu, *devices = (torch.frombuffer(bytearray(s), dtype=torch.uint8) for s in pickle.loads(state))
        torch.set_rng_state(cpu)
        torch.cuda.set_rng_state_all(devices)

    def switch_dropout_off(self) -> None:
        functional = torch.nn.functional
        attention, heads = functional.scaled_dot_product_attention, functional.multi_head_attention_forward

        def identity(input: Any, *_args: Any, **_kwargs: Any) -> Any:
            if not torch.compiler.is_compiling():
                self.dropouts += 1
            return input

        def attend(
            query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: float = 0, *a: Any, **k: Any
        ) -> Any:
            return identity(attention(query, key, value, attn_mask, 0.0, *a, **k))

        def attend_with_heads(*args: Any, **kwargs: Any) -> Any:
            return heads(*args, **kwargs | {"training": False})

        for name in DROPOUTS:
            setattr(functional, name, identity)
        functional.scaled_dot_product_attention = attend
        functional.multi_head_attention_forward = attend_with_heads

    def perturbed(self, sample: Sample | None, seed: int) -> contextlib.AbstractContextManager[Any]:
        if sample is Sample.JITTERED:
            return torch_rounding.Jittered(seed)
        if sample is Sample.INTERCEPTED:
            return torch_rounding.Rounding()
        return torch_rounding.Wide() if sample is Sample.WIDE else contextlib.nullcontext()

    def exclude_from_compiling(self, function: Callable[..., Any]) -> None:
        torch_hooks.exclude_from_compiling(function)

    def has_accelerator(self) -> bool:
        # Unlike is_available, this leaves CUDA usable in a later fork.
        return bool(torch.cuda.device_count())

    def import_compiler(self) -> None:
        importlib.import_module("torch._inductor.compile_fx")
        importlib.import_module("torch._inductor.package")

    def warm_up(self, backend: str) -> None:
        with torch._inductor.config.patch(compile_threads=1, fx_graph_cache=False):
            torch.compile(lambda t: t.sin() + 1, backend=backend)(torch.ones(20))
        if backend == "inductor":
            torch.compile(lambda t: t.cos() + 1, options={"compile_threads": 1})(torch.ones(20))
        torch.compiler.reset()
