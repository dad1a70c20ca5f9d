"""Guesses arguments for an op from the types and names of its parameters.

Most guesses are invalid, but trying one is cheap.
"""

from __future__ import annotations

import math
import random
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conform_worker.catalogue import Op, Parameter

MAX_ELEMENTS = 200
SHAPES = ((4,), (5,), (2, 3), (3, 3), (3,), (4, 4), (3, 2), (2, 3, 3), (2, 4, 3), (1, 4, 2, 2), (2, 2, 4, 4))
DTYPES = ("float32",) * 6 + ("float64", "int64", "int64", "int32", "bool", "complex64")
MATRIX_OPS = re.compile(r"linalg|cholesky|inverse|det$|lu_|solve|matrix_|mm_?$|qr|svd")

STRING_VALUES = {
    "reduction": ("none", "sum", "mean"),
    "reduce": ("sum", "prod", "mean", "amax", "amin", "add"),
    "approximate": ("none", "tanh"),
    "mode": (
        "constant",
        "reflect",
        "replicate",
        "circular",
        "nearest",
        "linear",
        "bilinear",
        "bicubic",
        "area",
    ),
    "padding_mode": ("zeros", "border", "reflection"),
    "padding": ("same", "valid"),
    "rounding_mode": ("floor", "trunc"),
    "norm": ("forward", "backward", "ortho"),
    "interpolation": ("linear", "lower", "higher", "midpoint"),
    "indexing": ("ij", "xy"),
    "side": ("left", "right"),
    "UPLO": ("L", "U"),
    "ord": ("fro", "nuc"),
    "equation": ("ij->ji", "ii->i", "ij,ij->i", "ij,kj->ik", "...i,...i->..."),
}
NEVER_GIVEN = re.compile(
    r"^(out|name|device|layout|place|generator|requires_grad|pin_memory|non_blocking|data_format|seed|"
    r"stop_gradient|sparse\w*|check_errors|assume_unique|sorted|max_norm|_\w+|dropout\w*|driver)$"
)
INDEX = re.compile(r"ind(ex|ices)|^(target|label|labels|offsets|sorter|pivots|LU_pivots|perm)$")
MASK = re.compile(r"mask|^condition$")
NEEDS_EQUAL_SHAPES = re.compile(
    r"^_foreach|gammainc|igamma"
)  # Paddle's gammainc reads past the end of the smaller operand.
PER_CHANNEL = re.compile(r"^(running_(mean|var)|bias|weight)$")


class Tensor(NamedTuple):
    dtype: str
    values: NDArray[Any]
    needs_values: bool = False


class Guess:
    """One random set of arguments for an op. `shape` and `dtype` are those of the first tensor."""

    def __init__(self, op: Op, rng: random.Random, like: tuple[str, tuple[int, ...]] | None) -> None:
        self.op = op
        self.rng = rng
        self.tensors: list[Tensor] = []
        dimensions = re.search(r"(\d)d(_|$)", op.name)
        self.spatial = int(dimensions[1]) if dimensions and "atleast" not in op.name else 0
        self.dtype, self.shape = like or (rng.choice(DTYPES), self.free_shape())
        self.channels = rng.choice((1, 2, 4))  # The number of channels of the result.
        self.items = rng.choice((1, 2, 2, 3))  # The length of each list argument.
        self.values = rng.choice(("unit", "large", "signed", "signed"))

    def free_shape(self) -> tuple[int, ...]:
        if self.spatial:
            sizes = (3, 4, 5) if self.spatial < 3 else (2, 3)
            return (self.rng.choice((1, 2)), 2, *(self.rng.choice(sizes) for _ in range(self.spatial)))
        if "attention" in self.op.name:
            return (self.rng.choice((1, 2)), 2, self.rng.choice((2, 3)), 4)
        return self.rng.choice(SHAPES[3:8] if MATRIX_OPS.search(self.op.name) else SHAPES)

    def other_shape(self, name: str) -> tuple[int, ...]:
        rng, shape, size = self.rng, self.shape, self.channels
        if name == "weight" and "conv" in self.op.name:
            pair = (*shape[1:2], size) if "transpose" in self.op.name else (size, *shape[1:2])
            return (*pair, *(rng.choice((1, 2, 3)) for _ in shape[2:]))
        if name in ("batch1", "batch2") and len(shape) == 2:
            return (2, shape[0], size) if name == "batch1" else (2, size, shape[1])
        if PER_CHANNEL.match(name):
            return rng.choice((shape[1:2], shape[1:2], shape[-1:], (size,), (size, *shape[-1:]), shape))
        if rng.random() < 0.55:
            return shape
        products = (
            (*shape[:-2], *shape[-1:], size),
            (*shape[:-1], size),
            (*shape[:1], size),
            (size, *shape[-1:]),
        )
        parts = (shape[-1:], shape[:1], shape[:-1], shape[:1] + shape[2:], (), (size,), (size, *shape))
        return rng.choice(
            (*products, *parts, shape[-1:] * 2, shape[:-1] + shape[-2:-1], (*shape[:1], 2, 2, 2))
        )

    def data(self, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
        """Returns values that are exact in every float dtype, and distinct as far as possible."""
        count = math.prod(shape)
        steps = np.array(self.rng.sample(range(1, max(count + 1, 15)), count)).reshape(shape)
        if dtype == "bool":
            return steps % 2
        if "int" in dtype:
            return steps % 100 - (7 if self.values == "signed" and dtype != "uint8" else 0)
        values = {"unit": (steps % 15 + 1) / 16, "large": 1 + steps / 4, "signed": steps / 4 - 2.125}[
            self.values
        ]
        if len(shape) > 1 and shape[-1] == shape[-2] and MATRIX_OPS.search(self.op.name):
            values = (
                values + np.swapaxes(values, -1, -2) + 4 * np.abs(values).max(initial=1) * np.eye(shape[-1])
            )
        return values + 1j * np.roll(values, 1) if "complex" in dtype else values

    def index(self, name: str) -> Tensor:
        shape = self.other_shape(name)
        count, limit = math.prod(shape), min(self.shape, default=1)
        positions = (
            self.rng.sample(range(limit), count)
            if count <= limit
            else self.rng.choices(range(limit or 1), k=count)
        )
        return Tensor("int64", np.array(positions, dtype="int64").reshape(shape), needs_values=True)

    def tensor(self, name: str) -> str:
        is_first = not self.tensors
        shape = self.shape if is_first or NEEDS_EQUAL_SHAPES.search(self.op.name) else self.other_shape(name)
        if math.prod(shape) > MAX_ELEMENTS:
            shape = shape[-1:]
        may_be_index = not is_first and INDEX.search(name)
        is_index = may_be_index and (name not in ("target", "label") or self.rng.random() < 0.5)
        if is_index or ("embedding" in self.op.name and name in ("input", "x")):
            self.tensors.append(self.index(name))
        elif name == "running_var":
            self.tensors.append(Tensor(self.dtype, np.abs(self.data(self.dtype, shape)), needs_values=True))
        else:
            dtype = "bool" if MASK.search(name) and self.rng.random() < 0.8 else self.dtype
            self.tensors.append(Tensor(dtype, self.data(dtype, shape)))
        return f"a{len(self.tensors) - 1}"

    def integer(self, name: str) -> int:
        if re.search(r"dim|axis|axes|^(source|destination)$", name):
            return self.rng.randrange(-1, max(len(self.shape), 1))
        if re.search(r"padding|offset|diagonal|start|index", name):
            return self.rng.choice((0, 0, 1))
        if name.endswith("mode") or name == "reduction":
            return self.rng.randrange(3)  # Given an invalid mode, a kernel may leave its result unwritten.
        return self.rng.choice((1, 1, 2, 2, 3))

    def integers(self, parameter: Parameter) -> list[int]:
        rng, name, shape = self.rng, parameter.name, self.shape
        # Paddle's kernels read past a list that is too short, and raise no error.
        if name == "perm":
            return rng.sample(range(len(shape)), len(shape))
        if name in ("starts", "ends", "strides"):
            return [self.integer(name) for _ in range(min(len(shape), self.items))]
        if name == "axes":
            return rng.sample(range(len(shape)), min(len(shape), self.items))
        if re.search(r"dim|axis|^(source|destination)$", name):
            return rng.sample(range(len(shape)), min(len(shape), rng.choice((1, 2, len(shape)))))
        if name == "normalized_shape":
            return list(shape[-1:])
        if name in ("size", "shape", "sizes") and rng.random() < 0.6:
            return list(rng.choice((shape, shape[::-1], (math.prod(shape),), (2, *shape), (1, -1))))
        length = self.spatial or parameter.length or rng.choice((1, 2, len(shape), max(len(shape) - 2, 1)))
        if name == "pad":
            return [rng.choice((0, 1, 1, 2)) for _ in range(2 * length)]
        return [self.integer(name) for _ in range(length)]

    def number(self, name: str) -> float:
        if name.startswith("eps"):
            return self.rng.choice((0.125, 0.001))
        return self.rng.choice((0.25, 0.5, 0.5, 1.5, 2.0, 3.0))

    def argument(self, parameter: Parameter) -> str | None:
        """Returns an argument in the syntax of a case file, or None if none can be guessed."""
        rng, name = self.rng, parameter.name
        kinds = [kind for kind in parameter.kinds if kind != "str" or name in STRING_VALUES]
        if (
            len(kinds) > 1
            and "tensor" in kinds
            and re.search(r"dim|axis|axes|shape|size|pad|perm|starts|ends|strides|^k$", name)
        ):
            kinds.remove("tensor")  # A tensor here would make the result's shape depend on data.
        if not kinds:
            return None
        draws: dict[str, Callable[[], str]] = {
            "tensor": lambda: self.tensor(name),
            "tensors": lambda: f"[{', '.join(self.tensor(name) for _ in range(self.items))}]",
            "int": lambda: str(self.integer(name)),
            "ints": lambda: str(self.integers(parameter)),
            "float": lambda: str(self.number(name)),
            "floats": lambda: str([self.number(name) for _ in range(self.items)]),
            "bool": lambda: str(rng.random() < 0.5),
            "str": lambda: repr(rng.choice(STRING_VALUES[name])),
            "dtype": lambda: "torch." + rng.choice(("float32", "float64", "int64", self.dtype)),
            "memory_format": lambda: "torch." + rng.choice(("channels_last", "contiguous_format")),
            "none": lambda: "None",
        }
        return draws[kinds[0] if not self.tensors and kinds[0].startswith("tensor") else rng.choice(kinds)]()

    def arguments(self) -> list[str] | None:
        texts = []
        optional_probability = self.rng.choice((0.0, 0.3, 0.6))
        for parameter in self.rng.choice(self.op.overloads):
            if parameter.optional and (
                NEVER_GIVEN.match(parameter.name) or self.rng.random() >= optional_probability
            ):
                continue
            text = self.argument(parameter)
            if text is None and not parameter.optional:
                return None
            if text is not None:
                texts.append(
                    f"{parameter.name}={text}" if parameter.optional or parameter.keyword_only else text
                )
        return texts
