"""Runs a script eagerly and compiled, and comes to a verdict."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable

from conform_check import referee
from conform_check.deviation import Deviation
from conform_check.records import Difference, Request, Run
from conform_check.referee import Referee
from conform_check.runner import Runner

KINDS = ("crash", "timeout", "legality", "shape", "dtype", "value", "mutation", "alias", "gradient")


@dataclasses.dataclass
class Judgement:
    request: Request
    eager: Run
    compiled: Run | None = None
    verdict: str = "error"
    differences: list[Difference] = dataclasses.field(default_factory=list)  # The weightiest first.
    shortfall: str = ""  # Why it is no pass, though nothing differs.
    notes: list[str] = dataclasses.field(default_factory=list)

    @property
    def passes(self) -> bool:
        return self.verdict == "agree" and not self.shortfall


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:3]) + (f" and {len(unique) - 3} more" if len(unique) > 3 else "")


def failure_of(run: Run) -> str:
    return f"{ending_of(run)}; {run.denied}" if run.denied else ending_of(run)


def ending_of(run: Run) -> str:
    if run.error is None:
        return f"it {'ran out of time' if run.timed_out else run.death.replace('killed', 'was killed')}"
    site = run.error.site
    text = f"{site.file}:{site.line}: {run.error.summary}" if site else run.error.summary
    said = (run.folder / "stderr").read_text(errors="replace").strip().splitlines()
    return (
        f"{text}, after saying: {said[-1]}" if said and run.error.summary.startswith("SystemExit") else text
    )


def ending_difference(eager: Run, compiled: Run) -> list[Difference]:
    """The compiled run ends badly where the eager one went on."""
    unfinished = bool(compiled.events) and not compiled.events[-1].finished
    event = len(compiled.events) - unfinished
    if not compiled.failed or (eager.failed and event >= sum(e.finished for e in eager.events)):
        return []
    kind = "timeout" if compiled.timed_out else "crash" if compiled.death else "legality"
    error = compiled.error if kind == "legality" else None
    end = f"raises {error.summary}" if error else "hangs" if compiled.timed_out else compiled.death
    return [Difference(event, kind, "", Deviation("structure", "goes on", end), "", "static", error)]


class Judge:
    def __init__(self, runner: Runner, progress: Callable[[str], None]) -> None:
        self.runner = runner
        self.progress = progress

    def judge(
        self,
        request: Request,
        eager: Run,
        seconds: float,
        variant: Request | None = None,
        quick: bool = False,
    ) -> Judgement:
        """`eager` is the recorded run of `request`. The compiled run is of `variant`, if there is one."""
        judgement = Judgement(request, eager)
        if "failure" in eager.facts or not any(event.finished for event in eager.events):
            judgement.shortfall = self.why_nothing(eager)
            return judgement
        draws = any(event.draws for event in eager.events)
        compiled = judgement.compiled = self.runner.run(
            dataclasses.replace(
                variant or request,
                mode="follow",
                log=eager.folder,
                compiled=True,
                same_random=draws,
                seconds=seconds,
            )
        )
        self.runner.discard(compiled)
        if "failure" in compiled.facts or compiled.death == "killed by SIGKILL":
            judgement.shortfall = (
                f"the compiled run could not be watched: {compiled.facts.get('failure', compiled.death)}"
            )
            return judgement

        suspects = [found for found in compiled.differences if found.kind != "input"]
        suspects += ending_difference(eager, compiled)
        inputs = [found for found in compiled.differences if found.kind == "input"]
        judging = Referee(self.runner, request, eager)
        if suspects and not quick:
            self.progress("telling rounding from wrong values")
        elif inputs and not quick:
            judging.take("again", inputs)
        wrong = judging.first_wrong(suspects, referee.QUICK if quick else referee.THOROUGH)
        while wrong and referee.is_numeric(wrong[0]) and self.follows_draws(eager, wrong[0].event):
            if (
                not request.no_dropout
                and not variant
                and not quick
                and (second := self.without_dropout(request, seconds))
            ):
                return second
            if judging.first_wrong(wrong, referee.RESEEDED):
                wrong = judging.first_wrong(wrong, ())
                break
            judging.take("reseeded", suspects)
            wrong = judging.first_wrong(suspects, referee.QUICK if quick else referee.THOROUGH)

        inputs = [found for found in inputs if not wrong or found.event <= wrong[0].event]
        judgement.notes = compiled.notes + self.notes(judging, suspects, inputs)
        if wrong:
            judgement.verdict = "diverge"
            judgement.differences = sorted(wrong, key=lambda found: KINDS.index(found.kind))
        else:
            self.conclude(judgement, compiled, judging)
        return judgement

    def why_nothing(self, eager: Run) -> str:
        if "failure" in eager.facts:
            return f"the eager run could not be watched: {eager.facts['failure']}"
        if eager.failed:
            return f"the script fails in eager mode: {failure_of(eager)}"
        return "the script compiles nothing: it calls nothing that torch.compile or to_static has made"

    def follows_draws(self, eager: Run, index: int) -> bool:
        """A backward pass uses the masks that its calls drew."""
        events = eager.events[: index + 1]
        return any(event.draws for event in (events if events[-1].kind != "call" else events[-1:]))

    def without_dropout(self, request: Request, seconds: float) -> Judgement | None:
        request = dataclasses.replace(request, no_dropout=True)
        eager = self.runner.run(request)
        if not eager.facts.get("dropouts"):
            self.runner.discard(eager)
            return None
        self.progress("comparing again without dropout")
        judgement = self.judge(request, eager, seconds)
        judgement.notes.append(
            "the compiler may draw other masks than eager mode, so dropout was switched off"
        )
        return judgement

    def notes(self, judging: Referee, suspects: list[Difference], inputs: list[Difference]) -> list[str]:
        notes = []
        unsteady = judging.unsteady.values()
        if names := listed(found.name for found in unsteady if found.kind == "input"):
            notes.append(
                f"the script differs between two eager runs, in {names}; "
                "each call was given the first run's tensors"
            )
        elif names := listed(found.name for found in inputs if found.deviation.is_tensor):
            notes.append(
                f"{names} differed before a call, as unwritten memory does; "
                "the call was given the eager run's values"
            )
        if names := listed(found.name or "whether it raises" for found in unsteady if found.kind != "input"):
            notes.append(f"the script differs between two eager runs, so this was not compared: {names}")
        if names := listed(found.name for found in suspects if referee.key_of(found) in judging.random):
            notes.append(
                "the compiler draws other random numbers, "
                f"so only the shape and dtype were compared of: {names}"
            )
        return notes

    def conclude(self, judgement: Judgement, compiled: Run, judging: Referee) -> None:
        """No difference stands. Says whether enough was compared for a pass."""
        eager = judgement.eager
        reached = min(sum(event.finished for event in compiled.events), judging.steady_events)
        left_out = {
            key[:2]
            for key in [*judging.unsteady, *judging.random]
            if key not in judging.unsteady or judging.unsteady[key].kind != "input"
        }
        left_out |= eager.facts["unread"]
        calls = [(index, event) for index, event in enumerate(eager.events) if event.kind == "call"]
        compared = {
            event.name
            for index, event in calls
            if index < reached
            and (not event.outputs or any((index, name) not in left_out for name in event.outputs))
        }
        with_graphs = {event.name for event in compiled.events if event.graphs > 0}
        last = eager.events[-1]
        judgement.verdict = "agree"
        if eager.failed:
            judgement.shortfall = f"the script fails in eager mode: {failure_of(eager)}"
            if (
                eager.error
                and last.error
                and last.error.summary == eager.error.summary
                and reached == len(eager.events)
            ):
                judgement.shortfall += "; the compiled call raises too"
            else:
                judgement.verdict = "error"
        elif not with_graphs and calls:
            judgement.verdict = "error"
            judgement.shortfall = (
                "the script compiles nothing: the compiler made no graph, and ran every call eagerly"
            )
        elif names := listed(event.name for _, event in calls if event.name not in compared):
            judgement.verdict = "undefined"
            judgement.shortfall = f"nothing that {names} returns or changes could be compared"
        elif "full" in eager.facts:
            judgement.shortfall = f"only {reached} calls fit on the disk: give the script fewer steps"
        elif reached < len(eager.events) or "parted" in compiled.facts:
            judgement.notes.append(
                f"the runs go different ways after {reached} calls and backward passes, which were compared"
            )
        if with_graphs and (
            names := listed(event.name for _, event in calls if event.name not in with_graphs)
        ):
            judgement.notes.append(f"the compiler made no new graph for {names}")
        if names := listed(name for _, name in sorted(eager.facts["unread"])):
            judgement.notes.append(f"the elements of {names} can't be read, and were not compared")
        if len(eager.facts.get("frameworks", ())) > 1:
            judgement.notes.append(
                "the script imports PyTorch and Paddle; only the first one's compiler was checked"
            )
