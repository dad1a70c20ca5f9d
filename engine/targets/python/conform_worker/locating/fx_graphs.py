"""Runs an FX graph node by node, on copies of its arguments."""

from __future__ import annotations

import copy
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from conform_worker.locating.traces import Source, Step, Value, agree


class Outcome(NamedTuple):
    """The results of a call of a graph, and the state of its arguments afterwards."""

    results: list[Value]
    arguments: list[Value]
    sharing: list[int]  # For each argument and result, the index of the first one with the same storage.


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def value_of(tensor: Any) -> Value:
    dtype = str(tensor.dtype).removeprefix("torch.")
    kept = tensor.detach().to(torch.float32 if dtype == "bfloat16" else tensor.dtype, copy=True)
    return Value(dtype, kept.numpy(force=True))


def values_in(tree: Any) -> list[Value]:
    return [value_of(tensor) for tensor in tensors_in(tree)]


def outcome_of(arguments: Sequence[Any], results: Any) -> Outcome:
    storages = [tensor.untyped_storage()._cdata for tensor in tensors_in([arguments, results])]
    return Outcome(values_in(results), values_in(arguments), [storages.index(s) for s in storages])


def copies_of(arguments: Sequence[Any]) -> list[Any]:
    """Returns copies that have the layouts of the originals and share memory in the same way."""
    storages: dict[int, Any] = {}
    copies: dict[int, Any] = {}

    def copy_of(tensor: Any) -> Any:
        storage = tensor.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.clone()
        made = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
        made.set_(storages[storage._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        torch._C._set_conj(made, tensor.is_conj())
        torch._C._set_neg(made, tensor.is_neg())
        return copies.setdefault(id(tensor), made)

    return list(tree_map_only(torch.Tensor, copy_of, list(arguments)))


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


def source_of(node: Any) -> Source:
    frames = re.findall(r'File "([^"]*)", line (\d+)', node.stack_trace or "")
    modules = [path for path, _kind in node.meta.get("nn_module_stack", {}).values()]
    file, line = frames[-1] if frames else ("", 0)
    return Source(file, int(line), modules[-1] if modules else "")


class Tracer(torch.fx.Interpreter):  # type: ignore[misc]
    def __init__(self, module: Any, graph: Any) -> None:
        super().__init__(module, garbage_collect_values=False, graph=graph)
        self.steps: list[Step] = []

    def run_node(self, node: Any) -> Any:
        inputs: list[Any] = []
        torch.fx.map_arg((node.args, node.kwargs), inputs.append)
        operands = tensors_in([self.env[name] for name in inputs])
        before = values_in(operands)
        result = super().run_node(node)
        for tensor in tensors_in(result) if is_uninitialized(node) else []:
            tensor.untyped_storage().fill_(0)  # Otherwise it would differ between any two runs.
        changed = [now for i, now in enumerate(values_in(operands)) if not agree(before[i], now)]
        source = source_of(node)
        # torch.export records no source line outside `forward`, but it numbers the calls that it traced.
        origin = node.meta.get("torch_fn", [repr(source) if source.line else ""])[0]
        names = tuple(name.name for name in inputs)
        values = values_in(result) + changed
        self.steps.append(Step(node.name, op_of(node), names, values, origin, source, before, bool(changed)))
        return result


class Snapshot:
    """A copy of a graph, which later passes don't affect."""

    def __init__(self, module: Any, made_by: str = "") -> None:
        self.module = module
        self.graph = copy.deepcopy(module.graph)
        self.text = str(module.graph)
        self.made_by = made_by

    def run(self, arguments: Sequence[Any]) -> tuple[list[Step], Outcome]:
        arguments = copies_of(arguments)
        tracer = Tracer(self.module, self.graph)
        with torch.no_grad():
            results = tracer.run(*arguments, enable_io_processing=False)
        return tracer.steps, outcome_of(arguments, results)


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
        if node.target is not torch.ops.aten.copy_.default and not is_uninitialized(node)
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
