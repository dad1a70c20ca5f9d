"""Some of Paddle's kernels take an axis that is out of range. Such a call has no right answer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from conform_worker.catalogue import Op

AXIS = re.compile(r"(axis|dim)\d?|source|destination")


def arguments_by_name(call: ast.Call, op: Op) -> dict[str | None, ast.expr]:
    """Of an op with several overloads, only the keywords."""
    names = [parameter.name for parameter in op.overloads[0]] if len(op.overloads) == 1 else []
    by_place: dict[str | None, ast.expr] = dict(zip(names[op.spelling == "method" :], call.args))
    return by_place | {keyword.arg: keyword.value for keyword in call.keywords}


def axes_in(code: str, name: str, ops: Iterable[Op]) -> Iterator[int]:
    """Those that one statement gives to the op of that name."""
    call = next((node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)), None)
    if call is None:
        return
    spelling = "method" if re.match(r"a\d+\.", ast.unparse(call.func)) else "function"
    op = next((op for op in ops if (op.name, op.spelling) == (name, spelling)), None)
    for parameter, value in arguments_by_name(call, op).items() if op else ():
        is_list = isinstance(value, (ast.List, ast.Tuple))
        # One number for `axes` is a count, as in tensordot.
        if AXIS.fullmatch(parameter or "") or (parameter == "axes" and is_list):
            yield from map(int, re.findall(r"(?<![\w.])-?\d+", ast.unparse(value)))
