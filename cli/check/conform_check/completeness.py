"""Describes what was not compared. A script passes only if nothing differs and nothing was skipped."""

from __future__ import annotations

from collections.abc import Iterable

from conform_check.records import SKIPPED_FILE, WITHDRAWN, Difference, Run, listed
from conform_check.rounding_analysis import RoundingAnalysis


def reported_by(*runs: Run) -> list[str]:
    """Returns what the runs and their child processes reported as not compared."""
    paths = [path for run in runs if (path := run.folder / SKIPPED_FILE).exists()]
    lines = [line for path in paths for line in path.read_text("utf-8", "replace").splitlines()]
    return [line for line in lines if not line.startswith(WITHDRAWN) and WITHDRAWN + line not in lines]


def names_of(differences: Iterable[Difference]) -> str:
    return listed(found.name or "whether it raises" for found in differences if found.kind != "input")


def skipped_values(analysis: RoundingAnalysis) -> list[str]:
    reasons = [
        (names_of(analysis.nondeterministic.values()), "which differs between two eager runs"),
        (names_of(analysis.random.values()), "for which the compiler draws different random numbers"),
        (names_of(analysis.unmeasured.values()), "whose rounding could not be measured"),
        (listed(name for _, name in sorted(analysis.eager.facts["unread"])), "whose elements can't be read"),
    ]
    return [f"{names}, {reason}" for names, reason in reasons if names]


def functions_not_compared(analysis: RoundingAnalysis, reached: int) -> str:
    """Lists the compiled functions for which no output of any call could be compared."""
    eager = analysis.eager
    explained = [*analysis.nondeterministic.values(), *analysis.random.values()]
    left_out = {(found.event, found.name) for found in explained if found.kind != "input"} | eager.facts[
        "unread"
    ]
    calls = [(index, event) for index, event in enumerate(eager.events[:reached]) if event.kind == "call"]
    compared = {
        event.name
        for index, event in calls
        if not event.outputs or any((index, name) not in left_out for name in event.outputs)
    }
    return listed(event.name for _, event in calls if event.name not in compared)


def functions_without_graphs(compiled: Run) -> str:
    with_graphs = {event.name for event in compiled.events if event.graphs or event.error}
    return listed(e.name for e in compiled.events if e.kind == "call" and e.name not in with_graphs)


def eager_fallbacks(compiled: Run) -> int:
    return sum(e.kind == "call" and e.finished and not e.graphs and not e.error for e in compiled.events)


def notes_on_fallbacks(compiled: Run) -> list[str]:
    count, at_limit = eager_fallbacks(compiled), compiled.facts.get("recompile limit")
    calls = sum(event.kind == "call" for event in compiled.events)
    if count:
        reason = "; the compiler reached its recompile limit" if at_limit else ""
        share = "the only call" if calls == 1 else f"{count} of {calls} calls"
        return [f"{share} fell back to eager mode and ran no compiled code{reason}"]
    return (
        ["the compiler reached its recompile limit, so parts of some calls ran eagerly"] if at_limit else []
    )


def notes_on_inputs(analysis: RoundingAnalysis) -> list[str]:
    notes = []
    if names := listed(found.name for found in analysis.nondeterministic.values() if found.kind == "input"):
        notes.append(
            f"the script differs between two eager runs, in {names}; "
            "each call was given the tensors of the first eager run"
        )
    if names := listed(found.name for found in analysis.uninitialized.values()):
        notes.append(f"uninitialized memory in {names} was overwritten with the eager run's values")
    return notes
