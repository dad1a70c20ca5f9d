"""Shrinks a script for as long as it keeps showing the same symptom."""

from __future__ import annotations

import ast
import dataclasses
import time
from typing import Any, NamedTuple

from conform_check.deviation import Aspect
from conform_check.judge import Judge, Judgement
from conform_check.outside_inputs import outside_inputs
from conform_check.passes import PASSES, Edit, Facts, values
from conform_check.placeholders import Placeholders
from conform_check.privacy import Privacy
from conform_check.program import FUNCTIONS, edited, origin_of, text_of
from conform_check.records import Difference, Event, Kind, Request, Run, Side, Site
from conform_check.snippets import Snippets
from conform_check.tracer import Trace


class Symptom(NamedTuple):
    """What a reduced script must still show."""

    kind: Kind
    aspect: Aspect
    side: Side
    gist: str  # Of the error, if there is one.


def symptom_of(difference: Difference) -> Symptom:
    """A wrong mutation counts as a wrong value, so that reduction can trace a wrong result back to the state
    behind it."""
    kind: Kind = "value" if difference.kind == "mutation" else difference.kind
    return Symptom(
        kind,
        difference.deviation.aspect,
        difference.side,
        difference.error.gist if difference.error else "",
    )


class Reducer:
    def __init__(self, judge: Judge, whole: Judgement, snippets: Snippets) -> None:
        assert whole.compiled is not None
        self.judge = judge
        self.runner = judge.runner
        self.symptom = symptom_of(whole.differences[0])
        self.whole = whole
        self.privacy = Privacy.of(whole.request, whole.eager)
        self.snippets = snippets
        self.options: dict[str, Any] = {}  # Compiler arguments that select the blamed stage.
        self.request = dataclasses.replace(
            whole.request,
            reduced=True,
            last_event=whole.differences[0].event,
            seconds=5 + 3 * whole.eager.seconds,
        )
        self.seconds = 60 + 3 * whole.compiled.seconds
        # With other settings, Inductor may first have to build new headers.
        self.long_timeout = 5 * self.seconds
        self.tree = ast.Module([], [])
        self.best = whole
        self.compiles = 0
        self.is_minimal = False

    @property
    def exported_call(self) -> Event | None:
        """The event at which the best script so far differs, if it calls an exported model."""
        index = self.best.differences[0].event
        return next((event for event in self.best.eager.events[index : index + 1] if event.exported), None)

    def request_for(self, tree: ast.AST, **changes: Any) -> Request:
        return dataclasses.replace(self.request, sources={self.request.script: text_of(tree)}, **changes)

    def matching_difference(self, judgement: Judgement) -> Difference | None:
        return next((found for found in judgement.differences if symptom_of(found) == self.symptom), None)

    def can_show_symptom(self, eager: Run) -> bool:
        """Whether the eager run leaves any chance of the symptom, so that compiling is worthwhile."""
        _, _, side, gist = self.symptom
        if side == "eager" and gist:
            return any(event.error and event.error.gist == gist for event in eager.events)
        return bool(eager.events) and not eager.failed

    def attempt(self, tree: ast.AST) -> Judgement | None:
        """Judges a candidate script.

        Returns None, without compiling, if its eager run rules out the symptom.
        """
        request = self.request_for(tree)
        eager = self.runner.run(request)
        judgement = None
        if self.can_show_symptom(eager):
            self.compiles += 1
            variant = dataclasses.replace(request, options=self.options)
            judgement = self.judge.judge(request, eager, self.seconds, variant, quick=True)
        if judgement is None or not self.matching_difference(judgement):
            self.runner.discard(eager)
        return judgement

    def adopt(self, tree: ast.Module) -> bool:
        """Makes the tree the best script so far if it shows the symptom, and returns whether it does."""
        judgement = self.attempt(tree)
        if judgement is None or not self.matching_difference(judgement):
            return False
        self.tree, self.best = tree, judgement
        return True

    def drop_arguments(self) -> None:
        """Drops the script's command-line arguments if it shows the symptom without them."""
        request, best = self.request, self.best
        if request.arguments:
            self.request = dataclasses.replace(request, arguments=[])
            try:
                self.adopt(self.tree)
            finally:
                if self.best is best:
                    self.request = request
            self.privacy = Privacy.of(self.request, self.whole.eager)

    def outside_inputs(self) -> list[str]:
        return outside_inputs(self.tree, self.request.arguments)

    def facts(self) -> Facts:
        event = self.best.differences[0].event
        request = dataclasses.replace(self.request, tree=self.tree, last_event=event, seconds=self.seconds)
        run = self.runner.run(request)
        self.runner.discard(run)
        trace: Trace = run.facts.get("trace", Trace())
        nodes = list(ast.walk(self.tree))
        executed, inside, since_call, tensors = (
            {nodes[n] for n in numbers}
            for numbers in (trace.executed, trace.inside, trace.since_call, trace.tensors)
        )
        maker = Placeholders(self.privacy, self.snippets, trace.forms.values())
        placeholders = {nodes[n]: maker.for_literal(value) for n, value in trace.literals.items()}
        placeholders |= {
            nodes[n]: maker.for_tensor(form, n not in trace.inside) for n, form in trace.forms.items()
        }
        given = maker.for_given({nodes[n]: v for n, v in trace.literals.items() if n not in trace.varying})
        return Facts(executed, inside, since_call, tensors, placeholders, given, trace.case)

    def reduce(self, deadline: float) -> None:
        # Edits that cost a compile and lost the symptom. They are not retried.
        losing_symptom: set[tuple[Any, ...]] = set()
        texts = {text_of(self.tree)}
        self.drop_arguments()
        facts, traced = self.facts(), self.best
        while not self.is_minimal:
            start = self.best
            for propose in PASSES:
                # While the script has arguments, placeholders that would reveal them are not allowed, so try
                # to drop them first.
                if propose is values:
                    self.drop_arguments()
                if traced is not self.best:
                    facts, traced = self.facts(), self.best
                tried = set(losing_symptom)
                while edit := next((e for e in propose(self.tree, facts) if e.key not in tried), None):
                    if time.monotonic() > deadline:
                        return
                    tried.add(edit.key)
                    if self.try_edit(edit, texts) is False:
                        losing_symptom.add(edit.key)
            self.is_minimal = self.best is start

    def try_edit(self, edit: Edit, texts: set[str]) -> bool | None:
        """Keeps the edit if the symptom stays, and returns whether it did.

        Returns None if no compile was needed to reject it.
        """
        with edited(edit.changes):
            text = text_of(self.tree)
            if text in texts:
                return None
            texts.add(text)
            try:
                compile(text, "", "exec")
            except SyntaxError:
                return None
            judgement = self.attempt(self.tree)
        if judgement is None or not self.matching_difference(judgement):
            return None if judgement is None else False
        for change in edit.changes:
            setattr(*change)
        self.runner.discard(self.best.eager)
        self.best = judgement
        self.judge.progress(f"reducing: {len(text.split(chr(10))) - 1} lines after {self.compiles} compiles")
        return True

    def statement_at(self, site: Site | None) -> Any:
        """Returns the statement at that line of the best script so far."""
        pairs = zip(
            (node for node in ast.walk(ast.parse(text_of(self.tree))) if isinstance(node, ast.stmt)),
            (node for node in ast.walk(self.tree) if isinstance(node, ast.stmt)),
        )
        return next((node for twin, node in pairs if site and twin.lineno == site.line), None)

    def needed_statements(self, facts: Facts) -> list[Any]:
        """Returns the statements to show the user: the compiled ones, and any between the call and a later
        difference."""
        index, events = self.best.differences[0].event, self.best.eager.events
        is_later = index >= len(events) or events[index].kind != "call"
        # A statement that survived reduction but never ran eagerly must be one that only the compiler runs.
        bodies = {n for f in ast.walk(self.tree) if isinstance(f, FUNCTIONS) for n in ast.walk(f)}
        needed = facts.inside | (bodies - facts.executed) | (facts.since_call if is_later else set())
        found = []
        for node in ast.walk(self.tree):
            is_idle = isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Pass, ast.Global, ast.Nonlocal)) or (
                isinstance(node, ast.Return) and isinstance(node.value, (ast.Name, ast.Constant, type(None)))
            )
            if isinstance(node, ast.stmt) and node in needed and not is_idle and origin_of(node):
                found.append(node)
        call = self.statement_at(events[min(index, len(events) - 1)].site)
        return found or ([call] if call else [])
