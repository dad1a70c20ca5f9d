"""A script and the user's modules as one syntax tree, whose nodes remember where they came from."""

from __future__ import annotations

import ast
import contextlib
import functools
import tokenize
from collections.abc import Iterator
from typing import Any, NamedTuple

from conform_check import notebook

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
COMPILE = ("torch.compile", "torch.compiler.compile", "compile")


class Origin(NamedTuple):
    file: str
    line: int
    column: int  # In bytes of UTF-8.
    end_line: int
    end_column: int


class Slot(NamedTuple):
    """A node's place in its parent."""

    parent: Any
    field: str
    node: Any

    def replace_with(self, *nodes: Any) -> tuple[Any, str, Any]:
        """Returns the arguments of setattr that replace this node with `nodes`."""
        old = getattr(self.parent, self.field)
        if not isinstance(old, list):
            return self.parent, self.field, nodes[0]
        new = [item for child in old for item in (nodes if child is self.node else [child])]
        return self.parent, self.field, new or ([ast.Pass()] if self.field == "body" else [])


@contextlib.contextmanager
def edited(changes: list[tuple[Any, str, Any]]) -> Iterator[None]:
    """Applies the changes, which are arguments of setattr, and undoes them on exit."""
    before = [(owner, field, getattr(owner, field)) for owner, field, _ in changes]
    try:
        for change in changes:
            setattr(*change)
        yield
    finally:
        for change in reversed(before):
            setattr(*change)


def slots(parent: ast.AST) -> Iterator[Slot]:
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.AST):
                yield Slot(parent, field, node)
                if not isinstance(node, ast.JoinedStr):
                    yield from slots(node)


def origin_of(node: ast.AST) -> Origin | None:
    return getattr(node, "origin", None)


def statement(text: str) -> Any:
    return ast.parse(text).body[0]


def expression(text: str) -> Any:
    return ast.parse(text, mode="eval").body


def text_of(tree: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def source_of(path: str) -> str:
    if notebook.is_notebook(path):
        return notebook.read(path).text
    with tokenize.open(path) as file:
        return file.read()


def names_used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def parse(path: str) -> ast.Module:
    tree = ast.parse(source_of(path), path)
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.expr)):
            end = node.end_lineno or node.lineno, node.end_col_offset or 0
            vars(node)["origin"] = Origin(path, node.lineno, node.col_offset, *end)
        if isinstance(node, (ast.Module, *DEFINITIONS)) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return tree


@functools.cache
def parsed(path: str) -> ast.Module:
    """Returns a shared tree, which the caller must not edit. It is empty if the file can't be parsed."""
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        return parse(path)
    return ast.Module([], [])


class Merger:
    """Inlines each of the user's modules in place of its first import."""

    def __init__(self, modules: dict[str, str]) -> None:
        self.modules = modules
        self.merged: set[str] = set()

    def body_of(self, name: str) -> list[ast.stmt]:
        parent = name.rpartition(".")[0]
        before = self.body_of(parent) if parent else []
        if name in self.merged or name not in self.modules:
            return before
        self.merged.add(name)
        path = self.modules[name]
        tree = self.merge(parse(path), name if path.endswith("__init__.py") else parent)
        is_main = "__name__ == '__main__'"
        return before + [s for s in tree.body if not isinstance(s, ast.If) or ast.unparse(s.test) != is_main]

    def is_users(self, name: str) -> bool:
        return any(known == name or known.startswith(f"{name}.") for known in self.modules)

    def merge(self, tree: ast.Module, package: str) -> ast.Module:
        prefixes: set[str] = set()
        for slot in [slot for slot in slots(tree) if isinstance(slot.node, IMPORTS)]:
            setattr(*slot.replace_with(*self.replacement(slot.node, package, prefixes)))
        for slot in reversed(list(slots(tree))):
            node = slot.node
            if (
                isinstance(node, ast.Attribute)
                and ast.unparse(node.value) in prefixes
                and ast.unparse(node) not in prefixes
            ):
                setattr(*slot.replace_with(ast.Name(node.attr, node.ctx)))
        return tree

    def replacement(
        self, node: ast.Import | ast.ImportFrom, package: str, prefixes: set[str]
    ) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        if isinstance(node, ast.Import):
            for alias in node.names:
                body += self.body_of(alias.name) if self.is_users(alias.name) else [ast.Import([alias])]
                prefixes |= {alias.asname or alias.name} if self.is_users(alias.name) else set()
            return body
        above = package.split(".")[: len(package.split(".")) - node.level + 1] if node.level else []
        module = ".".join([*above, *filter(None, [node.module])])
        if not self.is_users(module):
            return [node]
        body += self.body_of(module)
        for alias in node.names:
            if self.is_users(f"{module}.{alias.name}"):
                body += self.body_of(f"{module}.{alias.name}")
                prefixes.add(alias.asname or alias.name)
            elif alias.asname:
                body.append(statement(f"{alias.asname} = {alias.name}"))
        return body


def is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def program_of(script: str, package: str, modules: dict[str, str]) -> ast.Module:
    """`package` is the one that the script belongs to, if it was run as a module."""
    tree = Merger(modules).merge(parse(script), package)
    tree.body = sorted(tree.body, key=lambda node: not is_future(node))
    return tree


def with_backend(tree: ast.Module, backend: str | None) -> ast.Module:
    """Sets the backend in each call of torch.compile that can be recognized by its name."""
    for slot in list(slots(tree)) if backend else ():
        node = slot.node
        if slot.field == "decorator_list" and ast.unparse(node) in COMPILE:
            node = ast.Call(node, [], [])
            setattr(*slot.replace_with(node))
        if isinstance(node, ast.Call):
            callee = ast.unparse(node.func)
            if callee in COMPILE or (callee.endswith(".compile") and not node.args):
                others = [k for k in node.keywords if k.arg not in ("backend", "mode", "options")]
                node.keywords = [ast.keyword("backend", ast.Constant(backend)), *others]
    return tree
