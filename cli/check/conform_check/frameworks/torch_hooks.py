"""Routes compiled calls and backward passes through the watcher, however the script calls torch.compile."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch
from torch._dynamo import compiled_autograd, eval_frame
from torch._dynamo.output_graph import OutputGraph

from conform_check.frameworks import CompiledCallable, Function, Interceptor

# The functions, by module, that lie between a user's call of torch.compile and Dynamo. They tell that call
# from one that PyTorch makes internally, as torch.cond does.
COMPILE_FRAMES = {
    "torch": ("compile", "fn"),
    "torch.compiler": ("compile",),
    "torch.nn.modules.module": ("compile",),
    "torch.serialization": ("load", "_load", "_legacy_load"),
    "torch._dynamo.eval_frame": ("__call__", "__init__", "_initialize", "__setstate__"),
    __name__: ("compile_step", "with_options"),
}


def exclude_from_compiling(*functions: Function) -> None:
    """Keeps Dynamo from compiling the checker's own functions."""
    for function in functions:
        eval_frame.skip_code(function.__code__)


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() >= 0)


def is_users_compile() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name in COMPILE_FRAMES.get(frame.f_globals.get("__name__", ""), ()):
        frame = frame.f_back
    return frame is None or frame.f_globals.get("__name__", "").partition(".")[0] != "torch"


def options_of(context: Any) -> dict[str, Any]:
    backend = context.callback
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    name = getattr(backend, "compiler_name", None) or getattr(backend, "__name__", "")
    return {"backend": str(name), "fullgraph": context.fullgraph, "dynamic": context._dynamic}


def callable_of(function: Function, context: Any) -> CompiledCallable:
    for owner in (getattr(function, "__self__", None), getattr(function, "__wrapped__", None)):
        name = getattr(function, "__name__", "")
        if isinstance(owner, torch.nn.Module) and (name.endswith("call_impl") or name == "inner"):
            return CompiledCallable(type(owner).__name__, owner, owner.forward, options_of(context))
    return CompiledCallable(
        getattr(function, "__name__", type(function).__name__), function, function, options_of(context)
    )


def watch_calls(watcher: Interceptor, is_compiled: bool) -> None:
    original = eval_frame.OptimizeContext.__call__

    def compile_step(context: Any, function: Any) -> Any:
        compiled = original(context, function)
        # For a module or a class, Dynamo has already called this function again on its method.
        if not inspect.isfunction(compiled) or context.export:
            return compiled
        if not is_users_compile():
            if options_of(context)["backend"] == "inductor" and not is_in_backward():
                watcher.notice_compiler("a torch.compile within PyTorch itself")
            return compiled
        watcher.notice_compile()
        run, callee = compiled if is_compiled else function, callable_of(function, context)

        @functools.wraps(compiled)
        def call(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():
                return run(*args, **kwargs)
            return watcher.call(callee, run, args, kwargs)

        vars(call)["_torchdynamo_wrapper_id"] = id(call)
        exclude_from_compiling(call)
        return call

    eval_frame.OptimizeContext.__call__ = compile_step
    exclude_from_compiling(compile_step, is_in_backward)


def watch_backward(watcher: Interceptor, is_compiled: bool) -> None:
    run_backward, enable = torch.autograd._engine_run_backward, compiled_autograd._enable
    regions: list[None] = []  # One for each open region of compiled autograd.

    @contextlib.contextmanager
    def region(*args: Any, **kwargs: Any) -> Iterator[None]:
        regions.append(None)
        try:
            with enable(*args, **kwargs) if is_compiled else contextlib.nullcontext():
                yield
        finally:
            regions.pop()

    def backward(*args: Any, **kwargs: Any) -> Any:
        if torch._guards.active_fake_mode():  # A compiler is tracing the backward pass.
            return run_backward(*args, **kwargs)
        return watcher.backward(run_backward, args, kwargs, args[0] if regions else ())

    compiled_autograd._enable = region
    torch.autograd._engine_run_backward = backward
    exclude_from_compiling(backward, inspect.unwrap(region))


def count_graph_runs(count: Callable[[], None]) -> None:
    """Dynamo's bytecode calls each compiled graph through a global that it installs."""
    original = OutputGraph.install_global_unsafe

    def install(graph: Any, name: str, value: Any) -> Any:
        if not name.startswith("__compiled_fn"):
            return original(graph, name, value)

        @functools.wraps(value)
        def counted(*args: Any, **kwargs: Any) -> Any:
            count()
            return value(*args, **kwargs)

        exclude_from_compiling(counted, count)
        return original(graph, name, counted)

    OutputGraph.install_global_unsafe = install


def watch_autocast(watcher: Interceptor, switch_off: bool) -> None:
    original = torch.autocast.__init__

    @functools.wraps(original)
    def initialize(autocast: Any, *args: Any, **kwargs: Any) -> None:
        original(autocast, *args, **kwargs)
        watcher.saw_16_bits |= bool(autocast._enabled)
        autocast._enabled = autocast._enabled and not switch_off

    torch.autocast.__init__ = initialize
    exclude_from_compiling(initialize)


def leave_uncompiled(model: Any, path: str) -> None:
    """Keeps Dynamo out of the submodule with that path. The model may be a method, or wrapped as by DDP."""
    model = getattr(model, "__self__", model)
    for name, layer in model.named_modules() if isinstance(model, torch.nn.Module) else ():
        if f".{name}".endswith(f".{path}"):
            layer.forward = torch.compiler.disable(layer.forward)
            return


def override_options(options: dict[str, Any], uncompiled: str) -> None:
    original = torch.compile

    def with_options(*args: Any, **kwargs: Any) -> Any:
        if is_users_compile():
            kwargs |= options | ({"mode": None, "options": None} if "backend" in options else {})
            if uncompiled:
                leave_uncompiled(args[0] if args else kwargs.get("model"), uncompiled)
        return original(*args, **kwargs)

    torch.compile = with_options
