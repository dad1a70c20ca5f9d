"""Detects invalid axes, indices and sizes, which some kernels accept.

Such a call has no correct result, so it must not be compared.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from conform_worker.catalogue import Op

AXIS = re.compile(r"(axis|dim)\d?|source|destination")
INDEX = re.compile(r"index|indices")
TENSOR = re.compile(r"\ba(\d+)\b")

Arguments = dict[str, ast.expr]


def arguments_in(code: str, name: str, ops: Iterable[Op]) -> Arguments:
    """Returns the arguments that a statement passes to the named op, by parameter name.

    If the op has several overloads, only keyword arguments are returned.
    """
    call = next((node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)), None)
    if call is None:
        return {}
    spelling = "method" if re.match(r"a\d+\.", ast.unparse(call.func)) else "function"
    op = next((op for op in ops if (op.name, op.spelling) == (name, spelling)), None)
    if op is None:
        return {}
    names = [parameter.name for parameter in op.overloads[0]] if len(op.overloads) == 1 else []
    by_place = dict(zip(names[op.spelling == "method" :], call.args))
    return by_place | {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}


def axes_in(arguments: Arguments) -> Iterator[int]:
    for parameter, value in arguments.items():
        # A single number for `axes` is a count, as in tensordot.
        if AXIS.fullmatch(parameter) or (parameter == "axes" and isinstance(value, (ast.List, ast.Tuple))):
            yield from map(int, re.findall(r"(?<![\w.])-?\d+", ast.unparse(value)))


def indices_in(arguments: Arguments, tensors: list[Any]) -> Iterator[Any]:
    for parameter, value in arguments.items():
        if INDEX.fullmatch(parameter):
            yield from (tensors[int(number)] for number in TENSOR.findall(ast.unparse(value)))


def invalid_argument(arguments: Arguments, tensors: list[Any], rank: int) -> str | None:
    if not all(-rank <= axis < rank for axis in axes_in(arguments)):
        return "an axis out of range"
    if any(re.search("float|complex", str(index.dtype)) for index in indices_in(arguments, tensors)):
        return "a non-integer index"
    key, value = (TENSOR.fullmatch(ast.unparse(arguments.get(name, ast.Pass()))) for name in ("key", "value"))
    if key and value and tensors[int(key[1])].shape[-2:-1] != tensors[int(value[1])].shape[-2:-1]:
        return "attention with more keys than values, or fewer"
    return None
