"""Runs a compiled function many times, for a race or for random draws."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from conform_worker import draws
from conform_worker.adapter import Adapter
from conform_worker.observe import values_of

RUNS = 40

Answer = dict[str, Any]


def elements_that_differ(answer: Answer, eager: Answer) -> int:
    return sum(
        ours != theirs
        for part in ("inputs", "outputs", "gradients")
        for tensor, other in zip(answer.get(part, []), eager.get(part, []))
        for ours, theirs in zip(tensor["bits"], other["bits"])
    )


def worst_of_many(first: Answer, eager: Answer, run_again: Callable[[], Answer]) -> Answer:
    answers = [first, *(run_again() for _ in range(RUNS - 1))]
    counts = [elements_that_differ(answer, eager) for answer in answers]
    return answers[counts.index(max(counts))] | {"varies": min(counts) == 0 < max(counts)}


def arrays_of(answer: Answer) -> dict[tuple[str, int], Any]:
    return {
        (part, tensor.get("input", i)): values_of(tensor).reshape(tensor["shape"])
        for part in ("inputs", "outputs", "gradients")
        for i, tensor in enumerate(answer.get(part, []))
    }


def compare_draws(adapter: Adapter, *sides: Callable[[], Answer]) -> Answer:
    """Takes functions that make an eager and a compiled run. See Execution::wrong_draws and undrawn."""
    samples = []
    for run in sides:
        adapter.seed()
        samples.append([arrays_of(run()) for _ in range(draws.RUNS)])
    eager, compiled = samples
    if eager[0].keys() != compiled[0].keys():
        return {}
    faults = draws.wrong_draws(eager, compiled, [name for name in eager[0] if name[0] == "gradients"])
    return {
        "wrong_draws": [{"tensor": name, "fault": fault} for name, fault in faults.items()],
        "undrawn": [name for name in eager[0] if not any(draws.varies(runs, name) for runs in samples)],
    }
