"""Runs a script compiled, compares it with the eager run, and decides the verdict."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Literal

from conform_worker.devices import OUT_OF_MEMORY

from conform_check import completeness, rounding_analysis
from conform_check.deviation import Deviation
from conform_check.notebook import place_of
from conform_check.randomness import explain_random_differences
from conform_check.records import Difference, Error, Kind, Request, Run, count_of_events, listed
from conform_check.rounding_analysis import RoundingAnalysis
from conform_check.runner import Runner

# If 16-bit rounding could hide a larger error than this, the script is compared in float32 too.
FLOAT32_RETRY_ERROR = 0.01

# Shown for the eager run at a point where the compiled run ended badly.
CONTINUES = "continues"


@dataclasses.dataclass
class Judgement:
    request: Request
    eager: Run
    compiled: Run | None = None
    verdict: Literal["agree", "diverge", "undefined", "error"] = "error"
    differences: list[Difference] = dataclasses.field(default_factory=list)  # The most severe first.
    shortfall: str = ""  # Why the comparison is incomplete, if it is.
    # The values and calls that were not compared.
    skipped: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    unseen_error: float | None = None  # The largest relative error that rounding could have hidden.
    unseen_in: str = ""  # The tensor in which it could have hidden.
    drew_different_numbers: bool = False

    @property
    def passes(self) -> bool:
        """Whether the runs agree to their end. Single values may still have been skipped."""
        return self.verdict == "agree" and not self.shortfall


def percent(fraction: float) -> str:
    return f"{float(f'{100 * fraction:.2g}'):.12f}".rstrip("0").rstrip(".") + "%"


def note_on_rounding(judgement: Judgement) -> str:
    if not judgement.unseen_error:
        return "no difference was attributed to rounding, so rounding could not have hidden an error"
    return (
        f"rounding could have hidden an error of up to {percent(judgement.unseen_error)} of a tensor's norm, "
        f"in {judgement.unseen_in}"
    )


def failure_of(run: Run) -> str:
    return f"{ending_of(run)}; {run.denied}" if run.denied else ending_of(run)


def ending_of(run: Run) -> str:
    if run.error is None:
        return f"it {'ran out of time' if run.timed_out else run.death.replace('killed', 'was killed')}"
    site = run.error.site
    text = f"{place_of(*site)}: {run.error.summary}" if site else run.error.summary
    said = (run.folder / "stderr").read_text(errors="replace").strip().splitlines()
    return (
        f"{text}, after printing: {said[-1]}" if said and run.error.summary.startswith("SystemExit") else text
    )


def ending_difference(eager: Run, compiled: Run) -> list[Difference]:
    """Returns a difference if the compiled run crashed, hung or raised at a point where the eager run
    continued."""
    unfinished = {i: e.actor for i, e in enumerate(compiled.events) if not e.finished and e.kind != "missed"}
    crashed = [index for index, actor in unfinished.items() if actor.process in compiled.crashed]
    event = next(iter(crashed or unfinished), len(compiled.events))
    # Without a sign of a crash, a child may have been killed by its launcher or for lack of memory.
    if not (compiled.crashed or compiled.timed_out) and any(
        not a.in_first_process for a in unfinished.values()
    ):
        return []
    exited = bool(unfinished) and not compiled.failed and "stopped" not in compiled.facts
    if not (compiled.failed or exited) or (
        (eager.failed or "stopped" not in eager.facts) and event >= sum(e.finished for e in eager.events)
    ):
        return []
    death = "exited during the call" if exited else compiled.death
    kind: Kind = "timeout" if compiled.timed_out else "crash" if death else "legality"
    error = compiled.error if kind == "legality" else None
    end = f"raises {error.summary}" if error else "hangs" if compiled.timed_out else death
    return [Difference(event, kind, "", Deviation("structure", CONTINUES, end), "", "static", error)]


def is_out_of_memory(error: Error | None) -> bool:
    return bool(error and OUT_OF_MEMORY.search(error.text))


def why_eager_run_failed(eager: Run) -> str:
    in_export = eager.error and eager.error.summary == eager.facts.get("error of an export")
    where = "in an export or an exported model" if in_export else "in eager mode"
    return f"the script fails {where}: {failure_of(eager)}"


def why_nothing_compared(eager: Run) -> str:
    if "failure" in eager.facts:
        return f"the eager run could not be recorded: {eager.facts['failure']}"
    if eager.failed:
        return why_eager_run_failed(eager)
    if skipped := completeness.reported_by(eager):
        return f"nothing was compared, since check does not compare {listed(skipped)}"
    return (
        "the script compiles nothing: it never calls a function compiled by torch.compile or to_static, and "
        "exports no model"
    )


class Judge:
    def __init__(self, runner: Runner, progress: Callable[[str], None], kinds: list[Kind]) -> None:
        """`kinds` are the kinds of difference, from the most severe to the least."""
        self.kinds = kinds
        self.runner = runner
        self.progress = progress

    def verdict(self, request: Request, eager: Run, seconds: float) -> Judgement:
        """Returns the judgement that the user sees, which lists everything that was not compared.

        If dropout or 16-bit rounding could hide an error, the comparison is repeated without it.
        """
        judgement = self.judge(request, eager, seconds)
        if judgement.verdict in ("agree", "undefined") and judgement.drew_different_numbers:
            judgement = self.without_dropout(judgement, seconds)
        if judgement.verdict != "agree":
            return judgement
        judgement.notes.append(note_on_rounding(judgement))
        # An exported model keeps the dtypes that it was exported with.
        can_widen = any(event.kind == "call" and not event.exported for event in eager.events)
        if eager.facts.get("16-bit") and can_widen and (judgement.unseen_error or 0) > FLOAT32_RETRY_ERROR:
            judgement = self.in_float32(judgement, seconds)
        if judgement.verdict == "agree" and judgement.skipped:
            skipped = "not compared: " + "; ".join(dict.fromkeys(judgement.skipped))
            judgement.shortfall = "; ".join(filter(None, [judgement.shortfall, skipped]))
        return judgement

    def without_dropout(self, first: Judgement, seconds: float) -> Judgement:
        request = dataclasses.replace(first.request, no_dropout=True)
        self.runner.forget_libraries()
        eager = self.runner.run(request)
        if not eager.facts.get("dropouts"):
            self.runner.discard(eager)
            return first
        self.progress("comparing again without dropout")
        second = self.judge(request, eager, seconds)
        second.notes.append(
            "dropout was switched off, since the compiler draws different masks from eager mode"
        )
        second.skipped.append("dropout itself, for which the compiler draws different masks")
        return second

    def in_float32(self, first: Judgement, seconds: float) -> Judgement:
        """Repeats the comparison in float32, where far smaller errors are visible.

        Most bugs don't depend on the dtype.
        """
        self.progress("comparing again in float32")
        request = dataclasses.replace(first.request, float32=True)
        self.runner.forget_libraries()
        second = self.judge(request, self.runner.run(request), seconds)
        if second.differences and rounding_analysis.is_numeric(second.differences[0]):
            second.notes.append(
                "this was seen in float32, with autocast off; the rounding of 16-bit floats hides it"
            )
            return second
        if second.passes and set(second.skipped) <= set(first.skipped):
            first.notes[-1] += f"; when the script was repeated in float32, {note_on_rounding(second)}"
        else:
            first.notes[-1] += (
                "; the script could not be repeated in float32, which could detect a smaller error"
            )
        return first

    def judge(
        self,
        request: Request,
        eager: Run,
        seconds: float,
        variant: Request | None = None,
        quick: bool = False,
    ) -> Judgement:
        """Runs the script compiled, and compares it with `eager`, the recorded run of `request`.

        `variant`, if given, replaces the request for the compiled run. With `quick`, fewer eager runs are
        spent on measuring rounding.
        """
        judgement = Judgement(request, eager)
        if "failure" in eager.facts or not any(e.finished and e.kind != "export" for e in eager.events):
            judgement.shortfall = why_nothing_compared(eager)
            return judgement
        variant = self.compiled_request(variant or request, eager, seconds)
        compiled = judgement.compiled = self.runner.run(variant)
        judgement.skipped = completeness.reported_by(eager, compiled)
        if compiled.failed:
            compiled.facts["ending"] = failure_of(compiled)
        self.runner.discard(compiled)
        if "failure" in compiled.facts or compiled.death == "killed by SIGKILL":
            judgement.shortfall = (
                f"the compiled run could not be compared: {compiled.facts.get('failure', compiled.death)}"
            )
            return judgement

        analysis = RoundingAnalysis(self.runner, request, eager)
        suspects = [found for found in compiled.differences if found.kind != "input"]
        suspects += ending_difference(eager, compiled)
        errors = (compiled.error, *(found.error for found in suspects))
        no_memory = next(filter(is_out_of_memory, errors), None)
        wrong = self.first_wrong(analysis, [f for f in suspects if not is_out_of_memory(f.error)], quick)
        judgement.notes = [*eager.notes, *compiled.notes]
        if wrong:
            judgement.verdict = "diverge"
            judgement.differences = sorted(wrong, key=lambda found: self.kinds.index(found.kind))
        elif no_memory:
            judgement.shortfall = f"one of the runs ran out of memory: {no_memory.summary}"
        else:
            if not quick:
                self.report_differing_inputs(judgement, analysis, compiled)
            events = len(eager.events) if variant.last_event is None else variant.last_event + 1
            self.conclude(judgement, compiled, analysis, min(events, len(eager.events)))
        judgement.notes += completeness.notes_on_inputs(analysis)
        return judgement

    def compiled_request(self, request: Request, eager: Run, seconds: float) -> Request:
        draws = any(event.draws for event in eager.events)
        return dataclasses.replace(
            request, log=eager.folder, compiled=True, same_random=draws, seconds=seconds
        )

    def first_wrong(
        self, analysis: RoundingAnalysis, suspects: list[Difference], quick: bool
    ) -> list[Difference]:
        """Returns the differences of the first event that neither rounding nor randomness explains."""
        if not analysis.unexplained(suspects):
            return []
        if not quick:
            self.progress("checking whether rounding explains the differences")
        plan = rounding_analysis.QUICK if quick else rounding_analysis.THOROUGH
        if any(event.draws for event in analysis.eager.events):
            if not analysis.first_wrong(suspects, rounding_analysis.QUICK):
                return []
            if any(map(rounding_analysis.is_numeric, analysis.unexplained(suspects))):
                explain_random_differences(analysis, suspects)
        return analysis.first_wrong(suspects, plan)

    def report_differing_inputs(
        self, judgement: Judgement, analysis: RoundingAnalysis, compiled: Run
    ) -> None:
        """Reports tensors that differ before a call, which compiled code may have changed unnoticed."""
        inputs = [
            found for found in compiled.differences if found.kind == "input" and found.deviation.is_tensor
        ]
        if names := listed(
            found.name for found in analysis.first_wrong(inputs, rounding_analysis.FOR_INPUTS)
        ):
            judgement.skipped.append(f"the code that changed {names} between calls, in the compiled run only")

    def conclude(self, judgement: Judgement, compiled: Run, analysis: RoundingAnalysis, events: int) -> None:
        """Sets the verdict when no real difference was found.

        The compiled run should have finished `events` events.
        """
        eager = judgement.eager
        reached = min(compiled.reached, analysis.deterministic_events)
        last = eager.events[-1]
        judgement.verdict = "agree"
        if eager.failed:
            judgement.shortfall = why_eager_run_failed(eager)
            if eager.error and last.error and last.error.summary == eager.error.summary and reached == events:
                judgement.shortfall += "; the compiled call raises too"
            else:
                judgement.verdict = "error"
        elif not any(event.graphs for event in compiled.events) and compiled.events and last.kind != "probe":
            judgement.verdict = "error"
            judgement.shortfall = (
                "the script compiles nothing: the compiler made no graph, and ran every call eagerly"
            )
        elif names := completeness.functions_not_compared(analysis, reached):
            judgement.verdict = "undefined"
            reasons = "; ".join(completeness.skipped_values(analysis))
            judgement.shortfall = f"nothing that {names} returns or changes could be compared: {reasons}"
        elif "disk full" in eager.facts:
            calls = "1 call" if reached == 1 else f"{reached} calls"
            judgement.shortfall = (
                f"there was disk space to record only {calls}; run the script with fewer steps"
            )
        elif reached < min(events, analysis.deterministic_events) and "ending" in compiled.facts:
            judgement.shortfall = (
                f"the compiled run ended after {count_of_events(reached)}, so the rest was not compared: "
                f"{compiled.facts['ending']}"
            )
        elif reached < events or "control flow diverged" in compiled.facts:
            judgement.shortfall = (
                f"the eager and compiled runs take different paths after {count_of_events(reached)}, "
                "so the rest was not compared; the script may depend on the clock or a system seed"
            )
        judgement.skipped += completeness.skipped_values(analysis)
        if names := completeness.functions_without_graphs(compiled):
            judgement.skipped.append(f"{names}, for which the compiler made no graph")
        judgement.notes += completeness.notes_on_fallbacks(compiled)
        judgement.drew_different_numbers = bool(analysis.random)
        judgement.unseen_error, judgement.unseen_in = analysis.unseen_error()
