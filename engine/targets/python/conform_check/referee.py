"""Rules out the differences that the compiler is not to blame for, by running the eager side again.

A sample is one such run:

again      as it was, to see what the script doesn't repeat
jittered   with its inputs and each op's result moved by a few units in the last place
wide       with each op computed in float64
inputs     with only its inputs moved
reseeded   with other random numbers within the calls
"""

from __future__ import annotations

import collections
import dataclasses

from conform_check.deviation import Deviation
from conform_check.records import Difference, Request, Run
from conform_check.runner import Runner

THOROUGH = ("again", "jittered", "jittered", "wide", "inputs", *["jittered"] * 5, "again")
QUICK = ("again", "jittered", "jittered")
RESEEDED = ("reseeded",) * 4

# A few samples understate the spread. Where it is coarse, as with 16-bit floats, so wide a margin would pass
# anything.
MARGIN = 16
COARSE_MARGIN = 4
COARSE = 1e-3

Key = tuple[int, str, str]


def key_of(difference: Difference) -> Key:
    return difference.event, difference.name, difference.other


def is_numeric(difference: Difference) -> bool:
    return difference.deviation.aspect in ("values", "shape")


def is_within(found: Deviation, samples: list[Deviation]) -> bool:
    if any(sample.aspect == "shape" for sample in samples):  # Rounding decides it.
        return True
    spreads = [sample for sample in samples if sample.aspect == "values"]
    if found.aspect != "values" or not spreads:
        return False
    error, large_error, inexact = (
        max(getattr(s, key) for s in spreads) for key in ("error", "large_error", "inexact")
    )
    margin = COARSE_MARGIN if error > COARSE * found.scale else MARGIN
    return found.wrong <= inexact or bool(
        found.error <= margin * error
        and found.large_error <= MARGIN * large_error
        and found.inexact <= COARSE_MARGIN * inexact
    )


class Referee:
    def __init__(self, runner: Runner, request: Request, eager: Run) -> None:
        self.runner = runner
        self.request = request
        self.eager = eager
        self.spreads: dict[Key, list[Deviation]] = collections.defaultdict(list)
        self.unsteady: dict[Key, Difference] = {}  # They differ between two eager runs.
        self.random: dict[Key, Difference] = {}  # They depend on the numbers that a call draws.
        self.steady_events = len(eager.events) + 1  # From there on, two eager runs go different ways.
        self.runs = 0

    def is_excused(self, difference: Difference) -> bool:
        key = key_of(difference)
        if key in self.unsteady or key in self.random or difference.event >= self.steady_events:
            return True
        return is_within(difference.deviation, self.spreads[key])

    def first_wrong(self, differences: list[Difference], samples: tuple[str, ...]) -> list[Difference]:
        """Those of the first event for which no sample accounts."""
        taken: collections.Counter[int] = collections.Counter()
        while differences := [found for found in differences if not self.is_excused(found)]:
            first = [found for found in differences if found.event == differences[0].event]
            event = first[0].event
            if taken[event] == len(samples):
                return first
            sample = samples[taken[event]]
            # The later events have to wait only while this one is likely to be rounding.
            reach = differences if taken[event] < 3 else first
            if sample == "again" or any(map(is_numeric, first)):
                self.take(sample, reach)
                taken.update({found.event for found in reach if taken[found.event] == taken[event]})
            else:
                taken[event] += 1
        return []

    def take(self, sample: str, wanted: list[Difference]) -> None:
        self.runs += 1
        last = wanted[-1].event
        run = self.runner.run(
            dataclasses.replace(
                self.request,
                mode="follow",
                log=self.eager.folder,
                sample=sample,
                seed=self.runs,
                wanted=frozenset((found.event, found.name) for found in wanted),
                last_event=last if last < len(self.eager.events) else self.request.last_event,
                seconds=60 + 100 * self.eager.seconds,
            )
        )
        self.runner.discard(run)
        for found in run.differences:
            if sample == "again":
                self.unsteady[key_of(found)] = found
            elif sample == "reseeded":
                if found.kind != "input":
                    self.random[key_of(found)] = found
            else:
                self.spreads[key_of(found)].append(found.deviation)
        if sample == "again" and run.failed and not self.eager.failed:
            self.steady_events = min(self.steady_events, len(run.events))
