"""The file to which every process of a run appends its reports, and the Run that is read from it."""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from conform_check.records import Event, Run, Topic

REPORTS_FILE = "reports"


class Reports:
    """Writes each report at once, since the script may crash.

    A report is a single write to a file that is open for appending, so those of two processes never mix.
    """

    def __init__(self, folder: Path) -> None:
        self.descriptor = os.open(folder / REPORTS_FILE, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def send(self, topic: Topic, value: object) -> None:
        os.write(self.descriptor, pickle.dumps((os.getpid(), topic, value)))


def reports_in(folder: Path) -> Iterator[tuple[int, Topic, Any]]:
    with (
        contextlib.suppress(OSError, EOFError, pickle.UnpicklingError),
        (folder / REPORTS_FILE).open("rb") as file,
    ):
        while True:
            yield pickle.load(file)


def merged(all_facts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Unites the dictionaries and lists of several processes. For other facts, the first true value wins."""
    result: dict[str, Any] = {}
    for facts in all_facts:
        for key, value in facts.items():
            known = result.get(key)
            if isinstance(known, dict) and isinstance(value, dict):
                result[key] = value | known
            elif isinstance(known, list) and isinstance(value, list):
                result[key] = known + [item for item in value if item not in known]
            else:
                result[key] = known or value
    return result


def in_order(events: list[Event], last_event: int | None) -> list[Event]:
    """Puts each event at its index. Those that never got one, because they did not finish, come last."""
    numbered = {event.index: event for event in events if event.index is not None}
    count = max(numbered, default=-1) + 1
    ordered = [
        numbered.get(index) or Event("missed", "", None, {}, index=index)
        for index in range(count if last_event is None else min(count, last_event + 1))
    ]
    while ordered and ordered[-1].kind == "missed":
        ordered.pop()
    ordered += [event for event in events if event.index is None]
    return ordered if last_event is None else ordered[: last_event + 1]


def read_run(folder: Path, last_event: int | None = None) -> Run:
    """Reads the reports, without what other threads went on to do beyond `last_event`."""
    run = Run(folder)
    finished: list[Event] = []
    running: dict[object, Event] = {}
    for process, topic, value in reports_in(folder):
        if topic == "event":
            running[value.actor.key] = value
        elif topic == "finished":
            running.pop(value.actor.key, None)
            finished.append(value)
        elif topic == "difference":
            if last_event is None or value.event <= last_event:
                run.differences.append(value)
        elif topic == "note":
            if value not in run.notes:
                run.notes.append(value)
        elif topic == "error":
            run.error = run.error or value  # Later errors usually follow from the first.
        elif topic == "facts":
            run.processes.setdefault(process, {}).update(value)
        else:
            break  # The other processes are being killed, and may raise because of that.
    run.events = in_order([*finished, *running.values()], last_event)
    run.differences.sort(key=lambda found: found.event)
    run.facts = merged(run.processes.values())
    run.facts["unread"] = {(index, name) for index, event in enumerate(run.events) for name in event.unread}
    return run
