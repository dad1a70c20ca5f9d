"""Locates a wrong result of torch.compile, by running the recorded graphs on the recorded arguments."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from conform_worker.locating import torch_gradients
from conform_worker.locating.fx_graphs import Snapshot, op_of, source_of
from conform_worker.locating.torch_recording import Call, Compile, recorded
from conform_worker.locating.torch_values import Inputs, Outcome, Reader
from conform_worker.locating.traces import (
    HALF_THE_DIGITS,
    Location,
    Tolerance,
    first_mistranslated,
    first_rewritten,
    location_of,
)

GENERATED_CODE = "generated code"


class WrongCall(NamedTuple):
    call: Call
    location: Location


class Locator(NamedTuple):
    tolerance: Tolerance
    in_sharing: bool = False  # It compares which tensors share memory, and not their values.

    def differ(self, of: Compile, a: Outcome, b: Outcome) -> bool:
        if self.in_sharing:
            return a.sharing != b.sharing
        # A backward graph may overwrite the tensors that were saved for it.
        return not self.tolerance.all_agree(a.results, b.results) or (
            of.kind != "backward" and not self.tolerance.all_agree(a.arguments, b.arguments)
        )

    def wrong_pass(self, of: Compile, inputs: Inputs) -> Location | None:
        """A later pass may repair a wrong graph, so this blames the pass that follows the last right one."""
        right, *later = of.snapshots
        expected = right.run(inputs)
        wrong: Snapshot | None = None
        for snapshot in later:
            with contextlib.suppress(
                Exception
            ):  # A pass may insert nodes that only the compiler understands.
                if not self.differ(of, expected, snapshot.run(inputs)):
                    right, wrong = snapshot, None
                elif wrong is None:
                    wrong = snapshot
        if wrong is None:
            return None
        step = first_rewritten(right.steps(inputs), wrong.steps(inputs), self.tolerance.for_nodes())
        return location_of(step, "backend", wrong.made_by)

    def in_call(self, call: Call) -> Location | None:
        """Returns where the call went wrong, or None if it agrees with the graph that was compiled."""
        given = call.of.snapshots[0]
        if not self.differ(call.of, given.run(call.inputs), call.outcome):
            return None
        if location := self.wrong_pass(call.of, call.inputs):
            return location
        if not call.within:
            return Location("backend", GENERATED_CODE)
        if location := self.in_joint_passes(call.within[0]):
            return location
        traced = [step for inner in call.within for step in inner.of.snapshots[0].steps(inner.inputs)]
        step = first_mistranslated(given.steps(call.inputs), traced, self.tolerance)
        return location_of(step, "aot-autograd", "tracing" if step else "aliases and mutations")

    def in_joint_passes(self, forward: Call, backward: Call | None = None) -> Location | None:
        joint = forward.of.joint
        if joint is None or len(joint.snapshots) == 1 or self.in_sharing:
            return None
        return self.wrong_pass(joint, torch_gradients.joint_inputs(forward, backward))

    def in_gradients(self, backward: Call, calls: Sequence[Call]) -> Location | None:
        """Looks at the steps between Dynamo's graph and the backward graph, the last one first."""
        forward = backward.forward
        if forward is None or forward.of.joint is None:
            return None
        outer = next((call for call in calls if call.within == [forward]), None)
        return (
            torch_gradients.in_partitioner(forward, backward, self.tolerance)
            or self.in_joint_passes(forward, backward)
            or (torch_gradients.in_tracing(outer, backward, self.tolerance) if outer else None)
        )


def wrong_values(calls: Sequence[Call], tolerance: Tolerance) -> WrongCall | None:
    locator = Locator(tolerance)
    for call in calls:
        is_backward = call.of.kind == "backward"
        if location := locator.in_call(call) or (locator.in_gradients(call, calls) if is_backward else None):
            return WrongCall(call, location._replace(is_gradient=is_backward))
    return None


def wrong_sharing(calls: Sequence[Call]) -> WrongCall | None:
    """A forward graph may alias freely, so it is examined only if its caller's aliasing is wrong."""
    locator = Locator(HALF_THE_DIGITS, in_sharing=True)
    for call in calls:
        if call.of.kind == "dynamo" and (outer := locator.in_call(call)):
            return WrongCall(call, next(filter(None, map(locator.in_call, call.within)), outer))
    return None


def with_op(location: Location, exposing: Sequence[Call], tolerance: Tolerance) -> Location:
    """Adds the op whose generated code is wrong, given the calls of a graph that returns every value."""
    for call in exposing:
        nodes = call.of.exposed
        expected = call.of.snapshots[0].run(call.inputs).results if nodes else []
        for i, node in enumerate(nodes, start=-len(nodes)):
            if not tolerance.agree(expected[i], call.outcome.results[i]):
                return location._replace(op=op_of(node), source=source_of(node))
    return location  # Returning every value has hidden the bug, as happens with a fusion bug.


def locate(compile_and_run: Callable[[], object]) -> Location | None:
    """`compile_and_run` must compile from scratch.

    It is called a second time if the fault is in the generated code.
    """
    with recorded(Reader()) as recording:
        compile_and_run()
    found = wrong_values(recording.calls, HALF_THE_DIGITS)
    if found and found.location.part == GENERATED_CODE:
        with recorded(Reader(), exposing=found.call.of.number) as recording:
            compile_and_run()
        return with_op(found.location, recording.calls, HALF_THE_DIGITS)
    found = found or wrong_sharing(recording.calls)
    return found.location if found else None
