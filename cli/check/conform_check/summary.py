"""Converts a judgement into the JSON that conform-diff displays."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from conform_check.completeness import eager_fallbacks
from conform_check.judge import CONTINUES, Judgement
from conform_check.notebook import place_of
from conform_check.privacy import HIDDEN, Privacy
from conform_check.records import Actor, Difference, Request, count_of_events
from conform_check.workarounds import shown

MOST_SHOWN = 3


def whereabouts(actor: Actor, request: Request) -> str:
    """The names of threads and processes are left out, since they may be private."""
    thread = " in a thread" if actor.thread else ""
    if actor.rank is not None:
        return f"{thread} on rank {actor.rank}"
    if actor.in_first_process or request.is_command:
        return thread
    return f"{thread} {'of' if thread else 'in'} a child process"


def title_of(judgement: Judgement) -> str:
    found, events = judgement.differences[0], judgement.eager.events
    if found.event >= len(events) or (
        found.side == "static" and found.deviation.eager == CONTINUES and found.error
    ):
        where = f"after {count_of_events(found.event)}, the script"
    else:
        event = events[found.event]
        number = sum((e.name, e.actor) == (event.name, event.actor) for e in events[: found.event + 1])
        where = f"call {number} of {event.name}" if event.kind == "call" else f"backward pass {number}"
        where = event.name if event.exported and event.exported.is_example else where
        where += whereabouts(event.actor, judgement.request)
    aspect = {"values": "wrong values", "shape": "the wrong shape", "dtype": "the wrong dtype"}.get(
        found.deviation.aspect, "a different value"
    )
    only = "only when compiled" if found.side == "static" else "only in eager mode"
    outcomes = {
        "crash": "crashes when compiled",
        "timeout": "hangs when compiled",
        "legality": f"raises {only}",
        "alias": f"leaves {found.name} and {found.other} sharing memory {only}",
        "mutation": f"leaves {aspect} in {found.name}",
    }
    return f"{where} {outcomes.get(found.kind, f'gives {aspect} for {found.name}')}"


def rows_of(found: Difference) -> list[dict[str, Any]]:
    deviation = found.deviation
    label = f"{found.name} and {found.other}" if found.other else found.name or "the call"
    rows = [(label, deviation.eager, deviation.compiled, not deviation.cells)]
    rows += [(f"  {index}", eager, compiled, True) for index, eager, compiled in deviation.cells]
    if deviation.wrong > len(deviation.cells) > 0:
        rows.append((f"  {deviation.wrong} of {deviation.size} differ", "", "", False))
    return [dict(zip(("label", "eager", "compiled", "differs"), row)) for row in rows]


def describe_differences(judgement: Judgement) -> dict[str, Any]:
    differences = judgement.differences
    # Show one difference of each kind before a second of any kind.
    firsts = [
        found
        for place, found in enumerate(differences)
        if all(d.kind != found.kind for d in differences[:place])
    ]
    chosen = (firsts + [found for found in differences if found not in firsts])[:MOST_SHOWN]
    rows = [row for found in chosen for row in rows_of(found)]
    if more := len(differences) - len(chosen):
        rows.append({"label": f"and {more} more", "eager": "", "compiled": "", "differs": False})
    first = differences[0]
    events = judgement.eager.events
    site = events[first.event].site if first.event < len(events) else first.error and first.error.site
    return {
        "title": title_of(judgement),
        "site": place_of(*site, name=shown(site.file)) if site else "",
        "rank": events[first.event].actor.rank if first.event < len(events) else None,
        "kinds": [found.kind for found in firsts],
        "side": first.side if first.kind != "alias" else "",
        "rows": rows,
        "error": first.error.text if first.error else "",
        "traceback": first.error.traceback if first.error else "",
    }


def redacted(found: Difference, privacy: Privacy) -> Difference:
    """Returns the difference without tensor elements, and without private values in names and errors."""
    deviation = found.deviation
    sides = [deviation.eager, deviation.compiled]
    if found.kind == "legality":
        sides = [*map(privacy.error, sides)]
    elif deviation.is_tensor:
        sides = [*map(privacy.sentence, sides)]
    elif found.kind not in ("crash", "timeout", "alias"):
        sides = [HIDDEN, HIDDEN]
    error = found.error
    if error:
        frames, message = re.split(r"\n(?=\S)", error.traceback + "\n.", maxsplit=1)
        traceback = f"{privacy.without_paths(frames)}\n{privacy.error(message[:-2])}"
        error = error._replace(text="", traceback=traceback)
    return found._replace(
        name=privacy.sentence(found.name),
        other=privacy.sentence(found.other),
        deviation=deviation._replace(eager=sides[0], compiled=sides[1], cells=()),
        error=error,
    )


def describe_for_sharing(judgement: Judgement, privacy: Privacy, is_made_up: bool = False) -> dict[str, Any]:
    """Describes the differences for a public report.

    If the script uses no outside data, only paths are removed.
    """
    if not is_made_up:
        differences = [redacted(found, privacy) for found in judgement.differences]
        judgement = dataclasses.replace(judgement, differences=differences)
    described = describe_differences(judgement)
    return {
        **{key: privacy.without_paths(described[key]) for key in ("title", "site", "traceback")},
        "rows": [
            row | {side: privacy.without_paths(row[side]) for side in ("eager", "compiled")}
            for row in described["rows"]
        ],
    }


def shareable_verdict(judgement: Judgement) -> dict[str, Any]:
    privacy = Privacy.of(judgement.request, judgement.eager)
    quotes_error = (
        judgement.eager.failed
        or not judgement.compiled
        or judgement.compiled.failed
        or "failure" in judgement.compiled.facts
    )
    return {
        "notes": [*map(privacy.sentence, judgement.notes)],
        "shortfall": (privacy.error if quotes_error else privacy.sentence)(judgement.shortfall),
        **({"whole": describe_for_sharing(judgement, privacy)} if judgement.differences else {}),
    }


def describe_verdict(judgement: Judgement) -> dict[str, Any]:
    events = judgement.compiled.events if judgement.compiled else []
    return {
        "verdict": judgement.verdict,
        "shortfall": judgement.shortfall,
        "notes": judgement.notes,
        "version": judgement.eager.facts.get("version", ""),
        "calls": sum(event.kind == "call" for event in events),
        "backward_passes": sum(event.kind == "backward" for event in events),
        "unseen_error": judgement.unseen_error,
        "eager_fallbacks": eager_fallbacks(judgement.compiled) if judgement.compiled else 0,
        "whole": describe_differences(judgement) if judgement.differences else None,
        "shareable": shareable_verdict(judgement),
    }
