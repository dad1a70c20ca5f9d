"""Traces an eager run, to learn which statements run inside compiled calls and what each expression evaluates
to."""

from __future__ import annotations

import ast
import builtins
import collections
import dataclasses
from typing import Any

from conform_check.case_writer import CaseWriter
from conform_check.execution import Execution
from conform_check.frameworks import Framework, dtype_of
from conform_check.graph import TensorForm
from conform_check.log import elements_of
from conform_check.program import is_future, text_of
from conform_check.records import Event
from conform_check.watcher import Leaves, Watcher

TRACED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare)
UNTOUCHED = ("annotation", "returns", "pattern", "type_params")
MOST_EVALUATIONS = 50


@dataclasses.dataclass
class Trace:
    """The result of a traced run. A node is identified by its index in `ast.walk` of the tree."""

    executed: set[int] = dataclasses.field(default_factory=set)
    inside: set[int] = dataclasses.field(default_factory=set)  # The nodes that ran inside an event.
    # The statements that ran after the last call.
    since_call: set[int] = dataclasses.field(default_factory=set)
    tensors: set[int] = dataclasses.field(default_factory=set)
    forms: dict[int, TensorForm] = dataclasses.field(default_factory=dict)
    literals: dict[int, Any] = dataclasses.field(default_factory=dict)  # They may be private.
    # The literals whose value changed during the run.
    varying: set[int] = dataclasses.field(default_factory=set)
    case: dict[str, Any] | None = None


def is_literal(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return len(value) <= 8 and all(map(is_literal, value))
    is_finite = type(value) is float and abs(value) < float("inf")
    return is_finite or type(value) in (bool, int, type(None)) or (type(value) is str and len(value) < 1000)


def plain_copy(literal: Any) -> Any:
    """A named tuple or a torch.Size becomes a tuple."""
    if isinstance(literal, (list, tuple)):
        return (list if isinstance(literal, list) else tuple)(map(plain_copy, literal))
    return literal


class Tracer(Watcher):
    def __init__(self, framework: Framework, execution: Execution, tree: ast.Module) -> None:
        super().__init__(framework, execution)
        self.tree = tree
        self.nodes = list(ast.walk(tree))
        self.numbers = {id(node): number for number, node in enumerate(self.nodes)}
        self.trace = Trace()
        self.evaluations: collections.Counter[int] = collections.Counter()
        self.writer: CaseWriter | None = None
        is_tracing = framework.is_tracing

        # Even eager mode traces the branches of torch.cond. Nothing may be recorded during that.
        def step(number: int, ended: bool = False) -> None:
            if not is_tracing():
                self.step(number, ended)

        def value(number: int, result: Any) -> Any:
            if not is_tracing():
                self.value(number, result)
            return result

        vars(builtins).update(__step__=step, __value__=value)

    def instrumented(self) -> str:
        return text_of(self.copy(self.tree)[0])

    def copy(self, node: Any) -> list[Any]:
        """Returns a copy of the node in which each statement calls `__step__`, and each expression
        `__value__`."""
        if not isinstance(node, ast.AST) or isinstance(node, ast.JoinedStr) or is_future(node):
            return [node]
        fields = dict(ast.iter_fields(node))
        for name in fields.keys() - UNTOUCHED:
            old = fields[name]
            fields[name] = (
                [new for item in old for new in self.copy(item)]
                if isinstance(old, list)
                else self.copy(old)[0]
            )
        new = type(node)(**fields)

        def hook(name: str, about: ast.AST, *args: Any) -> ast.Call:
            return ast.Call(ast.Name(name, ast.Load()), [ast.Constant(self.numbers[id(about)]), *args], [])

        if isinstance(node, ast.stmt):
            steps: list[Any] = [ast.Expr(hook("__step__", node)), new]
            if isinstance(node, ast.AugAssign) and isinstance(node.target, (ast.Name, ast.Attribute)):
                steps.insert(1, ast.Expr(hook("__value__", node.target, fields["target"])))
            if isinstance(node, (ast.Assign, ast.AugAssign)):
                steps.append(ast.Expr(hook("__step__", node, ast.Constant(True))))
            return steps
        is_read = isinstance(node, TRACED) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return [hook("__value__", node, new) if is_read else new]

    def begin(self, event: Event, leaves: Leaves) -> None:
        if event.kind == "call":
            self.writer = CaseWriter(self.framework, event.options)
        elif event.kind == "backward" and self.writer:
            self.writer.back_propagate()

    def finish(self, event: Event, leaves: Leaves) -> None:
        if event.kind == "call" and self.writer:
            self.trace.since_call.clear()
            results = [
                leaf.value for leaf in leaves.values() if leaf.role == "result" and self.is_tensor(leaf)
            ]
            self.writer.end_call(results, raised=event.error is not None)

    def step(self, number: int, ended: bool) -> None:
        self.trace.executed.add(number)
        if not ended:
            (self.trace.inside if self.busy.locked() else self.trace.since_call).add(number)
        if self.writer:
            self.writer.step(self.nodes[number], ended)

    def value(self, number: int, value: Any) -> None:
        if self.writer:
            self.writer.evaluated(self.nodes[number], value)
        if self.busy.locked():
            self.trace.inside.add(number)
        self.evaluations[number] += 1
        if self.evaluations[number] > MOST_EVALUATIONS:
            return
        trace = self.trace
        if isinstance(value, self.framework.tensor):
            trace.tensors.add(number)
            values = elements_of(self.framework, value)
            if values is not None and values.size:
                needs_gradient = self.framework.needs_gradient(value)
                trace.forms[number] = TensorForm(dtype_of(value), values.shape, needs_gradient)
        elif is_literal(value):
            literal = plain_copy(value)
            if trace.literals.get(number, literal) != literal:
                trace.varying.add(number)
            trace.literals[number] = literal

    def result(self) -> Trace:
        self.trace.case = self.writer.case() if self.writer else None
        return self.trace
