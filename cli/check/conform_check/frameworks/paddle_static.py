"""The Framework for paddle.jit.to_static, with either the AST or the SOT front end."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import paddle
from conform_worker.adapters.paddle_basics import PaddleBasics
from conform_worker.observe import float32_of_bfloat16
from numpy.typing import NDArray
from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer
from paddle.jit.dy2static.program_translator import ASTStaticFunction, StaticFunction, SymbolicStaticFunction

from conform_check.frameworks import CompiledCallable, Framework, Interceptor
from conform_check.records import Request

HOOKS = ("_forward_pre_hooks", "_forward_post_hooks")
USUAL_ATTRIBUTES = {*vars(paddle.nn.Layer()), "forward"} - set(HOOKS)


def run_eagerly(static: Any, *args: Any, **kwargs: Any) -> Any:
    spec = static._function_spec
    arguments = spec.unified_args_and_kwargs(args, kwargs)
    if isinstance(static, SymbolicStaticFunction):  # paddle.jit.save asks for the last call's arguments.
        static.last_call_input_spec = spec.args_to_input_spec(*arguments)[0]
    else:
        static.untraced_call = arguments
    return static.dygraph_function(*args, **kwargs)


def trace_before_saving() -> None:
    """Makes paddle.jit.save work in the eager run.

    With the AST front end it saves the program that the last call traced, but an eager call traces nothing.
    """
    original = ASTStaticFunction.concrete_program_specify_input_spec

    def program_to_save(static: Any, *args: Any, **kwargs: Any) -> Any:
        if call := vars(static).pop("untraced_call", None):
            static.get_concrete_program(*call[0], **call[1], is_train=static._is_train_mode())
        return original(static, *args, **kwargs)

    ASTStaticFunction.concrete_program_specify_input_spec = program_to_save


class Implementation(PaddleBasics, Framework):
    name = "paddle"
    tensor = paddle.Tensor
    module = paddle.nn.Layer
    gradient_flag = "stop_gradient"
    compiler_modules = ("paddle.jit.sot.opcode_translator", "paddle.jit.dy2static.transformers")

    def __init__(self) -> None:
        # Paddle's handler allocates memory, so after heap corruption it would turn a crash into a hang.
        paddle.disable_signal_handler()

    def watch(self, watcher: Interceptor, request: Request) -> None:
        run = StaticFunction.__call__ if request.compiled else run_eagerly

        def call(static: Any, *args: Any, **kwargs: Any) -> Any:
            function = static.dygraph_function
            options = {"full_graph": not isinstance(static, SymbolicStaticFunction)}
            callee = CompiledCallable(function.__qualname__.rpartition(">.")[2], function, function, options)
            return watcher.call(callee, functools.partial(run, static), args, kwargs)

        def watched(original: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *args, **kwargs: watcher.backward(original, args, kwargs)

        StaticFunction.__call__ = call
        trace_before_saving()
        self.watch_autocast(watcher, request)
        paddle.Tensor.backward = watched(paddle.Tensor.backward)
        paddle.autograd.backward = watched(paddle.autograd.backward)
        paddle.grad = watched(paddle.grad)
        for entry in ("__call__", "sot_call"):
            setattr(PartialProgramLayer, entry, self.counted(getattr(PartialProgramLayer, entry)))
        if request.options:
            to_static = paddle.jit.to_static
            paddle.jit.to_static = lambda *args, **kwargs: to_static(*args, **kwargs | request.options)

    def watch_autocast(self, watcher: Interceptor, request: Request) -> None:
        module = sys.modules["paddle.amp.auto_cast"]
        original = module.amp_guard

        def amp_guard(enable: bool = True, *args: Any, **kwargs: Any) -> Any:
            watcher.saw_16_bits |= bool(enable)
            return original(enable and not request.float32, *args, **kwargs)

        if not request.compiled or request.float32:
            vars(module)["amp_guard"] = paddle.jit.not_to_static(amp_guard)

    def counted(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            self.count_graph_run()
            return entry(*args, **kwargs)

        return run

    def rank(self) -> int | None:
        rank = os.environ.get("PADDLE_TRAINER_ID", "")
        return int(rank) if rank.isdecimal() else None

    def is_tracing(self) -> bool:
        return not paddle.in_dynamic_mode()

    def is_autocasting(self) -> bool:
        return bool(paddle.base.core._get_amp_attrs()._amp_level != paddle.base.core.AmpLevel.O0)

    def grad_mode(self) -> Callable[[], contextlib.AbstractContextManager[Any]]:
        return functools.partial(paddle.set_grad_enabled, paddle.is_grad_enabled())

    def from_numpy(self, array: NDArray[Any]) -> Any:
        return paddle.to_tensor(array)

    def prepare_copy(self, tensor: Any, memo: dict[int, Any]) -> None:
        if not tensor.is_leaf:
            memo[id(tensor)] = tensor.detach().clone()

    def global_state(self) -> dict[str, Any]:
        return {
            "paddle.is_grad_enabled()": paddle.is_grad_enabled(),
            "paddle.get_default_dtype()": paddle.get_default_dtype(),
            "paddle.get_device()": paddle.get_device(),
            "paddle.in_dynamic_mode()": paddle.in_dynamic_mode(),
            "the level of auto_cast": str(paddle.base.core._get_amp_attrs()._amp_level),
        }

    def contents(self, tensor: Any) -> dict[str, Any]:
        if tensor.is_dist():
            return {"": tensor._local_value()}
        if tensor.is_sparse():
            return {"": tensor.values(), ".to_dense()": tensor.to_dense()}
        if tensor.is_dense() and not tensor._is_initialized() and tensor.size:
            return {"": "<a tensor without memory>"}
        return {"": tensor}

    def widen(self, tensor: Any) -> None:
        with paddle.no_grad():
            tensor.get_tensor()._share_data_with(tensor.astype("float32").get_tensor())

    def read(self, tensor: Any) -> NDArray[Any]:
        if not tensor.is_dense() or (not tensor._is_initialized() and tensor.size):
            raise ValueError("the tensor has no elements in memory")
        values: NDArray[Any] = tensor.numpy()
        return float32_of_bfloat16(values) if tensor.dtype == paddle.bfloat16 else values

    def write(self, tensor: Any, values: NDArray[Any]) -> None:
        if not values.size:
            return
        if tensor.dtype == paddle.float32:  # It may have been widened.
            values = values.astype("float32", copy=False)
        if tensor.dtype == paddle.bfloat16:
            values = (values.ravel().view("uint32") >> 16).astype("uint16").reshape(values.shape)
        # Writing the tensor itself would bump its version counter, which makes the backward pass fail.
        alias = paddle.Tensor()
        alias.get_tensor()._share_data_with(tensor.get_tensor())
        alias.copy_(paddle.to_tensor(np.array(values), place=tensor.place), True)

    def gradient_holders(self, tensor: Any) -> list[Any]:
        tensor.retain_grads()
        return [tensor]

    def parts(self, module: Any) -> Iterable[tuple[str, Any]]:
        return [*module._parameters.items(), *module._buffers.items(), *module._sub_layers.items()]

    def attributes(self, module: Any) -> dict[str, Any]:
        return {k: v for k, v in vars(module).items() if k not in USUAL_ATTRIBUTES}

    def unwrapped(self, value: Any) -> Any:
        return value.dygraph_function if isinstance(value, StaticFunction) else value

    def seed(self, seed: int) -> None:
        paddle.seed(seed)

    def random_state(self) -> bytes:
        return pickle.dumps(paddle.get_rng_state())

    def set_random_state(self, state: bytes) -> None:
        paddle.set_rng_state(pickle.loads(state))

    def switch_dropout_off(self) -> None:
        def identity(x: Any, *_args: Any, **_kwargs: Any) -> Any:
            self.dropouts += 1
            return x

        for name in ("dropout", "dropout2d", "dropout3d", "alpha_dropout"):
            setattr(paddle.nn.functional, name, paddle.jit.not_to_static(identity))
