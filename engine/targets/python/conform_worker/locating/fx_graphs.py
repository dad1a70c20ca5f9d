"""Runs an FX graph node by node, on copies of its arguments."""

from __future__ import annotations

import copy
import operator
import os
import re
from collections.abc import Iterator
from typing import Any

import torch

from conform_worker.locating.torch_values import Inputs, Outcome, Reader, tensors_in
from conform_worker.locating.traces import FRAME, HALF_THE_DIGITS, Source, Step

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep

# One step of the expression by which Dynamo reached a module, as in L['self']._modules['blocks'][1].
PATH_STEP = re.compile(r"\['([^']*)'\]|\[(\d+)\]|\.(\w+)")
# These steps are Dynamo's way into the compiled module, or into any module's children.
SKIPPED_STEPS = {"self", "fn", "_modules", "_orig_mod", "__self__", "__dict__"}

# Exposing a view of a larger input would only copy a weight.
MOST_ELEMENTS_OF_EXPOSED_VIEW = 1 << 16


def op_of(node: Any) -> str:
    """The op's name without its overload. An in-place op has the name of its pure form."""
    if node.target is operator.getitem and isinstance(node.args[0].meta.get("val"), (tuple, list)):
        return op_of(node.args[0])
    if not node.op.startswith("call_"):
        return ""
    name = getattr(node.target, "overloadpacket", None) or getattr(node.target, "__name__", node.target)
    return re.sub(r"(?<!_)_$", "", str(name))


def is_uninitialized(node: Any) -> bool:
    """Whether the node only allocates, as `empty_like` and `new_empty_strided` do."""
    return re.fullmatch(r"(aten\.)?(new_)?empty(_like|_strided|_permuted)?", op_of(node)) is not None


def module_path(expression: str) -> str:
    """Returns the name that `named_modules` gives the module, such as "blocks.1.mlp"."""
    # A decorator of `forward` passes the module on as its first argument.
    steps = ["".join(groups) for groups in PATH_STEP.findall(expression.replace("L['args'][0]", "L['self']"))]
    return ".".join(step for step in steps if step not in SKIPPED_STEPS) if "[" in expression else expression


def source_of(node: Any) -> Source:
    """For a node of a backward graph, this is the source of the forward op that it differentiates."""
    frames = FRAME.findall(node.stack_trace or "")
    outside_torch = [frame for frame in frames if not frame[0].startswith(TORCH_FOLDER)]
    file, line, function = (outside_torch or frames or [("", 0, "")])[-1]
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    # A module that is a global of a library, as transformers makes of some functions, is no layer of a model.
    paths = [path for path, _kind in modules.values() if "__import_" not in path]
    return Source(file, int(line), module_path(paths[-1]) if paths else "", function, tuple(frames))


class Runner(torch.fx.Interpreter):  # type: ignore[misc]
    def run_node(self, node: Any) -> Any:
        result = super().run_node(node)
        for tensor in tensors_in(result) if is_uninitialized(node) else []:
            tensor.untyped_storage().fill_(0)  # Otherwise it would differ between any two runs.
        return result


class Tracer(Runner):
    def __init__(self, module: Any, graph: Any, reader: Reader) -> None:
        super().__init__(module, graph=graph)
        self.reader = reader
        self.steps: list[Step] = []

    def run_node(self, node: Any) -> Any:
        inputs: list[Any] = []
        torch.fx.map_arg((node.args, node.kwargs), inputs.append)
        operands = tensors_in([self.env[name] for name in inputs])
        before = self.reader.values_in(operands)
        result = super().run_node(node)
        after = self.reader.values_in(operands)
        changed = [now for was, now in zip(before, after) if not HALF_THE_DIGITS.agree(was, now)]
        source = source_of(node)
        # torch.export records no source line outside `forward`, but it numbers the calls that it traced.
        origin = node.meta.get("torch_fn", [repr(source[:3]) if source.line else ""])[0]
        names = tuple(name.name for name in inputs)
        values = self.reader.values_in(result) + changed
        self.steps.append(Step(node.name, op_of(node), names, values, origin, source, before, bool(changed)))
        return result


class Snapshot:
    """A copy of a graph, which later passes don't affect."""

    def __init__(self, module: Any, made_by: str = "") -> None:
        self.module = module
        self.graph = copy.deepcopy(module.graph)
        self.form = list(form_of(module.graph))
        self.made_by = made_by
        self.outcomes: dict[Inputs, Outcome] = {}

    def run(self, inputs: Inputs) -> Outcome:
        if inputs not in self.outcomes:
            with inputs.restored() as arguments, torch.no_grad():
                results = Runner(self.module, graph=self.graph).run(*arguments, enable_io_processing=False)
            self.outcomes[inputs] = inputs.reader.outcome_of(arguments, results)
        return self.outcomes[inputs]

    def steps(self, inputs: Inputs) -> list[Step]:
        tracer = Tracer(self.module, self.graph, inputs.reader)
        with inputs.restored() as arguments, torch.no_grad():
            tracer.run(*arguments, enable_io_processing=False)
        return tracer.steps


def form_of(graph: Any) -> Iterator[tuple[Any, ...]]:
    """Describes a graph, so that a change shows. This is far faster than printing it."""
    return ((node.name, node.target, repr(node.args), repr(node.kwargs)) for node in graph.nodes)


def is_view_of_large_input(node: Any) -> bool:
    if not getattr(node.target, "is_view", False) or node.args[0].op != "placeholder":
        return False
    size = node.meta["val"].numel()
    return isinstance(size, int) and size > MOST_ELEMENTS_OF_EXPOSED_VIEW


def expose_nodes(module: Any) -> list[Any]:
    """Makes the graph return each tensor that it computes, after its own results. Returns those nodes."""
    graph = module.graph
    nodes = [
        n for n in graph.nodes if op_of(n) and torch.is_tensor(n.meta.get("val", n.meta.get("example_value")))
    ]
    # A later write could change a tensor before it is returned.
    may_write = any("example_value" in node.meta or node.is_impure() for node in nodes)
    nodes = [
        node
        for node in nodes
        if node.target is not torch.ops.aten.copy_.default
        and not is_uninitialized(node)
        and not is_view_of_large_input(node)
    ]
    exposed = list(nodes)
    for i, node in enumerate(nodes if may_write else []):
        with graph.inserting_after(node):
            exposed[i] = graph.call_function(torch.ops.aten.clone.default, (node,))
        if "val" in node.meta:
            exposed[i].meta["val"] = node.meta["val"].clone()
    output = graph.output_node()
    output.args = ((*output.args[0], *exposed),)
    module.recompile()
    return nodes
