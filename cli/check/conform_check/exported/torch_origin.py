"""Finds the first op of an exported graph whose value a later form of the model gets wrong."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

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


class OnnxForm(NamedTuple):
    """The ONNX model as one stage leaves it. If it is wrong, the bug's signature names `stage` and `part`."""

    stage: str
    part: str
    model: Any
    as_function: Function  # Makes a model callable as the eager model is.

    def wrong_values(self, steps: dict[str, Step], arguments: Arguments, tolerance: Tolerance) -> list[str]:
        computed = {name for node in self.model.graph.node for name in node.output}
        names = [name for name in steps if name in computed]
        exposing = copy.deepcopy(self.model)
        del exposing.graph.output[:]
        for name in names:
            exposing.graph.output.add(name=name)
        results = self.as_function(exposing)(*arguments[0], **arguments[1]) if names else []
        values = Reader(MOST_ELEMENTS).values_in(results)
        return [
            name for name, value in zip(names, values) if not tolerance.agree(steps[name].values[0], value)
        ]


def converted(
    module: Any,
    outputs: dict[str, str],
    forms: Callable[[], list[OnnxForm]],
    arguments: Arguments,
    tolerance: Tolerance,
) -> Location | None:
    """Finds the first value that the runtime gets wrong, and blames the earliest stage in which it is wrong.

    An ONNX model's values are named after the graph's nodes, except for the renamed `outputs`.
    """
    steps = [step for step in steps_of(module, arguments) if step.op and len(step.values) == 1]
    by_name = {outputs.get(step.name, step.name): step for step in steps}
    *earlier, last = forms()
    wrong = last.wrong_values(by_name, arguments, tolerance)
    if not wrong:
        return None
    first = {wrong[0]: by_name[wrong[0]]}
    blamed = next((form for form in earlier if form.wrong_values(first, arguments, tolerance)), last)
    return location_of(by_name[wrong[0]], blamed.stage, blamed.part)
