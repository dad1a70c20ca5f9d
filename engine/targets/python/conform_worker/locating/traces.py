"""Compares the values that two graphs compute, node by node, to find the first wrong node.

This module is independent of the framework, and of whether a graph comes from a case or a user's model.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Value(NamedTuple):
    dtype: str
    elements: NDArray[Any]


class Source(NamedTuple):
    """The user's code that a node comes from."""

    file: str = ""
    line: int = 0
    module: str = ""


class Step(NamedTuple):
    """One node of a graph, as it ran."""

    name: str
    op: str
    inputs: tuple[str, ...]  # The names of the steps that it reads.
    values: list[Value]  # Its results, and then the operands that it has changed.
    origin: str = ""  # Nodes that were traced from the same call have the same origin.
    source: Source = Source()
    operands: Sequence[Value] = ()  # The operands as they were before the node ran.
    writes: bool = False


class Location(NamedTuple):
    stage: str
    part: str  # The pass, or another part of the stage.
    op: str = ""  # Empty unless the evidence points to one.
    source: Source = Source()


def agree(a: Value, b: Value) -> bool:
    """Whether two values agree in the first half of their significant digits.

    The tolerance can be loose: a verdict has already shown that there is a bug, and this only has to tell the
    bug from rounding.
    """
    if a.dtype != b.dtype or a.elements.shape != b.elements.shape:
        return False
    if a.elements.dtype.kind not in "fc":
        return bool(np.array_equal(a.elements, b.elements))
    relative = np.sqrt(2.0**-7 if a.dtype == "bfloat16" else float(np.finfo(a.elements.dtype).eps))
    scale = float(np.abs(a.elements[np.isfinite(a.elements)]).max(initial=0))
    return bool(np.allclose(a.elements, b.elements, relative, relative**1.5 * scale, equal_nan=True))


def all_agree(a: Sequence[Value], b: Sequence[Value]) -> bool:
    return len(a) == len(b) and all(map(agree, a, b))


def are_among(values: Iterable[Value], steps: Sequence[Step]) -> bool:
    return all(any(agree(value, other) for step in steps for other in step.values) for value in values)


def first_rewritten(right: Sequence[Step], wrong: Sequence[Step]) -> Step | None:
    """Returns the node of `right` that a pass rewrote wrongly. Nodes are matched by name."""
    before = {step.name: step for step in right}
    after = {step.name: step for step in wrong}
    for step in wrong:
        old = before.get(step.name)
        if old is None or all_agree(old.values, step.values):
            continue
        # Blame an operand that the pass replaced, but not one that only moved to another position.
        for was, now in zip(old.inputs, step.inputs):
            if was not in step.inputs and not all_agree(before[was].values, after[now].values):
                return before[was]
        return old if old.op else None
    # Every value is right, so the pass has removed a copy, and two results now share memory.
    return next((before[name] for name in right[-1].inputs if name not in after), None)


def first_mistranslated(source: Sequence[Step], traced: Sequence[Step]) -> Step | None:
    """Returns the first step of `source` whose result the traced graph doesn't compute.

    The step's op is cleared if the graph gave it a wrong operand, because the fault is then in an earlier
    write.
    """
    has_written = False
    for origin, group in itertools.groupby(source, lambda step: step.origin):
        steps = list(group)
        made = [step for step in traced if step.origin == origin]
        last = steps[-1]
        if origin and made and not are_among(last.values, traced):
            names = {name for step in made for name in (step.name, *step.inputs)}
            available = [step for step in traced if step.name in names]
            if has_written and not are_among(last.operands, available):
                return last._replace(op="")
            return last._replace(op=last.op or made[-1].op)
        has_written |= any(step.writes for step in steps)
    return None


def location_of(step: Step | None, stage: str, part: str) -> Location:
    return Location(stage, part, step.op, step.source) if step else Location(stage, part)
