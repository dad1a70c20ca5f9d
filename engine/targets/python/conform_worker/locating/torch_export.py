"""Locates a wrong result of torch.export, by comparing its graph before and after the decompositions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.utils._pytree import tree_leaves

from conform_worker.locating.fx_graphs import Snapshot
from conform_worker.locating.torch_values import Inputs, Reader
from conform_worker.locating.traces import HALF_THE_DIGITS, Location, first_mistranslated, location_of
from conform_worker.settings import Derived, applied


def locate(compile_and_run: Callable[[], object]) -> Location | None:
    exports: list[tuple[Inputs, Snapshot, Snapshot]] = []

    def around_decompositions(original: Callable[..., Any]) -> Callable[..., Any]:
        def decompose(program: Any, *args: Any, **kwargs: Any) -> Any:
            arguments = Inputs(tree_leaves(program.example_inputs), Reader())
            exported = Snapshot(program.module())
            decomposed = original(program, *args, **kwargs)
            exports.append((arguments, exported, Snapshot(decomposed.module())))
            return decomposed

        return decompose

    with applied([Derived("torch.export:ExportedProgram.run_decompositions", around_decompositions)]):
        compile_and_run()
    for arguments, exported, decomposed in exports:
        expected, outcome = exported.run(arguments), decomposed.run(arguments)
        if not HALF_THE_DIGITS.all_agree(
            expected.results + expected.arguments, outcome.results + outcome.arguments
        ):
            step = first_mistranslated(exported.steps(arguments), decomposed.steps(arguments))
            return location_of(step, "export", "decompositions" if step else "aliases and mutations")
    return None
