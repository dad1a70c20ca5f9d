"""The edits that may shrink a script. A pass only proposes them, and reducer.py tries them."""

from __future__ import annotations

import ast
import collections
import contextlib
import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from conform_check.program import (
    DEFINITIONS,
    FUNCTIONS,
    IMPORTS,
    Slot,
    edited,
    expression,
    is_future,
    names_used,
    origin_of,
    slots,
    statement,
)

# These keyword arguments choose the compiler, so they are never removed.
KEPT_KEYWORDS = ("backend", "full_graph")
DATA_SOURCES = ("load", "from_file", "tensor", "as_tensor", "to_tensor")


class Edit(NamedTuple):
    key: tuple[Any, ...]  # Identifies the edit, so that it is not tried twice.
    changes: list[tuple[Any, str, Any]]  # Arguments of setattr.


@dataclasses.dataclass
class Facts:
    """What a traced eager run found out about each AST node. See tracer.Trace for the fields."""

    executed: set[ast.AST] = dataclasses.field(default_factory=set)
    inside: set[ast.AST] = dataclasses.field(default_factory=set)
    since_call: set[ast.AST] = dataclasses.field(default_factory=set)
    tensors: set[ast.AST] = dataclasses.field(default_factory=set)
    placeholders: dict[ast.AST, list[str]] = dataclasses.field(default_factory=dict)  # The simplest first.
    # Each group of nodes that evaluate to one number from the command line or environment, with its
    # placeholders.
    given: list[tuple[list[ast.AST], list[str]]] = dataclasses.field(default_factory=list)
    case: dict[str, Any] | None = None


def blocks_of(tree: ast.AST) -> Iterator[tuple[Any, str, list[Any]]]:
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if (
                isinstance(block, list)
                and block
                and not (len(block) == 1 and isinstance(block[0], ast.Pass) and field == "body")
            ):
                yield node, field, block


def without(parent: Any, field: str, gone: list[Any]) -> tuple[Any, str, Any]:
    kept = [node for node in getattr(parent, field) if node not in gone]
    return parent, field, kept or ([ast.Pass()] if field == "body" else [])


def unused(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Removes all functions that never ran in one edit, and all unreferenced imports and definitions in
    another."""
    names = names_used(tree)

    def never_ran(node: Any) -> bool:
        return (
            isinstance(node, FUNCTIONS)
            and node.name not in names
            and not facts.executed.intersection(node.body)
        )

    def is_unreferenced(node: Any) -> bool:
        if isinstance(node, IMPORTS):
            bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
            return not is_future(node) and not bound & {*names, "*"}
        return node in tree.body and isinstance(node, DEFINITIONS) and node.name not in names

    for test in (never_ran, is_unreferenced):
        found = [(parent, field, list(filter(test, block))) for parent, field, block in blocks_of(tree)]
        if gone := [node for _, _, nodes in found for node in nodes]:
            yield Edit(("unused", *gone), [without(*block) for block in found if block[2]])


def statements(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Removes ranges of statements, halving their length.

    Compiled code comes first, which speeds up later attempts.
    """
    for parent, field, block in sorted(blocks_of(tree), key=lambda b: not facts.inside.intersection(b[2])):
        length = len(block)
        while length:
            for end in range(len(block), 0, -length):
                gone = block[max(0, end - length) : end]
                yield Edit(("statements", *gone), [without(parent, field, gone)])
            length = (length + 1) // 2 if length > 1 else 0


def early_returns(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Ends a compiled function early, by returning the target of an earlier assignment."""
    for function in ast.walk(tree):
        if isinstance(function, FUNCTIONS) and facts.inside.intersection(function.body):
            body = function.body
            for place in sorted(range(len(body) - 2), key=lambda place: abs(place - len(body) // 3)):
                node = body[place]
                if isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Name, ast.Tuple)):
                    end = statement(f"return {ast.unparse(node.targets[0])}")
                    yield Edit(("return", node), [(function, "body", [*body[: place + 1], end])])


def blocks(tree: ast.Module, _facts: Facts) -> Iterator[Edit]:
    """Replaces a compound statement with one of its branches, or a loop with a single iteration."""
    for slot in slots(tree):
        node = slot.node
        if isinstance(node, (ast.If, ast.For, ast.While, ast.With, ast.Try)):
            for field in ("body", "orelse"):
                if getattr(node, field, None):
                    yield Edit((field, node), [slot.replace_with(*getattr(node, field))])
        if (
            isinstance(node, ast.For)
            and isinstance(node.iter, (ast.List, ast.Tuple))
            and len(node.iter.elts) == 1
        ):
            yield Edit(
                ("turn", node), [slot.replace_with(ast.Assign([node.target], node.iter.elts[0]), *node.body)]
            )


def is_made_up(node: ast.AST) -> bool:
    """Whether the expression is already as simple as a placeholder.

    A literal tensor is not: it may hold the user's data.
    """
    constants = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]
    has_data = any(isinstance(n, ast.Attribute) and n.attr in DATA_SOURCES for n in ast.walk(node))
    return names_used(node) <= {"torch", "paddle"} and len(constants) <= 40 and not has_data


def given_numbers(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Replaces a number that came from the command line or the environment.

    All uses change together, so shapes still match.
    """
    for nodes, texts in facts.given:
        places = [
            slot
            for slot in slots(tree)
            if slot.node in nodes and origin_of(slot.node) and not isinstance(slot.parent, ast.Expr)
        ]
        for text in texts if places else ():
            changes = []
            with contextlib.ExitStack() as stack:  # Two of them may be items of one list.
                for slot in places:
                    changes.append(slot.replace_with(expression(text)))
                    stack.enter_context(edited(changes[-1:]))
            yield Edit(("given", *nodes, text), changes)


def values(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Replaces an expression with a literal, or with a random tensor of the same shape."""
    names = names_used(tree)
    fresh = next(name for number in itertools.count() if (name := f"t{number}") not in names)
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    for slot in slots(tree):
        node, is_tensor = slot.node, slot.node in facts.tensors
        if not origin_of(node) or isinstance(slot.parent, ast.Expr) or is_made_up(node):
            continue
        if is_tensor and node in facts.inside and isinstance(node, (ast.Name, ast.Attribute)):
            continue
        if is_tensor and node in facts.inside and isinstance(slot.parent, ast.Return):
            continue
        if is_tensor and isinstance(node, ast.Name) and node.id not in bound:
            continue
        for text in facts.placeholders.get(node, ()):
            changes = [slot.replace_with(expression(text))]
            package = text.partition(".")[0] if is_tensor else ""
            front = [statement(f"import {package}")] if package and package not in names else []
            if is_tensor and node in facts.inside:
                changes = [slot.replace_with(expression(fresh))]
                front.append(statement(f"{fresh} = {text}"))
            imports = [place for place, line in enumerate(tree.body) if isinstance(line, IMPORTS)]
            place = next((p + 1 for p in imports if f"import {package}" == ast.unparse(tree.body[p])), 0)
            changes += [(tree, "body", tree.body[:place] + front + tree.body[place:])] if front else []
            yield Edit(("value", node, text), changes)


def operands_of(node: Any) -> list[Any]:
    if isinstance(node, ast.Call):
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        return [n for n in [*receiver, *node.args] if not isinstance(n, (ast.Starred, ast.Constant))]
    if isinstance(node, (ast.Tuple, ast.List)):
        return [n for n in node.elts if not isinstance(n, (ast.Starred, ast.Slice, ast.Constant))]
    if isinstance(node, (ast.Subscript, ast.Attribute)):
        return [node.value]
    if isinstance(node, (ast.GeneratorExp, ast.ListComp)):
        return [node.generators[0].iter]
    if isinstance(node, (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp, ast.Compare)):
        return [
            n
            for n in ast.iter_child_nodes(node)
            if isinstance(n, ast.expr) and not isinstance(n, ast.Constant)
        ]
    return []


def expressions(tree: ast.Module, facts: Facts) -> Iterator[Edit]:
    """Replaces an operation with one of its operands, and drops the target of an assignment that is never
    read."""
    for slot in slots(tree):
        node = slot.node
        if isinstance(node, ast.Assign) and not names_used(node.targets[0]) & read_names(tree):
            yield Edit(("result", node), [slot.replace_with(copy_origin(ast.Expr(node.value), node))])
        if slot.field == "func" or isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            continue
        for operand in operands_of(node) if origin_of(node) else ():
            # Don't replace a tensor with a name that is not a tensor, such as `torch` in `torch.sin(x)`.
            is_name = isinstance(operand, (ast.Name, ast.Attribute))
            needs_tensor = isinstance(node, ast.Attribute) or (node in facts.tensors and is_name)
            if operand in facts.tensors or not needs_tensor:
                yield Edit(("operand", node, operand), [slot.replace_with(operand)])


def copy_origin(node: Any, source: ast.AST) -> Any:
    node.origin = origin_of(source)
    return node


def read_names(tree: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def items(tree: ast.Module, _facts: Facts) -> Iterator[Edit]:
    """Drops an item of a list, an argument, a decorator or an imported name."""
    for slot in slots(tree):
        node, parent = slot.node, slot.parent
        if slot.field == "keywords" and node.arg in KEPT_KEYWORDS:
            continue
        if isinstance(parent, ast.expr) and not origin_of(parent):  # It is a placeholder.
            continue
        is_last = isinstance(parent, ast.Call) and slot.field == "args" and node is parent.args[-1]
        is_item = slot.field in ("elts", "names") and len(getattr(parent, slot.field)) > 1
        if is_last or is_item or slot.field in ("keywords", "decorator_list", "ifs"):
            yield Edit(("item", node), [slot.replace_with()])
        if isinstance(parent, ast.Dict) and slot.field == "values":
            place = parent.values.index(node)
            yield Edit(
                ("item", node),
                [slot.replace_with(), (parent, "keys", parent.keys[:place] + parent.keys[place + 1 :])],
            )


def parameters(tree: ast.Module, _facts: Facts) -> Iterator[Edit]:
    """Drops a parameter that its function never reads, and the matching argument of each call that may refer
    to it."""
    calls = [
        node for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]
    for function in ast.walk(tree):
        if not isinstance(function, FUNCTIONS):
            continue
        signature = function.args
        given = [parameter for parameter in signature.args if parameter.arg not in ("self", "ctx")]
        for place, parameter in enumerate(given):
            if parameter.arg in names_used(function):
                continue
            changes = [without(signature, "args", [parameter])]
            if (default := place - len(given) + len(signature.defaults)) >= 0:
                changes.append(without(signature, "defaults", [signature.defaults[default]]))
                yield Edit(("parameter", parameter), changes)
            matching = [call for call in calls if place < len(call.args) <= len(given)]
            for callee in dict.fromkeys(ast.unparse(call.func) for call in matching):
                dropped = [
                    without(c, "args", [c.args[place]]) for c in matching if ast.unparse(c.func) == callee
                ]
                yield Edit(("parameter", parameter, callee), changes + dropped)


def inlining(tree: ast.Module, _facts: Facts) -> Iterator[Edit]:
    """Inlines a function that is called once, and a variable whose only use is as the iterable of a loop."""
    uses = collections.Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    functions = {
        node.name: node for node in tree.body if isinstance(node, ast.FunctionDef) and uses[node.name] == 1
    }
    for slot in slots(tree):
        node = slot.node
        if isinstance(node, (ast.Expr, ast.Assign)) and isinstance(node.value, ast.Call):
            function = functions.get(ast.unparse(node.value.func))
            if function and not function.decorator_list and not node.value.keywords:
                yield Edit(("inline", node), [slot.replace_with(*inlined(function, node))])
        if isinstance(node, ast.Assign) and slot.parent is tree:
            yield from forwarding(tree, slot, uses)


def inlined(function: ast.FunctionDef, use: Any) -> list[Any]:
    names = [parameter.arg for parameter in function.args.args]
    defaults = dict(zip(reversed(names), reversed(function.args.defaults))) | dict(zip(names, use.value.args))
    body = [
        ast.Assign([ast.Name(n, ast.Store())], copy.deepcopy(v))
        for n, v in defaults.items()
        if ast.unparse(v) != n
    ]
    *lines, last = copy.deepcopy(function.body)
    if isinstance(last, ast.Return) and last.value:
        last = ast.Assign(use.targets, last.value) if isinstance(use, ast.Assign) else ast.Expr(last.value)
    return [*body, *lines, last]


def forwarding(tree: ast.Module, slot: Slot, uses: collections.Counter[str]) -> Iterator[Edit]:
    node = slot.node
    target = node.targets[0]
    if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
        pairs = [(t, v) for t, v in zip(target.elts, node.value.elts) if ast.unparse(t) != ast.unparse(v)]
        yield Edit(("split", node), [slot.replace_with(*(ast.Assign([t], v) for t, v in pairs))])
    elif isinstance(target, ast.Name) and uses[target.id] == 2:
        for use in slots(tree):
            is_use = isinstance(use.node, ast.Name) and use.node.id == target.id and use.node is not target
            if is_use and use.field == "iter":
                yield Edit(("forward", node), [slot.replace_with(), use.replace_with(node.value)])


def sizes(tree: ast.Module, _facts: Facts) -> Iterator[Edit]:
    """Lowers an integer constant everywhere at once, so that shapes still match."""
    places = collections.defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 2:
            places[node.value].append(node)
    for number in sorted(places, reverse=True):
        for lower in (2, number // 4) if number > 32 else (2,):
            yield Edit(("size", number, lower), [(node, "value", lower) for node in places[number]])


Pass = Callable[[ast.Module, Facts], Iterator[Edit]]
PASSES: tuple[Pass, ...] = (
    unused,
    given_numbers,
    early_returns,
    statements,
    blocks,
    inlining,
    values,
    expressions,
    parameters,
    items,
    statements,
    unused,
    sizes,
)
