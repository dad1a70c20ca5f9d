"""Compares the values that two graphs compute, node by node, to find the first wrong node.

This module is independent of the framework, and of whether a graph comes from a case or a user's model.
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Matches one frame of a traceback, and captures its file, line and function.
FRAME = re.compile(r'File "([^"]*)", line (\d+), in (\S+)')

# The largest error that one node may have, as a fraction of its norm. Even 16-bit floats rarely round more.
LOOSEST_FOR_NODES = 0.02


class Value(NamedTuple):
    dtype: str
    elements: NDArray[Any]  # For a large tensor, these may be only weighted sums of its elements.
    shape: tuple[int, ...] = ()  # The tensor's own, if `elements` has another.


class Source(NamedTuple):
    """The user's code that a node comes from."""

    file: str = ""
    line: int = 0
    module: str = ""
    function: str = ""
    stack: tuple[Any, ...] = ()  # Every frame, which tells two calls of one function apart.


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
    is_gradient: bool = False  # The wrong value is in the backward pass, and `source` is its forward line.
    write: Step | None = None  # The node that overwrote the value which `op` reads.

    @property
    def signature_op(self) -> str:
        """Any op may be the one that reads an overwritten value, so its name doesn't identify that bug."""
        return "overwritten operand" if self.write and self.op else self.op


def epsilon_of(value: Value) -> float:
    return 2.0**-7 if value.dtype == "bfloat16" else float(np.finfo(value.dtype).eps)


def typical_size(value: Value) -> float:
    finite = np.abs(value.elements[np.isfinite(value.elements)]).astype("float64")
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


class Tolerance(NamedTuple):
    """How far two values may differ. It can be loose: a verdict has already shown that there is a bug, and
    this only has to tell the bug from rounding."""

    # The allowed error, as a fraction of a tensor's norm. That suits a deep network, where rounding errors
    # add up. With 0, each element has to agree in the first half of its significant digits.
    fraction: float = 0

    def agree(self, a: Value, b: Value, neighbours_size: float = 0) -> bool:
        """A tensor that is tiny beside its neighbours may hold nothing but rounding errors."""
        if a.dtype != b.dtype or a.shape != b.shape or a.elements.shape != b.elements.shape:
            return False
        if a.elements.dtype.kind not in "fc":
            return bool(np.array_equal(a.elements, b.elements))
        finite = np.isfinite(a.elements)
        if not self.fraction:
            relative = np.sqrt(epsilon_of(a))
            scale = float(np.abs(a.elements[finite]).max(initial=0))
            return bool(np.allclose(a.elements, b.elements, relative, relative**1.5 * scale, equal_nan=True))
        if not np.array_equal(finite, np.isfinite(b.elements)):
            return False
        error = typical_size(a._replace(elements=a.elements[finite] - b.elements[finite]))
        return error <= max(self.fraction * typical_size(a), epsilon_of(a) * neighbours_size)

    def all_agree(self, a: Sequence[Value], b: Sequence[Value]) -> bool:
        sizes = [typical_size(v) for v in a if self.fraction and v.elements.dtype.kind in "fc"]
        size = float(np.median(sizes)) if sizes else 0.0
        return len(a) == len(b) and all(self.agree(ours, theirs, size) for ours, theirs in zip(a, b))

    def are_among(self, values: Iterable[Value], steps: Sequence[Step]) -> bool:
        return all(any(self.agree(value, other) for s in steps for other in s.values) for value in values)

    def for_nodes(self) -> Tolerance:
        """An error may grow on its way to the results, so the node where it starts needs a closer look."""
        return Tolerance(min(self.fraction / 4, LOOSEST_FOR_NODES))


HALF_THE_DIGITS = Tolerance()


def first_rewritten(right: Sequence[Step], wrong: Sequence[Step], tolerance: Tolerance) -> Step | None:
    """Returns the node of `right` that a pass rewrote wrongly. Nodes are matched by name."""
    before = {step.name: step for step in right}
    after = {step.name: step for step in wrong}
    for step in wrong:
        old = before.get(step.name)
        if old is None or tolerance.all_agree(old.values, step.values):
            continue
        # Blame an operand that the pass replaced everywhere, but not one that an original node still reads.
        still_read = {name for other in wrong if other.name in before for name in other.inputs}
        for was, now in zip(old.inputs, step.inputs):
            if was not in still_read and not tolerance.all_agree(before[was].values, after[now].values):
                return before[was]
        return old if old.op else None
    # Every value is right, so the pass has removed a copy, and two results now share memory.
    return next((before[name] for name in right[-1].inputs if name not in after), None)


def first_mistranslated(
    source: Sequence[Step], traced: Sequence[Step], tolerance: Tolerance = HALF_THE_DIGITS
) -> Step | None:
    """Returns the first step of `source` whose result the traced graph doesn't compute.

    The step's op is cleared if the graph gave it a wrong operand, because the fault is then in an earlier
    write.
    """
    has_written = False
    by_origin = collections.defaultdict(list)
    for step in traced:
        by_origin[step.origin].append(step)
    for origin, group in itertools.groupby(source, lambda step: step.origin):
        steps = list(group)
        made = by_origin[origin]
        last = steps[-1]
        if origin and made and not tolerance.are_among(last.values, [*made, *traced]):
            names = {name for step in made for name in (step.name, *step.inputs)}
            available = [step for step in traced if step.name in names]
            if has_written and not tolerance.are_among(last.operands, available):
                return last._replace(op="")
            return last._replace(op=last.op or made[-1].op)
        has_written |= any(step.writes for step in steps)
    return None


def location_of(step: Step | None, stage: str, part: str) -> Location:
    return Location(stage, part, step.op, step.source) if step else Location(stage, part)
