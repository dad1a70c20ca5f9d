"""Proposes calls to the generator: it tries random arguments until an op accepts them in eager mode."""

from __future__ import annotations

import contextlib
import math
import random
from typing import Any

import numpy as np

from conform_worker.adapter import Adapter
from conform_worker.arguments import MAX_ELEMENTS, NEVER_GIVEN, Guess, Tensor
from conform_worker.catalogue import Op
from conform_worker.observe import wire_dtype
from conform_worker.unchecked_arguments import arguments_in

TRIES = 60
TRIES_WITH_GIVEN_OPERAND = 12


def call_text(op: Op, arguments: list[str]) -> str:
    if op.spelling == "function":
        return f"{op.name}({', '.join(arguments)})"
    receiver, *rest = arguments
    return f"{receiver}.{op.name}" + (f"({', '.join(rest)})" if op.spelling == "method" else "")


def run(adapter: Adapter, op: Op, text: str, tensors: list[Tensor]) -> tuple[Any, list[Any]]:
    """Runs the call, and returns its result both as it is and as a list of tensors.

    Raises if the call fails, or if what it computes is empty, too large or not finite.
    """
    operands = [adapter.tensor(np.array(t.values, dtype=wire_dtype(t.dtype)), t.dtype) for t in tensors]
    scope = adapter.scope | {f"a{i}": tensor for i, tensor in enumerate(operands)}
    result = eval(
        ("torch." if op.spelling == "function" else "") + text.replace("F.", "nn.functional.", 1), scope
    )
    results = list(result) if isinstance(result, (tuple, list)) else [] if result is None else [result]
    compared = results or operands
    if (
        not all(map(adapter.is_dense_tensor, compared))
        or not 0 < math.prod(compared[0].shape) <= MAX_ELEMENTS
    ):
        raise ValueError("nothing to compare")
    if not all(np.isfinite(adapter.values(tensor)).all() for tensor in compared):
        raise ValueError("the values are outside the op's domain")
    return result, results


def try_guess(adapter: Adapter, op: Op, guess: Guess) -> dict[str, Any] | None:
    arguments = guess.arguments()
    if arguments is None or (op.spelling != "function" and arguments[:1] != ["a0"]):
        return None
    tensors = guess.tensors
    text = call_text(op, arguments)
    if adapter.unsafe_argument(op.name, arguments_in(text, op.name, [op])):
        return None
    result, results = run(adapter, op, text, tensors)
    is_tuple = isinstance(result, (tuple, list))
    if op.form == "out":
        names = ", ".join(f"a{len(tensors) + i}" for i in range(len(results)))
        for tensor in results:
            dtype = str(tensor.dtype).rpartition(".")[2]
            tensors.append(Tensor(dtype, guess.data(dtype, tuple(tensor.shape))))
        arguments.append(f"out=({names},)" if is_tuple else f"out={names}")
        run(adapter, op, call_text(op, arguments), tensors)
    assignment = "".join(f"r{i}, " for i in range(len(results))) + "= " if is_tuple and results else ""
    return {"line": assignment + call_text(op, arguments), "tensors": [encoded(adapter, t) for t in tensors]}


def encoded(adapter: Adapter, tensor: Tensor) -> dict[str, Any]:
    return {
        "dtype": tensor.dtype,
        "shape": tensor.values.shape,
        "bits": bits_of(adapter, tensor),
        "needs_values": tensor.needs_values,
    }


def bits_of(adapter: Adapter, tensor: Tensor) -> list[int]:
    """Encodes the tensor's values after rounding them to its dtype."""
    wide = wire_dtype(tensor.dtype)
    rounded = adapter.values(adapter.tensor(np.array(tensor.values, dtype=wide), tensor.dtype))
    bits: list[int] = rounded.astype(wide).ravel().view("int64").tolist()
    return bits


def propose_keyword(adapter: Adapter, question: dict[str, Any]) -> dict[str, Any]:
    """Guesses a value for one optional parameter of an op, whose first operand the question describes."""
    rng = random.Random(question["seed"])
    optional = [
        (op, parameter)
        for op in adapter.ops
        if op.name == question["name"]
        for overload in op.overloads
        for parameter in overload
        if parameter.optional and not NEVER_GIVEN.match(parameter.name) and "tensors" not in parameter.kinds
    ]
    if not optional:
        return {}
    op, parameter = rng.choice(optional)
    guess = Guess(op, rng, (question["dtype"], tuple(question["shape"])))
    guess.tensor("input")
    value = guess.argument(parameter)
    if len(guess.tensors) > 1:
        return {"keyword": parameter.name, "tensor": encoded(adapter, guess.tensors[1])}
    return {"keyword": parameter.name, "value": value} if value else {}


def propose(adapter: Adapter, op: Op, question: dict[str, Any]) -> dict[str, Any]:
    """Returns a valid call of the op, or {} if none is found.

    The first attempts give the first operand the dtype and shape that the question asks for.
    """
    rng = random.Random(question["seed"])
    like = (question["dtype"], tuple(question["shape"]))
    for attempt in range(TRIES):
        with contextlib.suppress(Exception):
            if proposal := try_guess(
                adapter, op, Guess(op, rng, like if attempt < TRIES_WITH_GIVEN_OPERAND else None)
            ):
                return proposal
    return {}
