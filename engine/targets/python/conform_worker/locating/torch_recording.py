"""Records what torch.compile does, with any backend.

Dynamo hands a graph to the backend. The backend may have AOTAutograd trace it into a joint graph, partition
that into a forward and a backward graph, and compile those. Each of these compiles is recorded with its graph
after every pass, and each call of its result with the real arguments.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch

from conform_worker.locating.fx_graphs import Snapshot, expose_nodes, form_of
from conform_worker.locating.torch_values import Inputs, Outcome, Reader, autocast_dtypes, tensors_in
from conform_worker.settings import Attribute, Derived, Setting, applied

Function = Callable[..., Any]
GraphKind = Literal["dynamo", "joint", "forward", "backward"]

OBSERVER = "torch.fx.passes.graph_transform_observer:GraphTransformObserver"
UNNAMED_PASS = "graph rewrite"


@dataclass(eq=False)
class Compile:
    """One graph on its way through a compiler."""

    kind: GraphKind
    number: int
    snapshots: list[Snapshot]
    dynamo: Compile | None = None  # The compile of Dynamo's graph that this graph comes from.
    joint: Compile | None = None  # The joint graph that it was partitioned from.
    # The nodes that the graph returns after its own results.
    exposed: list[Any] = field(default_factory=list)
    backend: Any = None  # For Dynamo's graph, the function that compiles it.
    records_gradients: bool = field(default_factory=torch.is_grad_enabled)
    autocast: dict[str, Any] = field(default_factory=autocast_dtypes)

    def take_snapshot(self, module: Any, made_by: str) -> None:
        """Ignores other graphs that a pass runs on, such as the replacement of a pattern."""
        ours, theirs = (g.find_nodes(op="placeholder") for g in (self.snapshots[0].graph, module.graph))
        is_ours = [node.name for node in ours] == [node.name for node in theirs]
        if is_ours and list(form_of(module.graph)) != self.snapshots[-1].form:
            self.snapshots.append(Snapshot(module, made_by))


@dataclass(eq=False)
class Call:
    of: Compile
    inputs: Inputs
    outcome: Outcome
    within: list[Call]  # The calls of AOTAutograd's forward graph that were made during this call.
    forward: Call | None = None  # For a backward graph, the call that saved its arguments.
    # For Dynamo's graph, the gradients that later reached its results, by their positions.
    tangents: dict[int, Any] = field(default_factory=dict)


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
    def __init__(self, reader: Reader, exposing: int = -1) -> None:
        self.reader = reader
        self.exposing = exposing  # The number of the compile whose graph should return every node's value.
        self.compiles = 0
        self.in_progress: list[Compile] = []
        self.calls: list[Call] = []  # In the order in which they returned.
        self.failed: Compile | None = None  # Dynamo's last graph that raised when it was compiled or called.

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
            written = written_inputs(module.graph)
            compiled = self.compile(
                "dynamo", lambda graph: original(owner, graph, *rest), module, backend=owner.compiler_fn
            )

            def call(*arguments: Any) -> Any:
                for place, argument in enumerate(arguments):
                    if type(argument) is torch.nn.Parameter:
                        (self.reader.stop_sharing if place in written else self.reader.share)(argument)
                return compiled(*arguments)

            return call

        return call_backend

    def around_aot_compilers(self, original: Function) -> Function:
        def compile_stage(*args: Any, **kwargs: Any) -> Any:
            given = inspect.signature(original).bind(*args, **kwargs).arguments
            # The backward graph is compiled later, when it is first called.
            parents = {"dynamo": next(iter(self.in_progress), None)}

            def recording(kind: GraphKind, compiler: Function) -> Function:
                return lambda module, inputs: self.compile(
                    kind, lambda graph: compiler(graph, inputs), module, **parents
                )

            def partition(
                module: Any, *args: Any, partition_fn: Function = given["partition_fn"], **kwargs: Any
            ) -> Any:
                with self.compiling("joint", module, dynamo=parents["dynamo"]) as joint:
                    parents["joint"] = joint
                    return partition_fn(module, *args, **kwargs)

            given["partition_fn"] = partition
            kinds: dict[str, GraphKind] = {"bw": "backward", "inference": "forward", "fw": "forward"}
            for name, kind in kinds.items():
                given[f"{name}_compiler"] = recording(
                    kind, given.get(f"{name}_compiler") or given["fw_compiler"]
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

    @contextlib.contextmanager
    def compiling(self, kind: GraphKind, module: Any, **members: Any) -> Iterator[Compile]:
        current = Compile(kind, self.compiles, [Snapshot(module)], **members)
        self.compiles += 1
        self.in_progress.append(current)
        try:
            with self.noting_failure(current):
                yield current
        finally:
            self.in_progress.pop()

    @contextlib.contextmanager
    def noting_failure(self, of: Compile) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.failed = of.dynamo or of
            raise

    def compile(self, kind: GraphKind, compiler: Function, module: Any, **members: Any) -> Function:
        exposed = []
        if self.compiles == self.exposing:
            module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
            exposed = expose_nodes(module)
        with self.compiling(kind, module, exposed=exposed, **members) as current:
            compiled = compiler(module)
        current.take_snapshot(module, UNNAMED_PASS)
        return Recorded(compiled, lambda function, given: self.call(current, function, given))

    def call(self, of: Compile, compiled: Function, given: Sequence[Any]) -> Any:
        is_boxed = of.kind != "dynamo" and getattr(compiled, "_boxed_call", False)
        arguments = list(given[0] if is_boxed else given)
        inputs = Inputs(arguments, self.reader)
        earlier = len(self.calls)
        with self.noting_failure(of):
            results = compiled(*given)
        call = Call(of, inputs, self.reader.outcome_of(arguments, results), self.calls[earlier:])
        if of.kind == "backward":
            call.forward = self.forward_of(of)
        for place, result in enumerate(tensors_in(results) if of.kind == "dynamo" else []):
            if result.grad_fn is not None:
                result.register_hook(functools.partial(note_tangent, call, place))
        self.calls.append(call)
        return results[: len(results) - len(of.exposed)] if of.exposed else results

    def forward_of(self, backward: Compile) -> Call | None:
        """If one graph was called several times, autograd goes through those calls in reverse."""
        done = [call.forward for call in self.calls]
        waiting = [c for c in self.calls if c.of.kind == "forward" and c.of.joint is backward.joint]
        return next((call for call in reversed(waiting) if call not in done), None)


def note_tangent(call: Call, place: int, gradient: Any) -> None:
    if gradient is not None:
        call.tangents[place] = gradient.detach().clone()


def written_inputs(graph: Any) -> set[int]:
    """Returns the positions of the inputs that Dynamo has seen the graph write."""
    examples = [node.meta.get("example_value") for node in graph.find_nodes(op="placeholder")]
    return {i for i, e in enumerate(examples) if torch.is_tensor(e) and not e.is_inference() and e._version}


@contextlib.contextmanager
def recorded(reader: Reader, exposing: int = -1) -> Iterator[Recording]:
    recording = Recording(reader, exposing)
    with applied(recording.settings()):
        yield recording
