"""Describes one of Dynamo's graphs as plain data, with a Python statement for each node."""

from __future__ import annotations

import ast
import sys
from typing import Any

import torch
import torch._inductor.config
from conform_worker.locating.fx_graphs import source_of
from conform_worker.locating.torch_recording import Compile
from conform_worker.locating.torch_values import storage_of

from conform_check.graph import Graph, Layout, Node, TensorForm
from conform_check.program import expression, names_used

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
# FX prints these names, which only its own module defines.
SPELLINGS = {"inf": "float('inf')", "nan": "float('nan')", "device": "torch.device", "Ellipsis": "..."}
PUBLIC_MODULES = {"torch._C._nn": "torch.nn.functional", "torch._C._linalg": "torch.linalg"}
# `check` sets these itself.
OWN_OPTIONS = ("fx_graph_cache", "fallback_random", "compile_threads")


def concrete(number: Any) -> Any:
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def value_of(node: Any) -> Any:
    return node.meta.get("example_value")


def numbers_of(graph: Any) -> dict[str, Any]:
    """Returns the value of each node that is a number, unless the data decide it."""
    numeric = (node for node in graph.nodes if isinstance(value_of(node), (*SYMBOLIC, int, float)))
    return {node.name: number for node in numeric if (number := concrete(value_of(node))) is not None}


class Readable(ast.NodeTransformer):
    """Rewrites a statement that FX has printed as a person would write it."""

    def __init__(self, numbers: dict[str, Any]) -> None:
        self.spellings = SPELLINGS | {name: repr(number) for name, number in numbers.items()}

    def visit_Name(self, node: ast.Name) -> Any:
        is_known = isinstance(node.ctx, ast.Load) and node.id in self.spellings
        return expression(self.spellings[node.id]) if is_known else node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        public = PUBLIC_MODULES.get(ast.unparse(node.value))
        name = node.attr.removeprefix("linalg_")
        if public and getattr(sys.modules[public], name, None) is not None:
            return expression(f"{public}.{name}")
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        def as_slice(item: Any) -> Any:
            if not (isinstance(item, ast.Call) and ast.unparse(item.func) == "slice"):
                return item
            return ast.Slice(*(None if ast.unparse(part) == "None" else part for part in item.args))

        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [*map(as_slice, node.slice.elts)]
        node.slice = as_slice(node.slice)
        return node


def statements_of(graph: Any, numbers: dict[str, Any]) -> dict[str, str]:
    """Returns the statement of each node that uses nothing but PyTorch and other nodes."""
    function = next(
        n for n in ast.parse(graph.python_code("self").src).body if isinstance(n, ast.FunctionDef)
    )
    known = {"torch", "float", "slice", *(node.name for node in graph.nodes)}
    statements: dict[str, str] = {}
    # FX prints a line for each node, and may go on to free values with further statements on that line.
    by_line: dict[int, list[Any]] = {}
    for line in function.body:
        by_line.setdefault(line.lineno, []).append(line)
    for first, *rest in by_line.values():
        targets = [s.targets[0] for s in (first, *rest) if isinstance(s, ast.Assign)]
        name = next((target.id for target in targets if isinstance(target, ast.Name)), "")
        statement = Readable(numbers).visit(first)
        if names_used(statement) <= known:
            statements.setdefault(name, ast.unparse(statement))
    return statements


def autocast_item(device: str, dtype: Any, enabled: bool = True) -> str:
    return f"torch.autocast({device!r}, {f'dtype={dtype}' if enabled else 'enabled=False'})"


def backend_of(compiled: Compile) -> tuple[list[str], dict[str, str]] | None:
    """Returns the imports and keywords that select the same backend, or None if it can't be imported."""
    # Under DDP, Dynamo calls a method that splits the graph and passes the parts to the real backend.
    backend = getattr(getattr(compiled.backend, "__self__", None), "backend_compile_fn", compiled.backend)
    backend = getattr(backend, "_torchdynamo_orig_backend", backend)
    name = getattr(backend, "compiler_name", "")
    if name == "inductor":
        changed = torch._inductor.config._get_dict(skip_default=True) | backend.config
        # Other values could be private, and the reducer imports the modules that install passes.
        options = {k: v for k, v in changed.items() if type(v) in (bool, int) and k not in OWN_OPTIONS}
        return [], {"options": repr(options)} if options else {}
    function = getattr(backend, "compiler_fn", backend)
    if torch._dynamo.backends.registry._COMPILER_FNS.get(name) is function:
        return [], {"backend": repr(name)}
    module = getattr(function, "__module__", "__main__")
    name = getattr(function, "__name__", "")
    if module == "__main__" or getattr(sys.modules.get(module), name, None) is not function:
        return None
    return [f"import {module}"], {"backend": f"{module}.{name}"}


def describe(compiled: Compile) -> Graph | None:
    if (backend := backend_of(compiled)) is None:
        return None
    graph = compiled.snapshots[0].graph
    numbers = numbers_of(graph)
    statements = statements_of(graph, numbers)
    returned = set(graph.output_node().all_input_nodes)
    nodes = []
    records_gradients = compiled.records_gradients
    autocasts: list[str] = []
    for node in graph.nodes:
        if node.target is torch._C._set_grad_enabled:
            records_gradients = node.args[0]
        elif node.target is torch.amp._enter_autocast:
            autocasts.append(autocast_item(node.args[0], node.args[1], node.args[2]))
        elif node.target is torch.amp._exit_autocast:
            autocasts.pop()
        elif node.op != "output" and node.name not in numbers:
            mode = "torch.enable_grad()" if records_gradients else "torch.no_grad()"
            contexts = (*autocasts, *([mode] if records_gradients != compiled.records_gradients else []))
            statement = statements.get(node.name, "") if node.op.startswith("call_") else ""
            operands = tuple(n.name for n in node.all_input_nodes if n.name not in numbers)
            described = Node(node.name, statement, operands, source_of(node), contexts)
            nodes.append(with_tensor(described._replace(is_returned=node in returned), value_of(node)))
    imports, keywords = backend
    if any(node.name in numbers for node in graph.find_nodes(op="placeholder")):
        keywords["dynamic"] = "True"
    around = [autocast_item(device, dtype) for device, dtype in compiled.autocast.items()]
    return Graph(
        nodes, imports, keywords, (*around, *([] if compiled.records_gradients else ["torch.no_grad()"]))
    )


def with_tensor(node: Node, example: Any) -> Node:
    if not torch.is_tensor(example) or example.layout != torch.strided:
        return node
    shape, strides = (tuple(map(concrete, sizes)) for sizes in (example.shape, example.stride()))
    if None in shape:  # The data decide its size.
        return node
    form = TensorForm(
        str(example.dtype).removeprefix("torch."), shape, example.requires_grad, str(example.device)
    )
    offset = concrete(example.storage_offset())
    is_contiguous = torch.empty_strided(shape, strides, device="meta").is_contiguous() and not offset
    layout = Layout(strides, offset, storage_of(example), is_contiguous)
    return node._replace(form=form, layout=layout, is_leaf=example.is_leaf)
