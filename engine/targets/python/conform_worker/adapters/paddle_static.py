"""paddle.jit.to_static with full_graph=True, and what all Paddle targets share."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer
from paddle.jit.dy2static.program_translator import FunctionCache

from conform_worker.adapter import Adapter, FastPath
from conform_worker.adapters import paddle_dtypes, paddle_fast_paths, paddle_ops
from conform_worker.adapters.paddle_basics import Flag, PaddleBasics
from conform_worker.catalogue import Op
from conform_worker.generated_code import after_call
from conform_worker.locating import paddle_static
from conform_worker.locating.traces import Location
from conform_worker.observe import float32_of_bfloat16
from conform_worker.settings import Attribute, Setting, applied
from conform_worker.unchecked_arguments import Arguments, axes_in

POISONED_BYTES = 1024  # The size of the poisoned margin after each block of memory.
M_PERTURB = -6  # glibc's malloc fills new memory with the complement of its low byte, unless it is 0.
# The parts of a printed program that depend on what the process has compiled before.
PROGRAM_IDS = re.compile(r'\[id:\d+\]|\w*name:"[^"]*"')


class Target(PaddleBasics, Adapter):
    #: The method through which this front end runs a static program.
    entry = "__call__"

    #: Some kernels read past an operand or leave a part of a result unwritten. The last byte stays in effect
    #: while calls are proposed, where it turns such a result into NaN, so that the call is dropped.
    poison_bytes = (0x00, 0xFF)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        # The handler allocates, so with a corrupted heap it would turn a crash into a hang.
        paddle.disable_signal_handler()
        self.count_graphs_in(PartialProgramLayer, self.entry)

    def commit(self) -> str:
        return str(paddle.version.commit)

    def environment(self) -> str:
        return f"{super().environment()}\nDevice: {self.device}"

    def open_device(self) -> None:
        paddle.set_device(self.device.replace("cuda", "gpu"))

    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        # NumPy has no bfloat16. Paddle takes its bits as uint16, and they are the upper half of a float32's.
        if dtype == "bfloat16":
            upper = values.astype("float32").ravel().view("uint32") >> 16
            return paddle.to_tensor(upper.astype("uint16").reshape(values.shape))
        return paddle.to_tensor(values.astype(dtype))

    def values(self, tensor: Any) -> NDArray[Any]:
        values: NDArray[Any] = tensor.numpy()
        return float32_of_bfloat16(values) if tensor.dtype == paddle.bfloat16 else values

    def make_leaf(self, tensor: Any) -> None:
        tensor.stop_gradient = False

    def noop_write(self, tensor: Any) -> None:
        if tensor.is_leaf:  # Paddle forbids only this. A real write is no test, since some dtypes have none.
            raise ValueError("a leaf that needs a gradient may not be written")

    def saving_copies(self) -> Any:
        return paddle.autograd.saved_tensors_hooks(lambda t: t.detach().clone(), lambda t: t)

    @property
    def scope(self) -> dict[str, Any]:
        return {"paddle": paddle, "torch": paddle}

    def tensor_ops(self) -> Iterable[Op]:
        return paddle_ops.tensor_ops()

    def unsafe_argument(self, name: str, arguments: Arguments) -> str | None:
        if name == "slice_scatter" and any(axis < 0 for axis in axes_in(arguments)):
            return "a negative axis"
        if name == "repeat_interleave" and "output_size" in arguments:
            return "an output size"
        return None

    def tensors_in(self, blocks: list[bytes], layouts: list[dict[str, Any]], poison: int) -> list[Any]:
        ctypes.CDLL(None).mallopt(M_PERTURB, ~poison)  # FLAGS_alloc_fill_value does nothing on a CPU.
        margin = bytes([poison]) * POISONED_BYTES
        bases: dict[int, Any] = {}
        tensors = []
        for layout in layouts:
            dtype, shape, block = layout["dtype"], layout["shape"], layout["block"]
            if 0 in shape:
                tensors.append(paddle.zeros(shape, dtype))
                continue
            values = np.frombuffer(blocks[block] + margin, "uint16" if dtype == "bfloat16" else dtype)
            if block not in bases:
                bases[block] = paddle.to_tensor(values)
            base = bases[block]
            base = base if base.dtype == getattr(paddle, dtype) else base.view(dtype)
            tensors.append(base.as_strided(shape, layout["strides"], layout["offset"] * values.itemsize))
        return tensors

    def is_dense_tensor(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor) and bool(
            value.is_dense() and (value._is_initialized() or not value.size)
        )

    def version_of(self, tensor: Any) -> int:
        return 0  # Views share Paddle's counter, so a write is detected only by a change of values.

    def seed(self) -> None:
        paddle.seed(0)

    def draws_random_numbers(self, work: Callable[[], object]) -> bool:
        paddle.seed(1)
        untouched = float(paddle.rand([], "float64"))
        paddle.seed(1)
        work()
        return float(paddle.rand([], "float64")) != untouched

    def leave_device(self) -> None:
        self.open_device()

    def fast_paths(self) -> list[FastPath]:
        return paddle_fast_paths.fast_paths()

    def watching_code(self, note: Callable[[str], None]) -> list[Setting]:
        def note_programs(_result: Any, layer: Any, *_arguments: Any) -> None:
            for program in (layer.program.forward_program, layer.program.backward_program):
                note(PROGRAM_IDS.sub("", str(program)))

        return [
            after_call(f"{PartialProgramLayer.__module__}:PartialProgramLayer.{self.entry}", note_programs)
        ]

    def mistraced(self, error: Exception, module: ModuleType, run_eagerly: Callable[[], object]) -> str:
        return paddle_dtypes.mistraced(error, module, run_eagerly)

    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        # If Paddle reused its conversion of an equal source, each op would name a line of that file.
        uncached = Attribute(f"{paddle_fast_paths.TRANSLATOR}:_FUNCTION_CACHE", FunctionCache())
        with applied([Flag("FLAGS_pir_apply_inplace_pass", False), uncached]):
            return paddle_static.locate(compile_and_run, function, run_eagerly)
