"""Lists the rewrite patterns of the installed Inductor, and notes which of them fire."""

from __future__ import annotations

import collections
import functools
import random
import sys
from collections.abc import Iterator
from typing import Any

from torch._inductor import pattern_matcher
from torch._inductor.pattern_matcher import PatternEntry, PatternMatcherPass


class WatchedPasses:
    """Collects the passes that run until `stop` is called."""

    def __init__(self) -> None:
        self.passes: list[Any] = []
        self.original = PatternMatcherPass.apply

        def apply(matcher: Any, graph: Any) -> Any:
            self.passes.append(matcher)
            return self.original(matcher, graph)

        PatternMatcherPass.apply = apply

    def stop(self) -> list[Any]:
        PatternMatcherPass.apply = self.original
        return self.passes


class NotedMethod:
    """Calls `note(instance)` when the method is looked up. Unlike a wrapper, it is in no traceback."""

    def __init__(self, method: Any, note: Any) -> None:
        self.method = method
        self.note = note

    def __get__(self, instance: Any, owner: type) -> Any:
        self.note(instance)
        return self.method.__get__(instance, owner)


def registered_passes() -> Iterator[Any]:
    for name in sorted(name for name in sys.modules if name.startswith("torch._inductor.fx_passes.")):
        for value in vars(sys.modules[name]).values():
            items = value.values() if type(value) is dict else value if type(value) is list else [value]
            yield from (item for item in items if isinstance(item, PatternMatcherPass))


def entries_of(passes: Any) -> dict[int, Any]:
    """A pattern is listed under each op that it can end in, so this removes the repetitions."""
    return {id(entry): entry for each in passes for entries in each.patterns.values() for entry in entries}


def name_of(entry: Any) -> str:
    if hasattr(entry, "handler"):
        return str(getattr(entry.handler, "__qualname__", "handler").replace(".<locals>", ""))
    # A replacement keeps its search function only in the closure of its check.
    check = entry.extra_check
    search = dict(zip(check.__code__.co_freevars, check.__closure__ or ())).get("search_fn")
    return getattr(entry, "pattern_name", None) or (
        search.cell_contents.__name__ if search else "replacement"
    )


class InductorPatterns:
    """Made after the first compile, which registers the patterns and runs the passes that are enabled."""

    def __init__(self, enabled_passes: list[Any]) -> None:
        self.entries = entries_of(registered_passes())
        self.names: dict[int, str] = {}
        counts: collections.Counter[str] = collections.Counter()
        for key, entry in self.entries.items():
            name = name_of(entry)
            counts[name] += 1
            self.names[key] = name if counts[name] == 1 else f"{name}#{counts[name]}"
        self.registered = len(self.entries)
        self.enabled_keys = [key for key in entries_of(enabled_passes) if key in self.names]
        self.enabled = [self.names[key] for key in self.enabled_keys]
        self.fired: set[str] = set()
        # A pass calls `apply` once a pattern has matched and its extra check has passed.
        for kind in PatternEntry.__subclasses__():
            kind.apply = NotedMethod(kind.apply, self.note)

    def note(self, entry: Any) -> None:
        if id(entry) in self.names:
            self.fired.add(self.names[id(entry)])

    @functools.cached_property
    def sources(self) -> dict[str, tuple[Any, Any]]:
        """The enabled patterns that a case may express, each with its example if Inductor has kept one."""
        from conform_worker.adapters.inductor_pattern_cases import has_public_ops

        known = getattr(pattern_matcher, "_known_precompiled_patterns", [])
        rows = [row if isinstance(row, tuple) else tuple(vars(row).values()) for row in known]
        examples = {id(row[-1]): row[:-1] for row in rows}
        patterns = {self.names[key]: self.entries[key].pattern for key in self.enabled_keys}
        return {
            name: (p, examples.get(id(p)))
            for name, p in patterns.items()
            if id(p) in examples or has_public_ops(p)
        }

    def draw_case(self, seed: int, avoided: list[str]) -> dict[str, Any] | None:
        from conform_worker.adapters.inductor_pattern_cases import case_of

        choices = random.Random(seed)
        names = [name for name in self.sources if name not in avoided] or list(self.sources)
        return case_of(*self.sources[choices.choice(names)], choices) if names else None
