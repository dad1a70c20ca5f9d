"""Finds a change that makes the user's script agree with eager mode."""

from __future__ import annotations

import ast
import dataclasses
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from conform_check.judge import Judgement
from conform_check.passes import Facts
from conform_check.program import Origin, edited, expression, origin_of, slots, source_of, statement, text_of
from conform_check.reducer import Reducer
from conform_check.snippets import Snippets

MOST_CLONES = 6
MOST_BREAKS = 3
ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


class Workaround(NamedTuple):
    advice: str
    changes: dict[str, Any]  # The changes to the request for the user's script.
    reduced: dict[str, Any] | None = None  # The changes for the reduced script, if they differ.


def shown(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative


def rewritten(origin: Origin, before: str, after: str) -> tuple[str, str]:
    """Inserts text before and after a node. Returns the file's new text, and the node's last line in it."""
    lines = source_of(origin.file).encode().split(b"\n")
    for line, column, text in (
        (origin.end_line, origin.end_column, after),
        (origin.line, origin.column, before),
    ):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"\n".join(lines).decode(), lines[origin.end_line - 1].decode().strip()


def by_setting(switch: dict[str, Any], snippets: Snippets) -> Workaround:
    # Removing a pass does not change the cache key, so a graph that was cached earlier would be reused.
    lines = "; ".join(filter(None, [switch["statements"], switch["stub"] and snippets.no_caches]))
    return Workaround(f"switch off {switch['name']}, by running this first: {lines}", {"prelude": lines})


def by_option(name: str, value: object) -> Workaround:
    return Workaround(f"compile with {name}={value!r}", {"options": {name: value}})


def without_fullgraph(workaround: Workaround) -> Workaround:
    advice, changes, reduced = workaround
    more = {"options": {"fullgraph": False}}
    return Workaround(f"{advice}, and compile with fullgraph=False", changes | more, (reduced or {}) | more)


def by_edit(
    reducer: Reducer, needed: list[Any], facts: Facts, snippets: Snippets
) -> tuple[list[Workaround], list[Workaround]]:
    """Returns the workarounds that add a clone(), and those that add a graph break."""
    clones: list[Workaround] = []
    breaks: list[Workaround] = []
    inner = {node for line in needed if line in facts.inside for node in ast.walk(line)}
    for slot in slots(reducer.tree):
        origin = origin_of(slot.node)
        if origin is None or slot.node not in inner or isinstance(slot.parent, ast.Expr):
            continue
        place = f"{shown(origin.file)}:{origin.line}"
        if slot.node in facts.tensors:
            text, line = rewritten(
                origin, *(("", ".clone()") if isinstance(slot.node, ATOMS) else ("(", ").clone()"))
            )
            change = slot.replace_with(expression(f"({ast.unparse(slot.node)}).clone()"))
            advice, found = f"add a clone() at {place}: {line}", clones
        elif slot.node in needed and snippets.graph_break:
            text, _ = rewritten(origin, f"{snippets.graph_break}\n{indent_of(origin)}", "")
            change = slot.replace_with(statement(snippets.graph_break), slot.node)
            advice, found = f"put {snippets.graph_break} before {place}", breaks
        else:
            continue
        with edited([change]):
            reduced = {"sources": {reducer.request.script: text_of(reducer.tree)}}
        found.append(Workaround(advice, {"sources": {origin.file: text}}, reduced))
    return clones[:MOST_CLONES], breaks[:MOST_BREAKS]


def indent_of(origin: Origin) -> str:
    line = source_of(origin.file).split("\n")[origin.line - 1]
    return line[: len(line) - len(line.lstrip())]


def by_options(options: dict[str, Any], earlier_stages: list[str], raises: bool) -> Iterator[Workaround]:
    if "backend" in options and options["dynamic"] is not False:
        yield by_option("dynamic", False)
    for name in ("fullgraph", "full_graph"):
        if options.get(name) and (raises or name == "full_graph"):
            yield by_option(name, False)
    if options.get("full_graph") is False:
        yield by_option("full_graph", True)
    yield from (by_option("backend", stage) for stage in reversed(earlier_stages))


def works(workaround: Workaround, reducer: Reducer, whole: Judgement) -> bool:
    """Tries the workaround on the reduced script, which is cheaper, and then on the user's.

    Each is compared with its own eager run, made without the workaround.
    """
    trials = [(whole, workaround.changes)]
    if reducer.best is not whole:
        trials.insert(0, (reducer.best, workaround.reduced or workaround.changes))
    for judged, changes in trials:
        variant = dataclasses.replace(judged.request, **changes)
        trial = reducer.judge.judge(
            judged.request, judged.eager, reducer.long_timeout, variant, quick=judged is not whole
        )
        # A script that fails in eager mode has to fail compiled as well.
        agrees = trial.verdict == "agree" and (judged.eager.failed or not trial.shortfall)
        # For the reduced script it is enough not to diverge, since the change may leave nothing to compile.
        if trial.verdict == "diverge" or (judged is whole and not agrees):
            return False
    return True
