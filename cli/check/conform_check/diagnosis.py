"""Diagnoses a script that diverges: finds the stage, the source lines, the passes and a workaround."""

from __future__ import annotations

import ast
import copy
import os
import time
from collections.abc import Callable
from typing import Any

from conform_worker.locating.traces import Source

from conform_check import notebook, workarounds
from conform_check.call_reducer import reduce_call
from conform_check.experiments import Experiments
from conform_check.judge import Judge, Judgement
from conform_check.origin import describe_origin, find_origin
from conform_check.program import origin_of, program_of, source_of, with_backend
from conform_check.reducer import Reducer
from conform_check.repro import ReproWriter, unchecked_repro
from conform_check.runner import Interrupted
from conform_check.snippets import Snippets
from conform_check.summary import describe_for_sharing


def lines_of(file: str) -> list[str]:
    return source_of(file).removesuffix("\n").split("\n")


def text_around(place: dict[str, Any]) -> tuple[str, list[str]]:
    """Returns the name and the lines of the file, or of the notebook's cell, that holds the place."""
    file = place["file"]
    if "cell" in place:
        return f"{workarounds.shown(file)}, cell {place['cell']}", notebook.lines_of_cell(file, place["cell"])
    return workarounds.shown(file), lines_of(file)


class Diagnosis:
    """Sends each result to `report` once it is known, so an interrupted diagnosis keeps what it found."""

    def __init__(
        self, judge: Judge, whole: Judgement, snippets: Snippets, report: Callable[..., None]
    ) -> None:
        self.judge = judge
        self.whole = whole
        self.report = report
        self.reducer = Reducer(judge, whole, snippets)
        self.experiments = Experiments(self.reducer)
        # Keep the original: the reducer replaces its own with one that allows the script's arguments once it
        # has dropped them.
        self.privacy = self.reducer.privacy

    @property
    def is_reduced(self) -> bool:
        return self.reducer.best is not self.whole

    def run(self, seconds: float) -> None:
        try:
            self.locate_and_reduce_call(seconds)
            self.blame_stage()
            if not self.is_reduced:
                self.reduce_source(seconds)
        except Interrupted:
            if self.is_reduced:
                self.report_reduced()
            raise
        if self.is_reduced:
            self.report_reduced()
            self.judge.progress("writing the repro")
            self.report(repro=ReproWriter(self.reducer).write())
        self.judge.progress("looking for the passes to blame")
        self.experiments.decide("passes")
        self.judge.progress("trying workarounds")
        self.experiments.decide("workaround")

    def report_note(self, note: str) -> None:
        self.report(note=note, shareable={"notes": [self.privacy.sentence(note)]})

    def locate_and_reduce_call(self, seconds: float) -> None:
        self.judge.progress("looking for the origin")
        located = find_origin(self.judge, self.whole, self.reducer.snippets.framework)
        if located is None:
            return
        if located.location:
            self.experiments.place = located.location.source
            self.report(**describe_origin(located.location, self.privacy))
        if located.graph is None:
            return
        self.judge.progress("reducing the compiled call")
        if not self.whole.eager.facts.get("accelerator"):
            self.judge.runner.warm_up(located.graph.stage, [])
        reduce_call(self.reducer, located, time.monotonic() + seconds)

    def blame_stage(self) -> None:
        """Makes the later runs stop at the earliest stage of the compiler that still shows the symptom."""
        reducer = self.reducer
        self.judge.progress("looking for the stage to blame")
        blamed = self.experiments.decide("stage")
        reducer.options = blamed["options"]
        if blamed["is_users"]:
            self.report(shareable={"stage": self.privacy.sentence(blamed["stage"])})
        if not self.is_reduced:
            self.judge.runner.import_libraries(self.whole.eager)
        if not (self.whole.eager.facts.get("accelerator") or blamed["is_users"] or reducer.exported_call):
            self.judge.runner.warm_up(blamed["stage"], [])
        if self.is_reduced and reducer.options:
            reducer.adopt(with_backend(copy.deepcopy(reducer.tree), reducer.options["backend"]))

    def reduce_source(self, seconds: float) -> None:
        self.judge.progress("merging the script and its modules into one file")
        if self.adopt_script():
            self.judge.progress("reducing")
            self.reducer.reduce(time.monotonic() + seconds)

    def adopt_script(self) -> bool:
        """Gives the reducer its starting point: the script with its modules merged in, or else the script
        alone."""
        request, modules = self.whole.request, self.whole.eager.facts.get("modules", {})

        def adopt(joined: dict[str, str]) -> bool:
            tree = program_of(request.script, self.whole.eager.facts.get("package") or "", joined)
            return self.reducer.adopt(with_backend(tree, self.reducer.options.get("backend")))

        if adopt(modules):
            return True
        if modules and adopt({}):
            self.report_note(
                "the script's modules could not be merged into one file, so only the script was reduced"
            )
            return True
        self.report_note(
            "a copy of the script did not reproduce the difference, so the script was not reduced"
        )
        return False

    def report_reduced(self) -> None:
        reducer = self.reducer
        facts = self.experiments.facts = reducer.facts()
        needed = reducer.needed_statements(facts)
        # For a statement that spans several lines, point at the line where the remaining expression starts.
        parts = [
            node.value if isinstance(node, (ast.Assign, ast.Expr, ast.Return)) and node.value else node
            for node in needed
        ]
        origins = [origin_of(part) or origin_of(node) for part, node in zip(parts, needed)]
        lines = sorted({origin[:2] for origin in origins if origin})
        is_made_up = not reducer.outside_inputs()
        if lines and not self.experiments.place.line:
            self.experiments.place = Source(*lines[0], self.experiments.place.module)
        listing = "".join(
            notebook.place_of(file, line, os.path.basename(file))
            + f"  {self.privacy.source_line(lines_of(file)[line - 1]).strip()}\n"
            for file, line in lines
        )
        places: list[dict[str, Any]] = [
            {"file": file, **notebook.json_of_place(file, line)} for file, line in lines
        ]
        self.report(
            lines=[place | {"file": workarounds.shown(place["file"])} for place in places],
            sources=dict(map(text_around, places)),
            minimal=reducer.is_minimal,
            repro=unchecked_repro(reducer),
            reduced=describe_for_sharing(reducer.best, self.privacy, is_made_up),
            case=facts.case,
            shareable={"has_case": is_made_up, "listing": listing},
        )
