"""A run that takes pieces of a script's graphs, as seeds for `fuzz --around`."""

from __future__ import annotations

import contextlib
from typing import Any

from conform_worker.settings import Attribute, applied

from conform_check.execution import Execution
from conform_check.privacy import Privacy
from conform_check.records import Run

MOST_PIECES = 200


def watch_graphs(execution: Execution, stack: contextlib.ExitStack) -> None:
    """Reports each graph's pieces at once, since the run may be cut short. The graph then runs eagerly."""
    if execution.setup.framework != "torch":
        execution.stop()
    from conform_check.frameworks.torch_pieces import Pieces

    pieces = Pieces(MOST_PIECES)

    def take(_owner: Any, module: Any, *_inputs: Any) -> Any:
        pieces.take_from(
            module, Privacy.of(execution.request, Run(execution.folder, facts=execution.own_facts()))
        )
        execution.send("facts", {"pieces": pieces.cases, "has graph": True})
        return module.forward

    backend = Attribute("torch._dynamo.output_graph:OutputGraph.call_user_compiler", take)
    stack.enter_context(applied([backend]))


def problem_of(run: Run, framework: str) -> str:
    """Says what went wrong in the run, or returns "". A training script is expected to run out of time."""
    if framework == "paddle":
        return "only the graphs of torch.compile can be taken from a script; write a case instead"
    if run.error or run.death:
        return "; ".join(
            filter(None, [f"it failed: {run.error.summary if run.error else run.death}", run.denied])
        )
    if pieces := run.facts.get("pieces"):
        return (
            f"only the first {len(pieces)} pieces of its graphs are used"
            if len(pieces) >= MOST_PIECES
            else ""
        )
    if "has graph" in run.facts:
        return "no piece of its graphs can be written as a small case"
    return "it compiled nothing within the --timeout" if run.timed_out else "it compiled nothing"
