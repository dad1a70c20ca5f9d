"""Diagnoses a script that diverges: finds the stage, the source lines, the passes and a workaround."""

from __future__ import annotations

import ast
import dataclasses
import os
import time
from collections.abc import Callable
from typing import Any

from conform_check import workarounds
from conform_check.judge import Judge, Judgement
from conform_check.passes import Facts
from conform_check.program import origin_of, program_of, source_of, with_backend
from conform_check.reducer import Reducer
from conform_check.repro import ReproWriter, unchecked_repro
from conform_check.runner import Interrupted
from conform_check.snippets import SNIPPETS
from conform_check.summary import describe_for_sharing


class Diagnosis:
    """Sends each result to `report` once it is known, so an interrupted diagnosis keeps what it found."""

    def __init__(
        self,
        judge: Judge,
        whole: Judgement,
        target: dict[str, Any],
        options: dict[str, Any],
        report: Callable[..., None],
    ) -> None:
        self.judge = judge
        self.whole = whole
        self.target = target
        self.options = options
        self.report = report
        self.snippets = SNIPPETS[target["framework"]]
        self.reducer = Reducer(judge, whole, self.snippets)
        # Keep the original: the reducer replaces its own with one that allows the script's arguments once it
        # has dropped them.
        self.privacy = self.reducer.privacy
        own = options.get("backend", "")
        stages = target["stages"]
        # A user's own backend runs after Dynamo, but we can't know whether it uses any other stage.
        self.stages: list[str] = stages[: stages.index(own) + 1] if own in stages else [*stages[:1], own]

    def run(self, seconds: float) -> None:
        reducer, progress = self.reducer, self.judge.progress
        progress("looking for the stage to blame")
        self.blame_stage()
        known, stage = self.whole.eager.facts, self.stages[-1]
        if not known.get("accelerator"):
            self.judge.runner.warm_up(
                stage if stage in self.target["stages"] else None, known.get("libraries", [])
            )
        progress("merging the script and its modules into one file")
        facts = Facts()
        needed: list[Any] = []
        if self.adopt_script():
            try:
                progress("reducing")
                reducer.reduce(time.monotonic() + seconds)
            except Interrupted:
                self.report_reduced(reducer.facts())
                raise
            facts = reducer.facts()
            needed = self.report_reduced(facts)
            progress("writing the repro")
            self.report(repro=ReproWriter(reducer, self.target["framework"]).write())
        progress("looking for the passes to blame")
        switches = self.blame_passes()
        self.report(passes=[switch["name"] for switch in switches])
        progress("trying workarounds")
        advice = self.workaround(switches, needed, facts)
        self.report(workaround=advice, shareable={"workaround": self.privacy.without_folders(advice or "")})

    def report_note(self, note: str) -> None:
        self.report(note=note, shareable={"notes": [self.privacy.sentence(note)]})

    def rerun(self, judged: Judgement, **changes: Any) -> Judgement:
        """Repeats the compiled run with those changes to its request, up to the first event that differed."""
        event = judged.differences[0].event
        variant = dataclasses.replace(judged.request, last_event=event, **changes)
        return self.judge.judge(judged.request, judged.eager, self.reducer.long_timeout, variant, quick=True)

    def blame_stage(self) -> None:
        """Finds the earliest stage of the compiler that still shows the symptom."""
        while len(self.stages) > 1:
            options = {"backend": self.stages[-2]}
            if not self.reducer.matching_difference(self.rerun(self.whole, options=options)):
                break
            self.stages.pop()
            self.reducer.options = options
        stage = self.stages[-1]
        shown = stage if stage in self.target["stages"] else self.privacy.sentence(stage)
        self.report(stage=stage, shareable={"stage": shown})

    def adopt_script(self) -> bool:
        """Gives the reducer its starting point: the script with its modules merged in, or else the script
        alone."""
        request, modules = self.whole.request, self.whole.eager.facts.get("modules", {})

        def adopt(joined: dict[str, str]) -> bool:
            tree = program_of(request.script, joined)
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

    def report_reduced(self, facts: Facts) -> list[Any]:
        reducer = self.reducer
        needed = reducer.needed_statements(facts)
        # For a statement that spans several lines, point at the line where the remaining expression starts.
        parts = [
            node.value if isinstance(node, (ast.Assign, ast.Expr, ast.Return)) and node.value else node
            for node in needed
        ]
        origins = [origin_of(part) or origin_of(node) for part, node in zip(parts, needed)]
        lines = sorted({origin[:2] for origin in origins if origin})
        is_made_up = not reducer.outside_inputs()
        sources = {file: source_of(file).removesuffix("\n").split("\n") for file, _ in lines}
        listing = "".join(
            f"{os.path.basename(file)}:{line}  {self.privacy.source_line(sources[file][line - 1]).strip()}\n"
            for file, line in lines
        )
        self.report(
            lines=[{"file": workarounds.shown(file), "line": line} for file, line in lines],
            sources={workarounds.shown(file): text for file, text in sources.items()},
            minimal=reducer.is_minimal,
            repro=unchecked_repro(reducer),
            reduced=describe_for_sharing(reducer.best, self.privacy, is_made_up),
            case=facts.case,
            shareable={"has_case": is_made_up, "listing": listing},
        )
        return needed

    def blame_passes(self) -> list[dict[str, Any]]:
        best, options = self.reducer.best, self.reducer.options
        switches = [switch for switch in self.target["switches"] if switch["stage"] == self.stages[-1]]
        if best.differences[0].kind != "gradient":
            switches = [switch for switch in switches if not switch["needs_gradients"]]
        # If only eager mode raises, the compiler lacks a check, and switching a pass off can't add one.
        if best.differences[0].side == "eager" and best.differences[0].kind == "legality":
            return []
        blamed = [s for s in switches if self.rerun(best, options=options, switch=s, no_caches=True).passes]
        # Confirm that the bug still shows with every pass on. A race or a stale cache can make it vanish
        # whichever pass is off.
        return (
            blamed
            if blamed and self.reducer.matching_difference(self.rerun(best, options=options, no_caches=True))
            else []
        )

    def workaround(self, switches: list[dict[str, Any]], needed: list[Any], facts: Facts) -> str | None:
        """Returns the first workaround that works, trying the least intrusive first.

        The order is: a compiler option, a clone(), removing a pass, a graph break, and other arguments to the
        compile call.
        """
        usable = [switch for switch in switches if switch["statements"]]
        clones, breaks = workarounds.by_edit(self.reducer, needed, facts, self.snippets)
        raises = self.whole.differences[0].error is not None
        candidates = [
            *(workarounds.by_setting(switch, self.snippets) for switch in usable if not switch["stub"]),
            *clones,
            *(workarounds.by_setting(switch, self.snippets) for switch in usable if switch["stub"]),
            *(map(workarounds.without_fullgraph, breaks) if self.options.get("fullgraph") else breaks),
            *workarounds.by_options(self.options, self.stages[:-1], raises),
        ]
        return next((c.advice for c in candidates if workarounds.works(c, self.reducer, self.whole)), None)
