"""Fast paths for to_static, which spends most of its time transforming the function's source."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Callable
from typing import Any

from conform_worker.adapter import FastPath, Hints
from conform_worker.settings import Attribute, Setting

TRANSLATOR = "paddle.jit.dy2static.program_translator"


class WrapLoads(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return node
        load = ast.copy_location(ast.Name("_load", ast.Load()), node)
        return ast.copy_location(ast.Call(load, [node], []), node)


def convert_straight_line(function: Callable[..., Any]) -> Any:
    """Replaces Paddle's source transformers for code without control flow.

    Such code needs only one of them, which makes each name load its latest value.
    """
    from paddle.jit.dy2static.convert_operators import convert_load

    path = function.__code__.co_filename
    module = ast.parse("".join(linecache.getlines(path)))
    module.body = [WrapLoads().visit(n) for n in module.body if getattr(n, "name", None) == function.__name__]
    scope = {**function.__globals__, "_load": convert_load}
    exec(compile(module, path, "exec", dont_inherit=True), scope)
    return scope[function.__name__]


def one_transformer(hints: Hints) -> list[Setting]:
    if not hints.straight_line or hints.locate:
        return []
    return [
        Attribute(f"{TRANSLATOR}:convert_to_static", convert_straight_line),
        Attribute(f"{TRANSLATOR}:func_to_source_code", lambda *_: ""),
        Attribute(f"{TRANSLATOR}:update_op_callstack_with_origin_info", lambda program: program),
    ]


def no_stacks(hints: Hints) -> list[Setting]:
    """Stops Paddle from recording a Python stack for each op."""
    return [] if hints.locate else [Attribute("traceback:extract_stack", lambda *_, **__: [])]


def fast_paths() -> list[FastPath]:
    return [
        FastPath("one-transformer", one_transformer, bypasses_stage=True),
        FastPath("no-stacks", no_stacks),
    ]
