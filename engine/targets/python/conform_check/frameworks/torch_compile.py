"""torch.compile, in all its spellings."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import numpy as np
import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.compile_fx  # Or else each run would, in its first torch.compile.
import torch._inductor.config
from conform_worker.adapter import Placement
from conform_worker.errors import torch_message
from numpy.typing import NDArray
from torch._dynamo import eval_frame

from conform_check.frameworks import Framework, Memory, torch_rounding
from conform_check.records import Request
from conform_check.watcher import Subject, Watcher

Function = Callable[..., Any]

# The frames between a user's call and Dynamo. PyTorch compiles for ends of its own too, as `cond` does.
ON_THE_WAY = {
    "torch": ("compile", "fn"),
    "torch.compiler": ("compile",),
    "torch.nn.modules.module": ("compile",),
    "torch._dynamo.eval_frame": ("__call__", "__init__", "_initialize", "__setstate__"),
    __name__: ("compile_step", "with_options"),
}
HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks")
USUAL_ATTRIBUTES = {*vars(torch.nn.Module()), "_compiled_call_impl"} - set(HOOKS)
NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
DROPOUTS = ("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout")


def is_users_compile() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name in ON_THE_WAY.get(frame.f_globals.get("__name__", ""), ()):
        frame = frame.f_back
    return frame is None or frame.f_globals.get("__name__", "").partition(".")[0] != "torch"


def options_of(context: Any) -> dict[str, Any]:
    backend = context.callback
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    name = getattr(backend, "compiler_name", None) or getattr(backend, "__name__", "")
    return {"backend": str(name), "fullgraph": context.fullgraph, "dynamic": context._dynamic}


def subject_of(function: Function, context: Any) -> Subject:
    for owner in (getattr(function, "__self__", None), getattr(function, "__wrapped__", None)):
        name = getattr(function, "__name__", "")
        if isinstance(owner, torch.nn.Module) and (name.endswith("call_impl") or name == "inner"):
            return Subject(type(owner).__name__, owner, owner.forward, options_of(context))
    return Subject(
        getattr(function, "__name__", type(function).__name__), function, function, options_of(context)
    )


class Checked(Framework):
    name = "torch"
    tensor = torch.Tensor
    module = torch.nn.Module
    gradient_flag = "requires_grad"

    def version(self) -> str:
        return f"torch {torch.__version__}"

    def environment(self) -> str:
        from torch.utils import collect_env

        return str(collect_env.get_pretty_env_info())

    def watch(self, watcher: Watcher, request: Request) -> None:
        self.watch_calls(watcher, request.compiled)
        self.watch_backward(watcher)
        if request.options:
            self.override(request.options)
        if request.same_random:
            torch._inductor.config.fallback_random = True
        if request.no_caches:
            torch._inductor.config.fx_graph_cache = False
            torch._functorch.config.enable_autograd_cache = False

    def watch_calls(self, watcher: Watcher, is_compiled: bool) -> None:
        original = eval_frame.OptimizeContext.__call__

        def compile_step(context: Any, function: Any) -> Any:
            compiled = original(context, function)
            # A module or a class has come back here with its method.
            if not inspect.isfunction(compiled) or context.export or not is_users_compile():
                return compiled
            run, subject = compiled if is_compiled else function, subject_of(function, context)

            @functools.wraps(compiled)
            def call(*args: Any, **kwargs: Any) -> Any:
                if torch.compiler.is_compiling():
                    return run(*args, **kwargs)
                return watcher.call(subject, run, args, kwargs)

            vars(call)["_torchdynamo_wrapper_id"] = id(call)
            self.hide(call)
            return call

        eval_frame.OptimizeContext.__call__ = compile_step
        self.hide(compile_step)
        self.hide(Watcher.call)

    def watch_backward(self, watcher: Watcher) -> None:
        original = torch.autograd._engine_run_backward

        def backward(*args: Any, **kwargs: Any) -> Any:
            return watcher.backward(original, args, kwargs)

        torch.autograd._engine_run_backward = backward
        self.hide(backward)
        self.hide(Watcher.backward)

    def override(self, options: dict[str, Any]) -> None:
        original = torch.compile

        def with_options(*args: Any, **kwargs: Any) -> Any:
            if is_users_compile():
                kwargs |= options | ({"mode": None, "options": None} if "backend" in options else {})
            return original(*args, **kwargs)

        torch.compile = with_options

    def graphs(self) -> int:
        return int(torch._dynamo.utils.counters["stats"]["unique_graphs"])

    is_tracing = staticmethod(torch.compiler.is_compiling)

    def message(self, error: BaseException) -> str:
        return torch_message(error)

    def read(self, tensor: Any) -> NDArray[Any]:
        tensor = tensor.detach()
        if tensor.layout != torch.strided:
            tensor = tensor.to_dense()
        if tensor.is_floating_point() and tensor.dtype not in NUMPY_FLOATS:
            tensor = tensor.float()
        values: NDArray[Any] = tensor.numpy(force=True)
        return values

    def write(self, tensor: Any, values: NDArray[Any]) -> None:
        # A broadcast or sparse tensor can't be written.
        with contextlib.suppress(RuntimeError), torch.inference_mode(tensor.is_inference()):
            tensor.data.copy_(torch.from_numpy(np.array(values)))

    def placement(self, tensor: Any) -> Placement:
        address = tensor.data_ptr() if tensor.layout == torch.strided else 0
        return Placement(
            address, tensor.element_size(), tuple(tensor.shape), tensor.stride() if address else ()
        )

    def needs_gradient(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad)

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
        # Autograd refuses to name the node of some views that were written.
        with contextlib.suppress(RuntimeError):
            if tensor.grad_fn is not None:
                tensor.grad_fn.metadata[__name__] = True

    def stamp(self, tensor: Any) -> object:
        if not isinstance(tensor, torch.nn.Parameter) or tensor.is_inference():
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

        def kept(input: Any, *_args: Any, **_kwargs: Any) -> Any:
            if not torch.compiler.is_compiling():
                self.dropouts += 1
            return input

        def attend(
            query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: float = 0, *a: Any, **k: Any
        ) -> Any:
            return kept(attention(query, key, value, attn_mask, 0.0, *a, **k))

        def attend_with_heads(*args: Any, **kwargs: Any) -> Any:
            return heads(*args, **kwargs | {"training": False})

        for name in DROPOUTS:
            setattr(functional, name, kept)
        functional.scaled_dot_product_attention = attend
        functional.multi_head_attention_forward = attend_with_heads

    def disturbed(self, sample: str, seed: int) -> contextlib.AbstractContextManager[Any]:
        if sample == "jittered":
            return torch_rounding.Jittered(seed)
        return torch_rounding.Wide() if sample == "wide" else contextlib.nullcontext()

    def hide(self, function: Function) -> None:
        eval_frame.skip_code(function.__code__)

    def has_accelerator(self) -> bool:
        return bool(torch.cuda.is_available())

    def warm_up(self, backend: str) -> None:
        with torch._inductor.config.patch(compile_threads=1, fx_graph_cache=False):
            torch.compile(lambda t: t.sin() + 1, backend=backend)(torch.ones(20))
        if backend == "inductor":
            torch.compile(lambda t: t.cos() + 1, options={"compile_threads": 1})(torch.ones(20))
        torch.compiler.reset()


def announce_saves() -> None:
    """torch.save opens its file in C++, where the journal would not see it."""
    original = torch.serialization._open_zipfile_writer

    def opened(name: Any) -> Any:
        sys.audit("open", name, "w", os.O_WRONLY)
        return original(name)

    torch.serialization._open_zipfile_writer = opened


announce_saves()
