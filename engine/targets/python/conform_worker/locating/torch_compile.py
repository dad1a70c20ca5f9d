"""Locates a wrong result of torch.compile, with any backend.

Dynamo hands a graph to the backend, which may have AOTAutograd trace it, and then compiles the forward and
the backward graph. Each of these compiles is recorded with its graph after every pass, and each call of its
result with the real arguments. The graphs are then run on those arguments.
"""

from __future__ import annotations

import contextlib
import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from conform_worker.locating.fx_graphs import (
    Outcome,
    Snapshot,
    copies_of,
    expose_nodes,
    op_of,
    outcome_of,
    source_of,
)
from conform_worker.locating.traces import (
    Location,
    agree,
    all_agree,
    first_mistranslated,
    first_rewritten,
    location_of,
)
from conform_worker.settings import Attribute, Derived, Setting, applied

Function = Callable[..., Any]

OBSERVER = "torch.fx.passes.graph_transform_observer:GraphTransformObserver"
GENERATED_CODE = "generated code"
UNNAMED_PASS = "graph rewrite"


@dataclass
class Compile:
    """One graph on its way through a compiler."""

    graph: str  # "dynamo", "forward" or "backward"
    number: int
    snapshots: list[Snapshot]
    # The nodes that the graph returns after its own results.
    exposed: list[Any] = field(default_factory=list)

    def take_snapshot(self, module: Any, made_by: str) -> None:
        """Ignores other graphs that a pass runs on, such as the replacement of a pattern."""
        ours, theirs = (g.find_nodes(op="placeholder") for g in (self.snapshots[0].graph, module.graph))
        is_ours = [node.name for node in ours] == [node.name for node in theirs]
        if is_ours and str(module.graph) != self.snapshots[-1].text:
            self.snapshots.append(Snapshot(module, made_by))


class Call(NamedTuple):
    of: Compile
    arguments: list[Any]
    outcome: Outcome
    within: list[Call]  # The calls of AOTAutograd's forward graph that were made during this call.


class Recorded:
    """A compiled graph whose calls are recorded.

    Attributes are forwarded, because callers read them to decide how to call the graph.
    """

    def __init__(self, compiled: Function, record: Function) -> None:
        self.compiled = compiled
        self.record = record

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)

    def __call__(self, *arguments: Any) -> Any:
        return self.record(self.compiled, arguments)


class Recording:
    def __init__(self, exposing: int = -1) -> None:
        self.exposing = exposing  # The number of the compile whose graph should return every node's value.
        self.compiles = 0
        self.in_progress: list[Compile] = []
        self.calls: list[Call] = []  # In the order in which they returned.

    def settings(self) -> list[Setting]:
        return [
            Attribute("torch._inductor.config:fx_graph_cache", False),
            Attribute("torch._functorch.config:enable_autograd_cache", False),
            Derived("torch._dynamo.output_graph:OutputGraph.call_user_compiler", self.around_backend),
            Derived("torch._functorch.aot_autograd:aot_stage2_compile", self.around_aot_compilers),
            Derived(f"{OBSERVER}.apply_gm_pass", self.around_pass),
            Derived(f"{OBSERVER}.apply_graph_pass", self.around_pass),
        ]

    def around_backend(self, original: Function) -> Function:
        def call_backend(owner: Any, module: Any, *rest: Any) -> Any:
            compiled = self.compile("dynamo", lambda graph: original(owner, graph, *rest), module)
            return lambda *arguments: compiled(*arguments)  # Dynamo wants a plain function.

        return call_backend

    def around_aot_compilers(self, original: Function) -> Function:
        def recording(graph: str, compiler: Function) -> Function:
            return lambda module, inputs: self.compile(graph, lambda given: compiler(given, inputs), module)

        def compile_stage(*args: Any, **kwargs: Any) -> Any:
            given = inspect.signature(original).bind(*args, **kwargs).arguments
            for name, graph in (("bw", "backward"), ("inference", "forward"), ("fw", "forward")):
                given[f"{name}_compiler"] = recording(
                    graph, given.get(f"{name}_compiler") or given["fw_compiler"]
                )
            return original(**given)

        return compile_stage

    def around_pass(self, original: Function) -> Function:
        def apply_pass(observer: Any, function: Function) -> Any:
            name = observer.passname
            if "custom" in name:
                name = getattr(function, "__name__", type(function).__name__)
            current = self.in_progress[-1:]
            for compile_ in current:
                compile_.take_snapshot(observer.gm, UNNAMED_PASS)
            result = original(observer, function)
            for compile_ in current:
                compile_.take_snapshot(observer.gm, name)
            return result

        return apply_pass

    def compile(self, graph: str, compiler: Function, module: Any) -> Function:
        exposed = []
        if self.compiles == self.exposing:
            module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
            exposed = expose_nodes(module)
        current = Compile(graph, self.compiles, [Snapshot(module)], exposed)
        self.compiles += 1
        self.in_progress.append(current)
        try:
            compiled = compiler(module)
        finally:
            self.in_progress.pop()
        current.take_snapshot(module, UNNAMED_PASS)
        return Recorded(compiled, lambda function, given: self.call(current, function, given))

    def call(self, of: Compile, compiled: Function, given: Sequence[Any]) -> Any:
        is_boxed = of.graph != "dynamo" and getattr(compiled, "_boxed_call", False)
        arguments = list(given[0] if is_boxed else given)
        before = copies_of(arguments)
        earlier = len(self.calls)
        results = compiled(*given)
        self.calls.append(Call(of, before, outcome_of(arguments, results), self.calls[earlier:]))
        return results[: len(results) - len(of.exposed)] if of.exposed else results


def differ(call: Call, a: Outcome, b: Outcome, in_sharing: bool) -> bool:
    if in_sharing:
        return a.sharing != b.sharing
    # A backward graph may overwrite the tensors that were saved for it.
    return not all_agree(a.results, b.results) or (
        call.of.graph != "backward" and not all_agree(a.arguments, b.arguments)
    )


def locate_in(call: Call, in_sharing: bool) -> Location | None:
    """Returns where the call went wrong, or None if it agrees with the graph that the compiler was given."""
    first, *later = call.of.snapshots
    steps, expected = first.run(call.arguments)
    if not differ(call, expected, call.outcome, in_sharing):
        return None
    # A later pass may repair a wrong graph, so we blame the pass that follows the last right graph.
    right, first_wrong = steps, None
    for snapshot in later:
        with contextlib.suppress(Exception):  # A pass may insert nodes that only the compiler understands.
            after, outcome = snapshot.run(call.arguments)
            if not differ(call, expected, outcome, in_sharing):
                right, first_wrong = after, None
            elif first_wrong is None:
                first_wrong = location_of(first_rewritten(right, after), "backend", snapshot.made_by)
    if first_wrong or not call.within:
        return first_wrong or Location("backend", GENERATED_CODE)
    forward = call.within[0]
    step = first_mistranslated(steps, forward.of.snapshots[0].run(forward.arguments)[0])
    return location_of(step, "aot-autograd", "tracing" if step else "aliases and mutations")


def locate_wrong_sharing(calls: list[Call]) -> Location | None:
    """A forward graph may alias freely, so it is examined only if its caller's aliasing is wrong."""
    for call in calls:
        if call.of.graph == "dynamo" and (outer := locate_in(call, in_sharing=True)):
            inner = (locate_in(forward, in_sharing=True) for forward in call.within)
            return next(filter(None, inner), outer)
    return None


@contextlib.contextmanager
def recorded(exposing: int = -1) -> Iterator[Recording]:
    recording = Recording(exposing)
    with applied(recording.settings()):
        yield recording


def locate(compile_and_run: Callable[[], object]) -> Location | None:
    """`compile_and_run` must compile from scratch.

    It is called a second time if the fault is in the generated code.
    """
    with recorded() as recording:
        compile_and_run()
    for call in recording.calls:
        if location := locate_in(call, in_sharing=False):
            return with_op(location, call, compile_and_run) if location.part == GENERATED_CODE else location
    return locate_wrong_sharing(recording.calls)


def with_op(location: Location, wrong: Call, compile_and_run: Callable[[], object]) -> Location:
    """Finds the op whose generated code is wrong, by compiling a graph that returns every node's value."""
    with recorded(exposing=wrong.of.number) as recording:
        compile_and_run()
    for call in recording.calls:
        nodes = call.of.exposed
        expected = call.of.snapshots[0].run(call.arguments)[1].results if nodes else []
        for i, node in enumerate(nodes, start=-len(nodes)):
            if not agree(expected[i], call.outcome.results[i]):
                return location._replace(op=op_of(node), source=source_of(node))
    return location  # Returning every value has hidden the bug, as happens with a fusion bug.
