"""Writes some nodes of a graph as a standalone script, with made-up data in place of all that they read."""

from __future__ import annotations

import ast
import functools
import itertools
from typing import Any, NamedTuple

from conform_check.graph import Graph, Node
from conform_check.placeholders import Placeholders
from conform_check.privacy import constants_in
from conform_check.program import Origin, expression, names_used, origin_of, parsed, statement

MAKES_TENSOR = ("tensor", "as_tensor", "asarray", "new_tensor")


class Fragment(NamedTuple):
    names: frozenset[str]  # The nodes that it computes.
    plugins: tuple[str, ...] = ()  # The user's modules that it imports, since they change the compiler.
    data: int = 0  # Selects the kind of random data for its inputs. See Placeholders.for_tensor.
    keeps_layouts: bool = True


@functools.cache
def constants_in_file(path: str) -> set[Any]:
    return constants_in([parsed(path)])


@functools.cache
def statement_origin(path: str, line: int) -> Origin | None:
    """Returns the place of the innermost statement that covers the line."""
    origins = [origin_of(node) for node in ast.walk(parsed(path)) if isinstance(node, ast.stmt)]
    return max(
        (origin for origin in origins if origin and origin.line <= line <= origin.end_line), default=None
    )


class Anonymous(ast.NodeTransformer):
    """Renames the values of a statement, and replaces each constant that may be private."""

    def __init__(self, names: dict[str, str], maker: Placeholders, node: Node) -> None:
        self.names = names
        self.maker = maker
        self.source = node.source.file
        self.written = constants_in_file(node.source.file)

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Name(self.names.get(node.id, node.id), node.ctx)

    def visit_Call(self, node: ast.Call) -> Any:
        if node.args and ast.unparse(node.func).rpartition(".")[2] in MAKES_TENSOR:
            node.args[0] = self.without_data(node.args[0])
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [*map(self.without_data, node.slice.elts)]
        else:
            node.slice = self.without_data(node.slice)
        return self.generic_visit(node)

    def without_data(self, node: Any) -> Any:
        """The tracer writes a Python list into the graph, though it may be private data such as labels."""
        if not isinstance(node, (ast.List, ast.Tuple)) or names_used(node):
            return node
        if ast.unparse(node) in ast.unparse(parsed(self.source)):
            return node
        return expression(repr(self.maker.made_up(ast.literal_eval(node))[0]))

    def visit_Constant(self, node: ast.Constant) -> Any:
        value: Any = node.value
        if not isinstance(value, (int, float, str)) or value in ("inf", "nan"):
            return node
        privacy = self.maker.privacy
        is_private = privacy.is_given(value) or (isinstance(value, int) and privacy.is_private_size(value))
        return (
            node if value in self.written and not is_private else expression(self.maker.for_literal(value)[0])
        )


def under(contexts: tuple[str, ...], body: list[Any]) -> list[Any]:
    if not contexts:
        return body
    block = statement(f"with {', '.join(contexts)}: pass")
    block.body = body
    return [block]


class FragmentWriter:
    def __init__(self, graph: Graph, maker: Placeholders, back_propagates: bool) -> None:
        self.graph = graph
        self.maker = maker
        self.back_propagates = back_propagates
        self.by_name = {node.name: node for node in graph.nodes}

    def closed(self, names: frozenset[str]) -> frozenset[str] | None:
        """Adds the nodes whose values can't be made up, such as a tuple.

        Returns None if one of the nodes can't be written as a statement.
        """
        kept = set(names)
        for node in reversed(self.graph.nodes):
            if node.name in kept:
                kept |= {name for name in node.operands if self.by_name[name].form is None}
        return frozenset(kept) if all(self.by_name[name].statement for name in kept) else None

    def tree(self, fragment: Fragment) -> ast.Module:
        nodes = [node for node in self.graph.nodes if node.name in fragment.names]
        read = dict.fromkeys(name for node in nodes for name in node.operands)
        inputs = [self.by_name[name] for name in read if name not in fragment.names]
        names = {node.name: f"x{i}" for i, node in enumerate(inputs)}
        # An op that writes in place gives back its operand, which is compared anyway.
        results = [
            n for n in nodes if n.form and (n.is_returned or (n.name not in read and not self.writes(n)))
        ]
        named = [node for node in nodes if node.name in read or node in results]
        names |= {node.name: f"t{i}" for i, node in enumerate(named)}

        keywords = ", ".join(f"{key}={value}" for key, value in self.graph.keywords.items())
        function = statement(
            f"@torch.compile{f'({keywords})' if keywords else ''}\n"
            f"def f({', '.join(names[node.name] for node in inputs)}): pass"
        )
        function.body = []
        for contexts, group in itertools.groupby(nodes, lambda node: node.contexts):
            function.body += under(contexts, [line for node in group for line in self.lines(node, names)])
        if results:
            function.body.append(statement(f"return {', '.join(names[node.name] for node in results)}"))
        imports = ["import torch", *self.graph.imports, *(f"import {name}" for name in fragment.plugins)]
        body = [*map(statement, dict.fromkeys(imports)), function, *self.call(inputs, results, fragment)]
        return ast.Module(body, [])

    def writes(self, node: Node) -> bool:
        line = statement(node.statement)
        if isinstance(line, ast.AugAssign) or isinstance(line.targets[0], ast.Subscript):
            return True
        callee = line.value.func if isinstance(line.value, ast.Call) else None
        return isinstance(callee, ast.Attribute) and callee.attr.endswith("_") and callee.attr[-2:] != "__"

    def lines(self, node: Node, names: dict[str, str]) -> list[Any]:
        line = statement(node.statement)
        lines = [line]
        if isinstance(line, ast.AugAssign):
            lines += [statement(f"{node.name} = {node.operands[0]}")] if node.name in names else []
        elif isinstance(line.targets[0], ast.Name) and node.name not in names:
            lines = [ast.Expr(line.value)]
        lines = [*map(Anonymous(names, self.maker, node).visit, lines)]
        if origin := statement_origin(node.source.file, node.source.line):
            vars(lines[0])["origin"] = origin
        return lines

    def call(self, inputs: list[Node], results: list[Node], fragment: Fragment) -> list[Any]:
        lines, arguments = [], []
        bases: dict[tuple[int, str], str] = {}
        for number, node in enumerate(inputs):
            assert node.form and node.layout
            name, form = f"x{number}", node.form
            sharing = [n for n in inputs if n.layout and n.layout.storage == node.layout.storage]
            is_plain = node.layout.is_contiguous and len(sharing) == 1
            if is_plain or not fragment.keeps_layouts or not self.has_public_layouts(sharing):
                lines.append(f"{name} = {self.made_up(form, fragment)}")
                # Autograd doesn't let the function write to a leaf.
                needs_copy = not node.is_leaf and self.may_be_written(node.name, fragment)
                arguments.append(f"{name}.clone()" if needs_copy else name)
                continue
            key = (node.layout.storage, form.dtype)
            if key not in bases:
                bases[key] = name
                lines.append(
                    f"{name} = {self.made_up(form._replace(shape=(max(map(extent, sharing)),)), fragment)}"
                )
            base = bases[key] if node.is_leaf or not form.needs_gradient else f"{bases[key]}.clone()"
            layout = f"{list(form.shape)}, {list(node.layout.strides)}, {node.layout.offset}"
            arguments.append(f"{base}.as_strided({layout})")
        outputs = [f"y{number}" for number in range(len(results))]
        call = f"{', '.join(outputs)}{' = ' if outputs else ''}f({', '.join(arguments)})"
        roots = [name for name, node in zip(outputs, results) if node.form and node.form.needs_gradient]
        loss = " + ".join(f"({name} * torch.randn_like({name})).sum()" for name in roots)
        backward = [f"({loss}).backward()"] if self.back_propagates and roots else []
        return [
            *map(statement, lines),
            *under(self.graph.contexts, [statement(call)]),
            *map(statement, backward),
        ]

    def may_be_written(self, name: str, fragment: Fragment) -> bool:
        """Whether the fragment may write to this input, directly or through a view of it."""
        nodes = [self.by_name[name] for name in fragment.names]
        for node in nodes:
            if self.writes(node):
                while node.name in fragment.names and node.operands:
                    node = self.by_name[node.operands[0]]
                if node.name == name:
                    return True
        return False

    def has_public_layouts(self, nodes: list[Node]) -> bool:
        numbers = [
            n
            for node in nodes
            if node.form and node.layout
            for n in (*node.form.shape, *node.layout.strides, node.layout.offset, extent(node))
        ]
        return not any(map(self.maker.privacy.is_private_size, numbers))

    def made_up(self, form: Any, fragment: Fragment) -> str:
        texts = self.maker.for_tensor(form, is_input=True)
        return texts[min(fragment.data, len(texts) - 1)]


def extent(node: Node) -> int:
    """The number of elements that the tensor's storage must have."""
    assert node.form and node.layout
    steps = ((size - 1) * stride for size, stride in zip(node.form.shape, node.layout.strides))
    return node.layout.offset + sum(steps) + 1
