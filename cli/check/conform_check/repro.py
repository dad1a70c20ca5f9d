"""Turns a reduced script into a standalone repro, with the exit statuses that the repro of a case has."""

from __future__ import annotations

import ast
import copy
import dataclasses
import math
import textwrap

from conform_check.exported.repro import comparing_itself
from conform_check.passes import KEPT_KEYWORDS
from conform_check.program import IMPORTS, expression, is_future, names_used, slots, statement, text_of
from conform_check.records import Difference, Event
from conform_check.reducer import Reducer, symptom_of
from conform_check.snippets import Snippets

UNCHECKED = '"""Run `conform-diff check` on this script to see the bug."""\n\n'
ACCEPTED = """
def raises():
    try:
        run()
    except Exception as error:
        print(repr(error))
        return True
    return False


{eagerly}
compiled = raises()
"""
COMPARED = """
{eagerly}
compiled = run()
"""


def needs_comment(reducer: Reducer) -> str:
    needs = " and ".join(reducer.outside_inputs())
    return (
        f"# This script may need the original script's {needs}, which this file does not include.\n"
        if needs
        else ""
    )


def unchecked_repro(reducer: Reducer) -> str:
    return needs_comment(reducer) + UNCHECKED + text_of(reducer.tree)


def in_function(tree: ast.Module, first: list[str], last: list[str], imports: str) -> str:
    tree = copy.deepcopy(tree)
    for slot in list(slots(tree)):
        if isinstance(slot.node, ast.Global):
            setattr(*slot.replace_with(ast.Nonlocal(slot.node.names)))
    heads = [ast.unparse(n) for n in tree.body if isinstance(n, IMPORTS) and not is_future(n)]
    heads += imports.splitlines()
    body = [
        *map(statement, first),
        *(n for n in tree.body if not isinstance(n, IMPORTS)),
        *map(statement, last),
    ]
    lines = textwrap.indent(text_of(ast.Module(body, [])).lstrip("\n"), "    ")
    return "\n".join(dict.fromkeys(heads)) + f"\n\n\ndef run():\n{lines}\n"


def last_statement(block: ast.Module | ast.With) -> ast.stmt:
    last = block.body[-1]
    return last_statement(last) if isinstance(last, ast.With) else last


def observation(found: Difference, snippets: Snippets) -> tuple[str, str]:
    """Returns the expression that the repro records in each run, and the assertion that compares the two."""
    equal = 'assert compiled == eager, f"{compiled} when compiled, and {eager} in eager mode"'
    if found.kind == "alias":
        return snippets.shares.format(found.name, found.other), equal
    if found.deviation.aspect in ("shape", "dtype"):
        return f"{found.name}.{found.deviation.aspect}", equal
    if not found.deviation.is_tensor:
        return (found.name if found.deviation.aspect == "values" else f"repr({found.name})"), equal
    return snippets.copy.format(found.name), snippets.assert_close.format(
        "compiled", "eager", 0, found.deviation.tolerance
    )


class ReproWriter:
    def __init__(self, reducer: Reducer) -> None:
        self.reducer = reducer
        self.snippets = reducer.snippets
        eager = reducer.best.eager
        self.seeds = [self.snippets.seed] if eager.facts.get("draws") else []
        self.imports = f"import {self.snippets.framework}"
        for module, names in (("random", {"random"}), ("numpy.random", {"np", "numpy"})):
            if self.seeds and names & names_used(reducer.tree):
                self.seeds.append(f"{module}.seed(0)")
                self.imports += f"\nimport {module}"
        if any(event.draws for event in eager.events):
            self.imports += f"\n{self.snippets.same_random}"

    def write(self) -> str:
        """Returns the repro.

        If it does not fail when tried, returns the reduced script for use with `check` instead.
        """
        reducer = self.reducer
        kind, _, side, _ = reducer.symptom
        # The bug showed only after check had widened 16-bit floats to float32, which a standalone script
        # doesn't do.
        if reducer.request.float32 and reducer.best.eager.facts.get("16-bit"):
            return unchecked_repro(reducer)
        fails_when_compiled = kind in ("crash", "timeout", "legality") and side == "static"
        if event := reducer.exported_call:
            text = self.for_exported_model(event, fails_when_compiled)
        elif fails_when_compiled:
            text = self.failing_when_compiled(reducer.tree)
        else:
            body = (
                self.accepting()
                if kind == "legality"
                else self.comparing(names_arguments=False) or self.comparing(names_arguments=True)
            )
            text = self.head("differs from eager") + body
            text = text if body and self.fails(text, "SystemExit They differ") else ""
        return needs_comment(reducer) + text if text else unchecked_repro(reducer)

    def head(self, symptom: str, modules: tuple[str, ...] = (), status_on_error: str = "125") -> str:
        imports = [ast.unparse(node) for node in self.reducer.tree.body if is_future(node)]
        imports += [f"import {module}" for module in (*modules, "sys")]
        return self.snippets.head.format(
            compiler=self.snippets.compiler,
            symptom=symptom,
            modules="\n".join(imports),
            status_on_error=status_on_error,
        )

    def comparison(self, assertion: str) -> str:
        return self.snippets.comparison.format(f"    {assertion}\n")

    def for_exported_model(self, event: Event, fails_when_compiled: bool) -> str:
        snippets = self.snippets = self.snippets._replace(compiler=event.options["exporter"])
        # The error may be smaller on the repro's made-up data.
        tolerance = self.reducer.best.differences[0].deviation.tolerance / 10
        assertion = snippets.assert_close.format(
            *map(snippets.copy.format, ("actual", "expected")), 0, tolerance
        )
        comparison = self.comparison(f"for actual, expected in zip(compiled, eager):\n        {assertion}")
        tree = comparing_itself(self.reducer, event, "" if fails_when_compiled else comparison)
        if tree is None or fails_when_compiled:
            return self.failing_when_compiled(tree) if tree else ""
        tree.body = [node for node in tree.body if not is_future(node)]
        text = self.head("differs from eager") + text_of(tree)
        return text if self.fails(text, "SystemExit They differ") else ""

    def failing_when_compiled(self, tree: ast.Module) -> str:
        """Returns the repro of a script that raises, crashes or hangs, or "" if it doesn't do so alone."""
        reducer = self.reducer
        if not self.fails(text_of(tree), reducer.symptom.gist):
            return ""
        body = text_of(ast.Module([node for node in tree.body if not is_future(node)], []))
        found = reducer.matching_difference(reducer.best)
        if found and found.error:
            # The compiler may wrap the error in one of its own, which then quotes the name.
            name = found.error.summary.partition(":")[0]
            return self.head(f"raises {name}", (), f'1 if "{name}" in repr(error) else 125') + body
        if reducer.symptom.kind == "crash":
            return self.head("crashes", ("os",)) + self.snippets.fork_and_wait + body
        alarm = f"signal.alarm({math.ceil(reducer.long_timeout)})\n"
        return self.head("hangs", ("os", "signal")) + self.snippets.fork_and_wait + alarm + body

    def accepting(self) -> str:
        """Returns the body of a repro for a script that raises only in eager mode."""
        text = in_function(self.reducer.tree, self.seeds, [], self.imports)
        text += ACCEPTED.format(eagerly=self.snippets.eagerly.format("eager = raises()"))
        return text + self.comparison('assert compiled == eager, "only eager mode raises"')

    def fails(self, text: str, gist: str) -> bool:
        reducer = self.reducer
        sources = {reducer.request.script: text}
        run = reducer.runner.run(
            dataclasses.replace(reducer.request, mode="plain", sources=sources, seconds=reducer.seconds)
        )
        reducer.runner.discard(run)
        return run.error.gist.startswith(gist) if run.error and gist else run.failed and not gist

    def comparing(self, names_arguments: bool) -> str:
        """Returns the body of a repro that compares one variable just after the diverging statement, or "" if
        none shows the difference.

        With `names_arguments`, the call's arguments are first assigned to variables, so that they can be
        compared too.
        """
        reducer = self.reducer
        site = reducer.best.eager.events[reducer.best.differences[0].event].site
        tree, node = copy.deepcopy((reducer.tree, reducer.statement_at(site)))
        if not isinstance(node, (ast.Expr, ast.Assign, ast.Return)) or node.value is None:
            return ""
        place = next(slot for slot in slots(tree) if slot.node is node)
        lines: list[ast.stmt] = []
        if names_arguments and isinstance(node.value, ast.Call):
            for slot in [s for s in slots(node.value) if s.parent is node.value and s.field != "func"]:
                holder = slot.node if isinstance(slot.node, (ast.keyword, ast.Starred)) else None
                value = holder.value if holder else slot.node
                if (
                    not isinstance(value, (ast.Name, ast.Constant))
                    and getattr(holder, "arg", "") not in KEPT_KEYWORDS
                ):
                    name = f"arg{len(lines)}"
                    lines.append(ast.Assign([ast.Name(name, ast.Store())], value))
                    setattr(
                        *(
                            (holder, "value", expression(name))
                            if holder
                            else slot.replace_with(expression(name))
                        )
                    )
        probe = statement("__probe__({**globals(), **locals()})")
        named = (
            node
            if isinstance(node, ast.Assign)
            else ast.Assign([ast.Name("result", ast.Store())], node.value)
        )
        ending = [statement("return result")] if isinstance(node, ast.Return) else []
        setattr(*place.replace_with(*lines, named, probe, *ending))

        request = reducer.request_for(tree, probes=True, last_event=None)
        variant = dataclasses.replace(request, options=reducer.options)
        judgement = reducer.judge.judge(
            request, reducer.runner.run(request), reducer.seconds, variant, quick=True
        )
        alike = [found for found in judgement.differences if symptom_of(found)[1:] == reducer.symptom[1:]]
        if reducer.outside_inputs():  # The name may contain a dictionary key, which may be private.
            alike = [f for f in alike if all(reducer.privacy.sentence(n) == n for n in (f.name, f.other))]
        if not alike:
            return ""
        noted, assertion = observation(min(alike, key=lambda found: len(found.name)), self.snippets)
        if isinstance(node, ast.Expr) and "result" not in names_used(expression(noted)):
            setattr(*next(slot for slot in slots(tree) if slot.node is named).replace_with(node))
        is_last = last_statement(tree) is probe
        note = statement(f"return {noted}" if is_last else f"seen.append({noted})")
        setattr(*next(slot for slot in slots(tree) if slot.node is probe).replace_with(note))
        first, last = ([], []) if is_last else (["seen = []"], ["return seen"])
        text = in_function(tree, self.seeds + first, last, f"{self.snippets.imports}\n{self.imports}".strip())
        text += COMPARED.format(eagerly=self.snippets.eagerly.format("eager = run()"))
        return text + self.comparison(assertion)
