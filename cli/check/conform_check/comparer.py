"""Compares a run with the log of the eager run, event by event.

After each comparison the tensors are overwritten with the eager run's values. Every event therefore starts
from the same bits on both sides, so rounding errors can't accumulate from step to step, or make a sampler or
an optimizer take a different path.
"""

from __future__ import annotations

import contextlib
import functools
import numbers
from typing import Any, NamedTuple

import numpy as np
from conform_worker.jitter import jittered

from conform_check import unwatched
from conform_check.deviation import Aspect, Deviation, heading, measure
from conform_check.execution import Execution
from conform_check.frameworks import Framework, dtype_of
from conform_check.log import (
    UNREADABLE,
    Log,
    Record,
    Snapshot,
    Stored,
    elements_of,
    has_elements,
    sample_of,
    sharing,
)
from conform_check.matching import Matcher
from conform_check.records import Difference, Event, Kind, Sample, Side
from conform_check.reports import read_run
from conform_check.state import Leaf, Role
from conform_check.watcher import PREVIOUS, Leaves, RandomState, Watcher


def shown(value: Any) -> str:
    if isinstance(value, Stored):
        return heading(value.dtype, value.shape)
    return heading(dtype_of(value), tuple(value.shape)) if hasattr(value, "shape") else repr(value)[:200]


def kind_of(role: Role, deviation: Deviation) -> Kind:
    if role == "result":
        return deviation.aspect if deviation.aspect in ("shape", "dtype") else "value"
    return "gradient" if role == "gradient" else "mutation"


class Start(NamedTuple):
    """What the end of an event needs to know about its beginning."""

    eager: Event
    record: Record
    random: RandomState
    follows_on: bool  # The thread's previous event was the previous one in the eager run too.
    aliasing_differed: set[tuple[str, str]]
    # These differences remain after `compare`, which can overwrite only the elements of a tensor.
    unsynchronized: dict[str, Deviation]

    def inherited(self, name: str, deviation: Deviation) -> bool:
        """Whether the event merely inherited this difference.

        A Python value that the event changed, such as a running sum, is reported even if it already differed.
        """
        before = self.unsynchronized.get(name)
        return before is not None and (
            before.is_tensor or (before.eager, before.compiled) == (deviation.eager, deviation.compiled)
        )


def without_previous_results(leaves: Leaves) -> Leaves:
    return {name: leaf for name, leaf in leaves.items() if not name.startswith(PREVIOUS)}


class Comparer(Watcher):
    def __init__(self, framework: Framework, execution: Execution) -> None:
        super().__init__(framework, execution)
        assert self.request.log is not None
        self.folder = self.request.log
        self.noted_zeros = False
        self.seeds_used = 0
        self.is_ending = False  # No event follows, so nothing needs the eager run's values any more.
        self.saw_shared_parameters = False

    def start_process(self) -> None:
        super().start_process()
        self.logs: dict[int, Log] = {}  # By the eager run's process.
        self.starts: dict[int, Start] = {}  # Of each thread's latest event.

    @functools.cached_property
    def matcher(self) -> Matcher:
        return Matcher(read_run(self.folder).events, self.execution.tally)

    def use_log_of(self, eager: Event) -> None:
        process = eager.actor.process
        self.log = self.logs[process] = self.logs.get(process) or Log(self.folder, process, writing=False)

    def begin(self, event: Event, leaves: Leaves) -> None:
        latest = self.starts.pop(event.actor.thread, None)
        previous = latest.eager if latest else None
        eager = self.matcher.claim(event, previous)
        if eager is None or eager.index is None:
            self.skip_unmatched(event)
            return
        event.index = self.thread.index = eager.index
        self.use_log_of(eager)
        record = self.log.record_of(eager)
        follows_on = eager is self.matcher.successor(previous)
        leaves = leaves if follows_on else without_previous_results(leaves)
        deviations, shared = self.compare(record.before, leaves)
        unsynchronized = {
            name: found
            for name, found in deviations.items()
            if found.aspect != "values" or not found.is_tensor
        }
        for name, deviation in deviations.items():
            self.execution.send("difference", Difference(self.index, "input", name, deviation))
        if self.matcher.trains_in_processes:
            self.saw_shared_parameters |= any(
                self.framework.is_shared_parameter(v.value) for v in leaves.values()
            )
        if self.request.sample in (Sample.JITTERED, Sample.INPUTS) and event.kind == "call":
            self.jitter(record.before, leaves, self.readable - unsynchronized.keys())
        random = self.random_state()
        self.starts[event.actor.thread] = Start(
            eager, record, random, follows_on, shared ^ record.before.shared, unsynchronized
        )
        if record.random and self.request.sample is Sample.RESEEDED:
            self.seed(self.next_seed())
            self.set_random_state(self.random_state()._replace(python=record.random[0].python))
        elif record.random:
            self.set_random_state(record.random[0])

    def skip_unmatched(self, event: Event) -> None:
        """Ends the run, unless the eager run may have been stopped before this thread got that far."""
        last = self.request.last_event
        is_alone = event.actor.in_first_process and not event.actor.thread and not self.matcher.is_concurrent
        if last is None or last >= len(self.matcher.events) or is_alone:
            self.execution.send("facts", {"control flow diverged": True})
            self.execution.stop()
        event.index = self.thread.index = last + 1

    def next_seed(self) -> int:
        """Returns a new seed with the sign of the request's seed.

        The sign chooses the direction of the jitter.
        """
        self.seeds_used += 1
        return self.request.seed * (100_003 + self.seeds_used)

    def around(self) -> contextlib.AbstractContextManager[Any]:
        return self.framework.perturbed(self.request.sample, self.next_seed())

    def finish(self, event: Event, leaves: Leaves) -> None:
        start = self.starts.get(event.actor.thread)
        if start is None:
            return
        self.use_log_of(start.eager)
        self.is_ending = self.index == self.request.last_event and not self.matcher.is_concurrent
        self.set_random_state(start.record.random[1] if start.record.random else start.random)
        if any(side.exported and side.exported.is_declined for side in (start.eager, event)):
            return
        only_one_raised = (event.error is None) != (start.eager.error is None)
        if only_one_raised:
            differences = [self.difference_in_raising(start.eager, event)]
        else:
            leaves = leaves if start.follows_on else without_previous_results(leaves)
            differences = self.differences_after(start, event, leaves)
        if differences and self.may_be_a_race(start, event, differences):
            what = f"calls of {event.name}" if event.kind == "call" else "backward passes"
            unwatched.report(f"{what} whose state depends on the timing of other threads or processes")
            differences = []
        for found in differences:
            self.execution.send("difference", found)
        if only_one_raised:
            self.wait_if_beyond_last_event()
            self.execution.stop()

    def may_be_a_race(self, start: Start, event: Event, differences: list[Difference]) -> bool:
        """Whether another thread or process, rather than the compiler, may have caused the differences."""
        eager, after = start.eager, start.record.after.entries
        if self.saw_shared_parameters or (start.unsynchronized and self.matcher.has_peers(eager)):
            return True
        changes_state = any(found.kind == "mutation" for found in differences) or any(
            after[name].role != "result" for name in eager.outputs
        )
        return (event.overlaps or eager.overlaps) and (changes_state or start.record.random is not None)

    def difference_in_raising(self, eager: Event, event: Event) -> Difference:
        before, now = (f"raises {e.error.summary}" if e.error else "returns" for e in (eager, event))
        side: Side = "static" if event.error else "eager"
        deviation = Deviation("structure", before, now)
        return Difference(self.index, "legality", "", deviation, "", side, event.error or eager.error)

    def differences_after(self, start: Start, event: Event, leaves: Leaves) -> list[Difference]:
        after, differences = start.record.after, []
        deviations, shared = self.compare(after, leaves)
        for name, deviation in deviations.items():
            role = (after.entries.get(name) or leaves[name]).role
            # If the call raised, its partial writes are unspecified, but it must still restore global
            # settings.
            if not start.inherited(name, deviation) and (role == "global" or not event.error):
                differences.append(Difference(self.index, kind_of(role, deviation), name, deviation))
        if event.error:
            return differences
        both = {n for n, e in after.entries.items() if isinstance(e.value, Stored) and n in self.readable}
        for first, second in sorted((shared ^ after.shared) - start.aliasing_differed):
            if first in both and second in both:
                side: Side = "static" if (first, second) in shared else "eager"
                eager, compiled = ("shared" if side == s else "not shared" for s in ("eager", "static"))
                deviation = Deviation("structure", eager, compiled)
                differences.append(Difference(self.index, "alias", first, deviation, second, side))
        return differences

    def compare(self, eager: Snapshot, leaves: Leaves) -> tuple[dict[str, Deviation], set[tuple[str, str]]]:
        """Returns the differences and the pairs of tensors that share memory, then copies in the eager
        values."""
        deviations = {}
        self.readable: set[str] = set()
        self.to_overwrite: list[tuple[Any, Stored]] = []
        for name in {**eager.entries, **leaves}:
            entry, leaf = eager.entries.get(name), leaves.get(name)
            if entry is not None and leaf is not None:
                if deviation := self.deviation(name, entry.value, leaf):
                    deviations[name] = deviation
            elif (entry or leaves[name]).required:
                before, now = (shown(side.value) if side else "nothing" for side in (entry, leaf))
                deviations[name] = Deviation("structure", before, now)
        shared = sharing(self.framework, leaves, list(self.readable))
        for tensor, stored in self.to_overwrite:
            if not isinstance(tensor, np.ndarray):
                self.framework.write(tensor, self.log.array_of(stored))
            elif tensor.flags.writeable:
                tensor[...] = self.log.array_of(stored)
        return deviations, shared

    def deviation(self, name: str, expected: Any, leaf: Leaf) -> Deviation | None:
        actual = leaf.value
        if expected == UNREADABLE:
            return None
        values = elements_of(self.framework, actual) if has_elements(self.framework, leaf) else None
        if values is not None:
            self.readable.add(name)
            if isinstance(expected, Stored):
                return self.tensor_deviation(name, expected, actual, values)
        elif has_elements(self.framework, leaf) and isinstance(expected, Stored):
            unwatched.report(f"{name}, whose elements can't be read in the compiled run")
            return None
        if leaf.role == "gradient" and (expected is None) != (actual is None):
            other = self.log.array_of(expected) if isinstance(expected, Stored) else values
            if other is not None and not other.any():
                self.accept_zeros(leaf, expected)
                return None
        # to_static turns a data-dependent number into a tensor, so compare such a tensor as a number.
        number = values.item() if values is not None and values.size == 1 else actual
        if isinstance(expected, numbers.Number) and isinstance(number, numbers.Number):
            is_float = isinstance(expected, (float, complex)) or isinstance(number, (float, complex))
            if expected == number:
                return None
            pair = np.array([expected, number], None if is_float else object)
            found = measure(pair[:1], pair[1:], "float32" if is_float else "int64")
            return found and found._replace(
                eager=shown(expected), compiled=shown(number), is_tensor=False, cells=()
            )
        if not has_elements(self.framework, leaf) and expected == actual:
            return None
        return Deviation("structure", shown(expected), shown(actual))

    def accept_zeros(self, leaf: Leaf, expected: Any) -> None:
        """Treats a gradient of None as equal to one of zeros, and adds a note about that once."""
        if expected is None and leaf.owner is not None and self.framework.name == "torch":
            leaf.owner.grad = None
        if not self.noted_zeros:
            self.noted_zeros = True
            note = "a gradient is None on one side and zeros on the other, which was treated as equal"
            self.execution.send(
                "note", f"{note}; an optimizer with momentum or weight decay tells them apart"
            )

    def tensor_deviation(self, name: str, expected: Stored, tensor: Any, values: Any) -> Deviation | None:
        sample = self.request.sample
        dtype_matches = dtype_of(tensor) == expected.dtype or sample is Sample.FLOAT32
        if values.shape != expected.shape or not dtype_matches:
            aspect: Aspect = "shape" if values.shape != expected.shape else "dtype"
            return Deviation(aspect, shown(expected), shown(tensor), True)
        is_wanted = sample is None or (self.index, name) in self.request.wanted
        if self.is_ending and not is_wanted:
            return None
        values = sample_of(values) if expected.is_sample else values
        if values.tobytes() == self.log.bytes_of(expected):
            return None
        if not expected.is_sample:
            self.to_overwrite.append((tensor, expected))
        return measure(self.log.array_of(expected), values, expected.dtype) if is_wanted else None

    def jitter(self, eager: Snapshot, leaves: Leaves, names: set[str]) -> None:
        for name in sorted(names):
            stored = eager.entries[name].value
            if isinstance(stored, Stored) and not stored.is_sample and self.is_tensor(leaves[name]):
                values = self.log.array_of(stored)
                if (moved := jittered(values, stored.dtype, self.next_seed())) is not values:
                    self.framework.write(leaves[name].value, moved)
