"""Runs the experiments from which conform-diff decides what is to blame, and which workaround to offer.

The other side is ../script_diagnosis.cpp.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from typing import Any, Literal

from conform_worker.locating.traces import Source
from conform_worker.processes import send

from conform_check import workarounds
from conform_check.control import STOP, read_line
from conform_check.judge import Judgement
from conform_check.passes import Facts
from conform_check.reducer import Reducer
from conform_check.runner import Interrupted

Changes = dict[str, Any]  # New values for fields of a Request.
Outcome = Literal["shows", "cured", "compiles nothing", "inconclusive"]


def ran_without_graphs(trial: Judgement) -> bool:
    """Whether the compiled run did all that the eager run did, although the compiler made no graph."""
    compiled = trial.compiled
    if compiled is None or compiled.failed or trial.eager.failed or trial.differences:
        return False
    finished = [event for event in compiled.events if event.finished and not event.graphs]
    return len(finished) == len(compiled.events) == len(trial.eager.events)


class Experiments:
    def __init__(self, reducer: Reducer) -> None:
        self.reducer = reducer
        self.facts: Facts | None = None  # Those of the reduced script, if there is one.
        self.place = Source()  # Where the bug arises, as far as that is known.
        self.edits: list[workarounds.Edit] = []

    def decide(self, about: str) -> Any:
        """Asks conform-diff for a decision, and serves its requests until that comes."""
        control, best = self.reducer.runner.control, self.reducer.best
        events = best.eager.events[: best.differences[0].event + 1]
        send(
            control, {"decide": {"about": about, "has_gradients": any(e.kind == "backward" for e in events)}}
        )
        handlers: dict[str, Callable[..., Any]] = {
            "run_smallest": self.run_smallest,
            "propose_edits": self.propose_edits,
            "is_ruled_out": self.is_ruled_out,
            "run_whole": self.run_whole,
        }
        while (line := read_line(control)) != STOP:
            [(name, value)] = json.loads(line).items()
            if name == "decided":
                return value
            send(control, {"answer": handlers[name](**value)})
        raise Interrupted

    def judge(self, judged: Judgement, changes: Changes, quick: bool) -> Judgement:
        """Repeats the compiled run with those changes, and compares it with the unchanged eager run."""
        variant = dataclasses.replace(judged.request, **changes)
        return self.reducer.judge.judge(
            judged.request, judged.eager, self.reducer.long_timeout, variant, quick
        )

    def run_smallest(self, changes: Changes) -> Outcome:
        """Runs the smallest script that shows the bug, up to the first event that differed."""
        best = self.reducer.best
        trial = self.judge(best, changes | {"last_event": best.differences[0].event}, quick=True)
        if self.reducer.matching_difference(trial):
            return "shows"
        return "cured" if trial.passes else "inconclusive"

    def propose_edits(self) -> list[dict[str, str]]:
        exported = self.reducer.exported_call
        self.edits = [
            *(workarounds.clones_and_breaks(self.reducer, self.facts) if self.facts else ()),
            *(
                workarounds.export_settings(exported)
                if exported
                else workarounds.leaving_uncompiled(self.reducer, self.place)
            ),
        ]
        return [
            {"kind": e.kind, "advice": e.advice, "shareable_advice": e.shareable_advice} for e in self.edits
        ]

    def is_ruled_out(self, changes: Changes, edit: int | None) -> bool:
        """Tries a workaround on the reduced script, if there is one and the workaround applies to it.

        It is enough not to diverge, since the change may leave nothing to compile.
        """
        reducer = self.reducer
        edited = {} if edit is None else self.edits[edit].in_reduced
        if reducer.best is reducer.whole or edited is None:
            return False
        return self.judge(reducer.best, changes | edited, quick=True).verdict == "diverge"

    def run_whole(self, changes: Changes, edit: int | None) -> Outcome:
        """Tries a workaround on the user's whole script."""
        whole = self.reducer.whole
        trial = self.judge(whole, changes | ({} if edit is None else self.edits[edit].in_whole), quick=False)
        if trial.verdict == "diverge":
            return "shows"
        # A script that fails in eager mode has to fail compiled as well.
        if trial.verdict == "agree" and (whole.eager.failed or not trial.shortfall):
            return "cured"
        return "compiles nothing" if ran_without_graphs(trial) else "inconclusive"
