"""Finds the event of the eager run that an event of a later run repeats.

Process ids differ between runs, and a pool may hand a task to any of its workers. So only the first process's
main thread and the main thread of each rank must repeat their events in order. Any other thread takes the
event whose values are most like its own.
"""

from __future__ import annotations

import collections
from typing import Any

from conform_check.records import Event
from conform_check.tally import BEGUN, FREE, Tally

# Apart from the next event of each thread, only this many are considered, to keep long runs fast.
MOST_CANDIDATES = 256


def likeness(event: Event, eager: Event, expected: Event | None) -> tuple[Any, ...]:
    """A fingerprint starts with the arguments, so they count for more than the state behind them."""
    return (
        event.actor.program == eager.actor.program,
        event.site == eager.site,
        [ours == theirs for ours, theirs in zip(event.fingerprint, eager.fingerprint)],
        eager is expected,
        [ours == theirs for ours, theirs in zip(event.actor.names, eager.actor.names)],
    )


class Matcher:
    def __init__(self, events: list[Event], tally: Tally) -> None:
        """`events` are those of the eager run."""
        self.events = [event for event in events if event.finished]
        self.tally = tally
        threads = collections.defaultdict(list)
        for event in self.events:
            threads[event.actor.key].append(event)
        self.successors = {a.index: b for own in threads.values() for a, b in zip(own, own[1:])}
        actors = {key: own[0].actor for key, own in threads.items()}
        groups = collections.Counter(actor.group for actor in actors.values())
        processes = collections.Counter(actor.process for actor in actors.values())
        self.with_peers = {k for k, a in actors.items() if groups[a.group] > 1 or processes[a.process] > 1}
        self.is_concurrent = len(threads) > 1
        self.trains_in_processes = len(processes) > 1 and any(e.kind == "backward" for e in self.events)

    def has_peers(self, eager: Event) -> bool:
        """Whether other threads share the state that the event sees, or could be mistaken for its thread."""
        return eager.actor.key in self.with_peers

    def successor(self, eager: Event | None) -> Event | None:
        return eager and self.successors.get(eager.index)

    def claim(self, event: Event, previous: Event | None) -> Event | None:
        """Returns the matching event, which no other thread can then claim.

        `previous` is the one that this thread claimed last.
        """
        with self.tally.locked():
            found = self.choose(event, previous)
            if found is None or found.index is None or (found.kind, found.name) != (event.kind, event.name):
                return None
            self.tally.mark(found.index, BEGUN)
        return found

    def choose(self, event: Event, previous: Event | None) -> Event | None:
        expected = self.successor(previous)
        if expected and self.tally.has_begun(expected.index or 0):
            expected = None
        is_same = expected and (expected.name, expected.fingerprint) == (event.name, event.fingerprint)
        if expected and (event.actor.keeps_order or is_same):
            return expected
        states = self.tally.states((self.events[-1].index or 0) + 1 if self.events else 0)
        free = [e for e in self.events if states[e.index or 0] == FREE and e.actor.group == event.actor.group]
        candidates = list({e.actor.key: e for e in reversed(free)}.values())
        if not event.actor.keeps_order:
            candidates += [*free[:MOST_CANDIDATES], *filter(None, [expected])]
        return max(
            (e for e in candidates if (e.kind, e.name) == (event.kind, event.name)),
            key=lambda eager: (likeness(event, eager, expected), -(eager.index or 0)),
            default=None,
        )
