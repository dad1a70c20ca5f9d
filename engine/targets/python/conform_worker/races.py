"""Runs a compiled function many times, for a bug that shows only in some runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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
