"""Locates a wrong gradient that arises before the backward graph is compiled.

AOTAutograd traces the forward and the backward pass into one joint graph, and the partitioner cuts that in
two. Nodes keep their names through the cut.
"""

from __future__ import annotations

import copy
import functools
from typing import Any

import torch

from conform_worker.locating.fx_graphs import Runner, op_of, source_of
from conform_worker.locating.torch_recording import Call
from conform_worker.locating.torch_values import Inputs, tensors_in
from conform_worker.locating.traces import Location, Step, Tolerance, Value, location_of

STAGE = "aot-autograd"


def arguments_by_name(call: Call) -> dict[str, Any]:
    names = (node.name for node in call.of.snapshots[0].graph.find_nodes(op="placeholder"))
    return dict(zip(names, call.inputs.arguments))


def joint_inputs(forward: Call, backward: Call | None) -> Inputs:
    """Returns the arguments of the forward graph, and the gradients that the backward graph started from."""
    assert forward.of.joint is not None
    given = (arguments_by_name(backward) if backward else {}) | arguments_by_name(forward)

    def zeros_for(node: Any) -> Any:
        example = node.meta["val"]
        shape = [size if isinstance(size, int) else size.node.hint for size in example.shape]
        return torch.zeros(shape, dtype=example.dtype, device=example.device)

    inputs = copy.copy(forward.inputs)
    nodes = forward.of.joint.snapshots[0].graph.find_nodes(op="placeholder")
    inputs.arguments = [given[node.name] if node.name in given else zeros_for(node) for node in nodes]
    return inputs


def overwritten(name: str, joint: list[Step], backward: list[Step]) -> Location | None:
    """Describes an input that the forward graph has changed before the backward graph reads it."""
    by_name = {step.name: step for step in joint}
    copy_back = next((step for step in joint if step.op == "aten.copy" and step.inputs[0] == name), None)
    read = next((step for step in backward if name in step.inputs and step.source.line), None)
    if copy_back is None or read is None:
        return None
    return location_of(read, STAGE, "partitioner")._replace(write=by_name[copy_back.inputs[1]])


def in_partitioner(forward: Call, backward: Call, tolerance: Tolerance) -> Location | None:
    """Compares the backward graph with the joint graph that it was cut from."""
    assert forward.of.joint is not None
    joint = forward.of.joint.snapshots[-1].steps(joint_inputs(forward, backward))
    steps = backward.of.snapshots[0].steps(backward.inputs)
    right = {step.name: step.values for step in joint}

    def is_wrong(step: Step, by: Tolerance) -> bool:
        return step.name in right and not by.all_agree(right[step.name], step.values)

    *nodes, output = steps
    if not any(is_wrong(step, tolerance) for step in nodes if step.name in output.inputs):
        return None
    first = next(step for step in nodes if is_wrong(step, tolerance.for_nodes()))
    # Any op may be the one that the partitioner saves or recomputes wrongly, so none is named.
    return overwritten(first.name, joint, steps) or Location(STAGE, "partitioner", source=first.source)


class GradientTracer(Runner):
    """Runs Dynamo's graph under autograd, and notes the gradient of each node as it is computed."""

    def __init__(self, call: Call) -> None:
        given = call.of.snapshots[0]
        super().__init__(given.module, graph=given.graph)
        self.reader = call.inputs.reader
        self.gradients: list[tuple[Any, Value]] = []
        self.has_written = False

    def run_node(self, node: Any) -> Any:
        operands = tensors_in([self.env[operand] for operand in node.all_input_nodes])
        versions = [tensor._version for tensor in operands]
        result = super().run_node(node)
        self.has_written |= versions != [tensor._version for tensor in operands]
        if node.op != "output" and torch.is_tensor(result) and result.requires_grad:
            result.register_hook(functools.partial(self.note, node))
        return result

    def note(self, node: Any, gradient: Any) -> None:
        if gradient is not None:
            self.gradients.append((node, self.reader.value_of(gradient)))


def in_tracing(outer: Call, backward: Call, tolerance: Tolerance) -> Location | None:
    """Compares the joint graph with what autograd computes for Dynamo's graph."""
    tracer = GradientTracer(outer)
    with outer.inputs.restored() as arguments, torch.enable_grad():
        leaves = [a.requires_grad_() for a, needs in zip(arguments, outer.inputs.need_gradients) if needs]
        # The graph may write to an argument, which autograd doesn't allow for a leaf.
        aliases = {
            id(leaf): torch.ops.aten._unsafe_view(leaf, leaf.shape) for leaf in leaves if leaf.is_contiguous()
        }
        results = tensors_in(
            tracer.run(*(aliases.get(id(a), a) for a in arguments), enable_io_processing=False)
        )
    roots = {place: tangent for place, tangent in outer.tangents.items() if results[place].requires_grad}
    if not roots:
        return None
    torch.autograd.grad([results[place] for place in roots], leaves, [*roots.values()], allow_unused=True)
    computed = [Step("", "", (), backward.outcome.results)]
    of_inputs = [value for node, value in tracer.gradients if node.op == "placeholder"]
    if tolerance.are_among(of_inputs, computed):
        return None
    assert backward.forward is not None and backward.of.joint is not None
    joint = backward.of.joint.snapshots[0].steps(joint_inputs(backward.forward, backward))
    for node, value in tracer.gradients:
        user = next((user for user in node.users if user.op != "output"), None)
        if user is not None and not tolerance.are_among([value], joint):
            # After a write, the fault is more likely in how that was traced than in this op's derivative.
            return Location(STAGE, "derivatives", "" if tracer.has_written else op_of(user), source_of(user))
    return Location(STAGE, "derivatives")
