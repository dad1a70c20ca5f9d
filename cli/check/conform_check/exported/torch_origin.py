"""Finds the first op of an exported graph whose value a later form of the model gets wrong."""

from __future__ import annotations

import copy
from typing import Any

from conform_worker.locating.fx_graphs import Snapshot
from conform_worker.locating.torch_values import Inputs, Reader
from conform_worker.locating.traces import Location, Step, Tolerance, first_mistranslated, location_of
from torch.utils._pytree import tree_leaves

from conform_check.exported.models import Arguments
from conform_check.frameworks import Function
from conform_check.locating import MOST_ELEMENTS


def steps_of(module: Any, arguments: Arguments) -> list[Step]:
    return Snapshot(module).steps(Inputs(tree_leaves(arguments), Reader(MOST_ELEMENTS)))


def decomposed(before: Any, after: Any, arguments: Arguments, tolerance: Tolerance) -> Location | None:
    step = first_mistranslated(steps_of(before, arguments), steps_of(after, arguments), tolerance)
    return step and location_of(step, "export", "decompositions")


def converted(
    module: Any,
    model: Any,
    outputs: dict[str, str],
    as_function: Function,
    arguments: Arguments,
    tolerance: Tolerance,
) -> Location | None:
    """The ONNX model's values are named after the graph's nodes, except for the renamed `outputs`."""
    steps = [step for step in steps_of(module, arguments) if step.op and len(step.values) == 1]
    computed = {name for node in model.graph.node for name in node.output}
    by_name = {outputs.get(step.name, step.name): step for step in steps}
    names = [name for name in by_name if name in computed]
    exposing = copy.deepcopy(model)
    del exposing.graph.output[:]
    for name in names:
        exposing.graph.output.add(name=name)
    values = Reader(MOST_ELEMENTS).values_in(as_function(exposing)(*arguments[0], **arguments[1]))
    for name, value in zip(names, values):
        if not tolerance.agree(by_name[name].values[0], value):
            return location_of(by_name[name], "torch.onnx.export", "the ONNX graph")
    return None
