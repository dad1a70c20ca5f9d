"""Reduces the graph that goes wrong to a small script that needs none of the user's code or data.

It starts from the source line of the origin and takes in neighbouring nodes until the bug shows. Then it
removes the nodes that the bug doesn't need. So its cost doesn't depend on the size of the model.
"""

from __future__ import annotations

import dataclasses
import re
import time
from collections.abc import Iterator

from conform_check.fragment import Fragment, FragmentWriter
from conform_check.graph import Graph
from conform_check.locating import Located
from conform_check.placeholders import Placeholders
from conform_check.program import source_of, text_of
from conform_check.reducer import Reducer, Symptom

# How many neighbouring nodes each attempt adds to those of the origin's line.
NEIGHBOURS = (0, 6, 24, 100)
CHANGES_COMPILER = re.compile(r"torch\._(inductor|dynamo|functorch|decomp)|torch\.library")


def nodes_at_origin(graph: Graph, located: Located) -> list[str]:
    location = located.location
    sources = [location.source, *([location.write.source] if location.write else [])] if location else []
    places = {(source.stack, source.module) for source in sources if source.line}
    return [n.name for n in graph.nodes if n.statement and (n.source.stack, n.source.module) in places]


def by_distance(graph: Graph, start: list[str]) -> list[str]:
    """Returns the nodes that are connected to `start`, the nearest first."""
    neighbours: dict[str, list[str]] = {node.name: list(node.operands) for node in graph.nodes}
    for node in graph.nodes:
        for operand in node.operands:
            neighbours[operand].append(node.name)
    found, seen = list(start), set(start)
    for name in found:
        found += [other for other in dict.fromkeys(neighbours[name]) if other not in seen]
        seen.update(neighbours[name])
    writable = {node.name for node in graph.nodes if node.statement}
    return [name for name in found if name in writable]


class CallReducer:
    def __init__(self, reducer: Reducer, graph: Graph, back_propagates: bool, deadline: float) -> None:
        self.reducer = reducer
        self.graph = graph
        self.deadline = deadline
        maker = Placeholders(reducer.privacy, reducer.snippets, (n.form for n in graph.nodes if n.form))
        self.writer = FragmentWriter(graph, maker, back_propagates)
        self.best = Fragment(frozenset())
        self.tried: set[Fragment] = set()

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def adopt(self, fragment: Fragment) -> bool:
        names = self.writer.closed(fragment.names)
        fragment = fragment._replace(names=names or frozenset())
        if not names or fragment in self.tried:
            return False
        self.tried.add(fragment)
        self.reducer.judge.progress(
            f"reducing: trying {len(names)} of the graph's {len(self.graph.nodes)} nodes"
        )
        if not self.reducer.adopt(self.writer.tree(fragment)):
            return False
        self.best = fragment
        return True

    def starting_points(self, seeds: list[str]) -> Iterator[Fragment]:
        modules = self.reducer.whole.eager.facts.get("modules", {})
        plugins = tuple(name for name, path in modules.items() if CHANGES_COMPILER.search(source_of(path)))
        nearest = by_distance(self.graph, seeds)
        for count in NEIGHBOURS if seeds else ():
            yield Fragment(frozenset(nearest[: len(seeds) + count]), plugins)
            if count == NEIGHBOURS[0]:  # The op may need larger or positive numbers.
                yield Fragment(frozenset(seeds), plugins, data=1)
        everything = frozenset(node.name for node in self.graph.nodes if node.statement)
        if not seeds or len(everything) <= NEIGHBOURS[-1]:
            yield Fragment(everything, plugins)

    def remove_nodes(self) -> None:
        """Tries to remove half of the nodes at a time, then a quarter, and so on down to single nodes."""
        length = len(self.best.names)
        while length > 1:
            length = (length + 1) // 2
            names = [node.name for node in self.graph.nodes if node.name in self.best.names]
            for end in range(len(names), 0, -length):
                if self.is_late():
                    return
                self.adopt(self.best._replace(names=self.best.names - {*names[max(end - length, 0) : end]}))
            length = min(length, len(self.best.names))

    def run(self, seeds: list[str]) -> bool:
        for fragment in self.starting_points(seeds):
            if self.adopt(fragment):
                break
            if self.is_late():
                return False
        else:
            return False
        self.remove_nodes()
        if "as_strided" in text_of(self.reducer.tree) and not self.is_late():
            self.adopt(self.best._replace(keeps_layouts=False))
        for plugin in self.best.plugins:
            if not self.is_late():
                self.adopt(self.best._replace(plugins=tuple(p for p in self.best.plugins if p != plugin)))
        self.reducer.is_minimal = not self.is_late()
        return True


def reduce_call(reducer: Reducer, located: Located, deadline: float) -> None:
    """Makes a part of the graph the reducer's best script, if any part shows the bug."""
    assert located.graph is not None
    before = reducer.request, reducer.symptom
    events, first = reducer.whole.eager.events, reducer.whole.differences[0]
    back_propagates = events[first.event].kind == "backward"
    if located.location and back_propagates and not located.location.is_gradient:
        # The gradient is wrong only because a value of the forward pass is.
        reducer.symptom, back_propagates = Symptom("value", "values", "", ""), False
    reducer.request = dataclasses.replace(
        reducer.request,
        launcher=None,
        path=reducer.whole.eager.facts.get("path", []),
        arguments=[],
        last_event=None,
        float32=False,
        no_dropout=False,
    )
    seeds = nodes_at_origin(located.graph, located)
    if not CallReducer(reducer, located.graph, back_propagates, deadline).run(seeds):
        reducer.request, reducer.symptom = before
