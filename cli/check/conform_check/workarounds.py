"""Proposes edits to the user's code that may avoid a bug. ../workarounds.cpp decides when each is tried."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from conform_worker.locating.traces import Source

from conform_check.notebook import place_of
from conform_check.passes import Facts
from conform_check.program import (
    DEFINITIONS,
    FUNCTIONS,
    Origin,
    edited,
    expression,
    origin_of,
    parsed,
    slots,
    source_of,
    statement,
    text_of,
)
from conform_check.records import Event
from conform_check.reducer import Reducer

MOST_CLONES = 6
MOST_BREAKS = 3
ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


class Edit(NamedTuple):
    kind: Literal["setting", "clone", "uncompiled", "graph break"]
    advice: str
    shareable_advice: str
    in_whole: dict[str, Any]  # The changes to the request for the user's script.
    in_reduced: dict[str, Any] | None = None  # The changes for the reduced script, if the edit applies to it.


def shown(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative


def shown_line(origin: Origin) -> str:
    return place_of(origin.file, origin.line, shown(origin.file))


def rewritten(origin: Origin, before: str, after: str) -> tuple[str, str]:
    """Inserts text before and after a node. Returns the file's new text, and the node's last line in it."""
    lines = source_of(origin.file).encode().split(b"\n")
    for line, column, text in (
        (origin.end_line, origin.end_column, after),
        (origin.line, origin.column, before),
    ):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"\n".join(lines).decode(), lines[origin.end_line - 1].decode().strip()


def indent_of(origin: Origin) -> str:
    line = source_of(origin.file).split("\n")[origin.line - 1]
    return line[: len(line) - len(line.lstrip())]


def with_line_before(origin: Origin, line: str, framework: str) -> str:
    """Returns the file's text with a line inserted. The file need not have imported the framework."""
    line = line.replace(framework, f"__import__({framework!r})", 1)
    return rewritten(origin, f"{line}\n{indent_of(origin)}", "")[0]


def clones_and_breaks(reducer: Reducer, facts: Facts) -> list[Edit]:
    clones: list[Edit] = []
    breaks: list[Edit] = []
    graph_break, privacy = "" if reducer.exported_call else reducer.snippets.graph_break, reducer.privacy
    needed = reducer.needed_statements(facts)
    inner = {node for line in needed if line in facts.inside for node in ast.walk(line)}
    for slot in slots(reducer.tree):
        origin = origin_of(slot.node)
        if origin is None or slot.node not in inner or isinstance(slot.parent, ast.Expr):
            continue
        if origin.file not in privacy.files:  # A library is not for the user to edit.
            continue
        place = shown_line(origin)
        if slot.node in facts.tensors:
            text, line = rewritten(
                origin, *(("", ".clone()") if isinstance(slot.node, ATOMS) else ("(", ").clone()"))
            )
            change = slot.replace_with(expression(f"({ast.unparse(slot.node)}).clone()"))
            advice = f"add a clone() at {place}: "
            shareable = privacy.without_folders(advice) + privacy.source_line(line)
            edit = Edit("clone", advice + line, shareable, {"sources": {origin.file: text}})
        elif slot.node in needed and graph_break:
            text = with_line_before(origin, graph_break, reducer.snippets.framework)
            change = slot.replace_with(statement(graph_break), slot.node)
            advice = f"put {graph_break} before {place}"
            edit = Edit(
                "graph break", advice, privacy.without_folders(advice), {"sources": {origin.file: text}}
            )
        else:
            continue
        with edited([change]):
            edit = edit._replace(in_reduced={"sources": {reducer.request.script: text_of(reducer.tree)}})
        (clones if edit.kind == "clone" else breaks).append(edit)
    return clones[:MOST_CLONES] + breaks[:MOST_BREAKS]


def export_settings(event: Event) -> Iterator[Edit]:
    """Proposes to switch off each optimizer that the exported model has passed through."""
    stages = event.options["stages"]
    if "runtime" in stages:
        advice = "switch the runtime's graph optimizer off, with " + (
            "config.switch_ir_optim(False)"
            if "to_static" in stages
            else "graph_optimization_level = ORT_DISABLE_ALL in the session's options"
        )
        yield Edit("setting", advice, advice, {"optimizes": False}, {"optimizes": False})
    if "optimizer" in stages:
        advice, changes = "pass optimize=False to torch.onnx.export", {"export_options": {"optimize": False}}
        yield Edit("setting", advice, advice, changes, changes)


def definitions_around(path: str, line: int) -> list[Any]:
    """Returns the classes and functions that contain the line, from the outermost to the innermost."""
    nodes = [node for node in ast.walk(parsed(path)) if isinstance(node, DEFINITIONS)]
    return [node for node in nodes if node.lineno <= line <= (node.end_lineno or 0)]


def module_name(path: Path) -> str:
    """Returns the name by which a library's file is imported."""
    names = [] if path.stem == "__init__" else [path.stem]
    while (path := path.parent).joinpath("__init__.py").exists():
        names.insert(0, path.name)
    return ".".join(names)


def leaving_uncompiled(reducer: Reducer, place: Source) -> Iterator[Edit]:
    """Proposes to leave the module uncompiled, and then the function, which other modules may share."""
    snippets, privacy, module = reducer.snippets, reducer.privacy, place.module
    if not snippets.uncompiled:
        return
    if module:
        advice = (
            "leave the module {0} uncompiled, by running this before you compile the model: "
            f"layer = model.get_submodule('{{0}}'); layer.forward = {snippets.uncompiled}(layer.forward)"
        )
        yield Edit(
            "uncompiled",
            advice.format(module),
            advice.format(privacy.sentence(module)),
            {"uncompiled": module},
        )

    path = os.path.abspath(place.file)
    around = definitions_around(path, place.line)
    if not around or not isinstance(around[-1], FUNCTIONS):
        return
    name = ".".join(node.name for node in around)
    # Leaving out the very function that the script compiles would leave nothing.
    if any(f".{name}".endswith((f".{e.name}", f".{e.name}.forward")) for e in reducer.whole.eager.events):
        return
    origin = origin_of(around[-1])
    if path in privacy.files and origin:
        advice = f"leave {name} uncompiled, by putting @{snippets.uncompiled} before {shown_line(origin)}"
        text = with_line_before(origin, f"@{snippets.uncompiled}", snippets.framework)
        yield Edit("uncompiled", advice, privacy.without_folders(advice), {"sources": {path: text}})
    elif not any(isinstance(node, FUNCTIONS) for node in around[:-1]):
        statements = (
            f"import {snippets.framework}, {module_name(Path(path))} as library; "
            f"library.{name} = {snippets.uncompiled}(library.{name})"
        )
        advice = f"leave {name} uncompiled, by running this first: {statements}"
        yield Edit("uncompiled", advice, advice, {"prelude": statements})
