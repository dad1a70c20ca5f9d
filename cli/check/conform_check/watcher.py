"""Intercepts each call of a compiled function and each backward pass, and collects the values before and
after it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import os
import pickle
import random
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np

from conform_check import unwatched
from conform_check.frameworks import Framework, dtype_of
from conform_check.records import Event, EventKind, Request, Topic
from conform_check.state import Leaf, VariableWalk, Walk
from conform_check.user_code import current_site, describe, is_importing_library

Leaves = dict[str, Leaf]
Function = Callable[..., Any]

FLOAT16_DTYPES = ("float16", "bfloat16")
STEPS_TO_TRACK = 8  # Stop tracking a tensor that no call has used for this many training steps.


class RandomState(NamedTuple):
    framework: bytes
    numpy: bytes
    python: tuple[Any, ...]


class Reporter(Protocol):
    def send(self, topic: Topic, value: object) -> None: ...

    def stop(self) -> NoReturn: ...


@dataclasses.dataclass
class CompiledCallable:
    """A function or module that the script has compiled."""

    name: str
    owner: Any  # What holds its state: the module, or the function itself.
    function: Function
    options: dict[str, Any]

    @functools.cached_property
    def parameters(self) -> list[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except (TypeError, ValueError):  # It is built in.
            return []
        return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


@dataclasses.dataclass
class GradientHolder:
    """A tensor that gets a gradient from a compiled call."""

    name: str
    tensor: Any
    steps: int = 0  # The training steps since a call last saw it.


class Watcher:
    """The base class of Recorder, Comparer and Tracer, which override `begin` and `finish`."""

    def __init__(self, framework: Framework, request: Request, reporter: Reporter) -> None:
        self.framework = framework
        self.request = request
        self.reporter = reporter
        self.index = -1  # The index of the latest event.
        self.busy = threading.Lock()  # Held during an event. Nested calls are part of that event.
        self.process = os.getpid()
        self.thread = 0  # The one that holds `busy`.
        self.last_kind: EventKind | None = None
        self.compiles_at_import = False
        self.saw_16_bits = False
        self.holders: dict[int, GradientHolder] = {}
        self.previous_results: Leaves = {}

    def begin(self, event: Event, leaves: Leaves) -> None:
        """Called before each event, with the values that it can see."""

    def finish(self, event: Event, leaves: Leaves) -> None:
        """Called after each event, with those values and its results."""

    def around(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def notice_compile(self) -> None:
        self.compiles_at_import |= is_importing_library()

    def notice_compiler(self, compiler: str) -> None:
        """Reports a compiler that `check` does not compare, unless it runs inside an event, where it may be
        the backend."""
        if self.thread != threading.get_ident():
            unwatched.report(f"the code from {compiler}")

    def enter(self, what: str) -> bool:
        """Starts a new event by acquiring `busy`.

        Returns False inside another event or in a child process.
        """
        if os.getpid() != self.process:
            unwatched.report(f"{what} in a child process")
        elif self.busy.acquire(blocking=False):
            self.thread = threading.get_ident()
            return True
        # Autograd's own threads work for the backward pass in progress.
        elif self.thread != threading.get_ident() and not self.framework.is_in_backward():
            unwatched.report(f"{what} in one thread while another thread was in compiled code")
        return False

    def call(
        self, callee: CompiledCallable, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if self.request.probes or not self.enter(f"calls of {callee.name}"):
            return run(*args, **kwargs)
        self.notice_compile()
        pythons_generator = random.getstate()

        def collect(results: list[Any]) -> Leaves:
            walk = Walk(self.framework, "state", True)
            for place, value in enumerate(args):
                names = callee.parameters
                walk.variable(names[place] if place < len(names) else f"args[{place}]", value)
            for name, value in kwargs.items():
                walk.variable(name, value)
            walk.variable("self", callee.owner)
            leaves = self.previous_results | walk.leaves
            leaves |= {name: Leaf(value, "global") for name, value in self.framework.global_state().items()}
            if not results:
                self.find_holders(walk.leaves)
                if self.request.float32:
                    self.widen(leaves)
                return leaves
            if random.getstate() != pythons_generator:
                leaves["the state of Python's random generator"] = Leaf(
                    hash(random.getstate()[1]), "state", False
                )
            returned = self.results(results[0])
            tensors = {k: v for k, v in (returned | walk.leaves).items() if self.is_tensor(v)}
            if self.request.compiled:
                self.report_unnamed_parameters(tensors)
            for leaf in tensors.values():
                self.framework.mark_compiled(leaf.value)
            # Compare these results again at the next event, in case the compiler reuses their buffers.
            self.previous_results = {
                f"the previous call's {name}": Leaf(leaf.value.detach(), "state", False)
                for name, leaf in tensors.items()
                if leaf.role == "result" and not getattr(leaf.value, "is_cuda", False)
            }
            return leaves | returned

        return self.watch("call", callee.name, callee.options, collect, lambda: run(*args, **kwargs))

    def backward(
        self, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any], compiled_roots: Any = ()
    ) -> Any:
        """Runs a backward pass as an event.

        Under compiled autograd, `compiled_roots` are the tensors that it starts from.
        """
        if not (self.holders or compiled_roots) or not self.enter("backward passes"):
            return run(*args, **kwargs)
        self.find_holders({f"output {i}": Leaf(root, "result") for i, root in enumerate(compiled_roots)})
        holders = list(self.holders.values())
        for holder in holders:
            holder.steps += self.last_kind == "call"
        self.holders = {key: holder for key, holder in self.holders.items() if holder.steps < STEPS_TO_TRACK}
        write_stamps = [self.framework.write_stamp(holder.tensor) for holder in holders]
        hook_gradients: Leaves = {}

        def work() -> Any:
            with contextlib.ExitStack() as stack:
                for holder in holders:
                    stack.enter_context(self.recording_hook_gradient(holder, hook_gradients))
                return run(*args, **kwargs)

        def collect(results: list[Any]) -> Leaves:
            leaves = {f"{h.name}.grad": Leaf(h.tensor.grad, "gradient", True, h.tensor) for h in holders}
            leaves |= self.previous_results  # A backward pass may write to what it has saved.
            for holder, write_stamp in zip(holders, write_stamps) if results else ():
                # A hook may have stepped the optimizer, and cleared the gradient.
                if holder.tensor.grad is None or self.framework.write_stamp(holder.tensor) != write_stamp:
                    leaves[holder.name] = Leaf(holder.tensor, "state", False)
            gradients = results[0] if results and isinstance(results[0], (list, tuple)) else []
            return (
                hook_gradients
                | leaves
                | {f"grad(...)[{i}]": Leaf(g, "gradient") for i, g in enumerate(gradients)}
            )

        return self.watch("backward", "backward", {}, collect, work)

    def recording_hook_gradient(
        self, holder: GradientHolder, hook_gradients: Leaves
    ) -> contextlib.AbstractContextManager[Any]:
        def note(gradient: Any) -> None:
            hook_gradients[f"the gradient that the hooks of {holder.name} get"] = Leaf(
                gradient, "gradient", False
            )

        return self.framework.before_gradient_hooks(holder.tensor, note)

    def probe(self, variables: dict[str, Any]) -> None:
        """Records an event that holds all of the script's variables, so that a repro can choose one to
        compare."""
        walk = VariableWalk(self.framework)
        for name, value in variables.items():
            if not name.startswith("__"):
                walk.variable(name, value)
        if self.enter("probes"):
            self.watch("probe", "probe", {}, lambda results: walk.leaves if results else {}, lambda: None)

    def watch(
        self,
        kind: EventKind,
        name: str,
        options: dict[str, Any],
        collect: Callable[[list[Any]], Leaves],
        work: Function,
    ) -> Any:
        """Runs `work` as an event, and releases `busy`.

        `collect` returns the values to compare. It is called with [] before the work, and with [result] after
        it.
        """
        self.index += 1
        self.last_kind = kind
        event = Event(kind, name, current_site(), options)
        self.guarded(lambda: self.begin(event, self.unwrap_tensors(collect([]))))
        self.reporter.send("event", event)
        graphs, result = self.framework.graphs(), None
        try:
            with self.around():
                result = work()
            return result
        except BaseException as error:
            event.error = describe(error, self.framework.message)
            raise
        finally:
            event.finished, event.graphs = True, self.framework.graphs() - graphs
            self.guarded(lambda: self.finish(event, self.unwrap_tensors(collect([result]))))
            self.reporter.send("finished", event)
            if self.index == self.request.last_event:
                self.reporter.stop()
            self.thread = 0
            self.busy.release()

    def guarded(self, work: Callable[[], None]) -> None:
        """Runs the checker's own code.

        An exception in it ends the run, so that the script can't catch it or be blamed for it.
        """
        try:
            work()
        except Exception as error:
            self.reporter.send("facts", {"failure": f"{type(error).__name__}: {error}"})
            self.reporter.stop()

    def is_tensor(self, leaf: Leaf) -> bool:
        return isinstance(leaf.value, self.framework.tensor)

    def unwrap_tensors(self, leaves: Leaves) -> Leaves:
        """Replaces each wrapper, such as a DTensor, by the plain tensors that it holds."""
        plain = {}
        for name, leaf in leaves.items():
            if not self.is_tensor(leaf):
                plain[name] = leaf
                continue
            self.saw_16_bits |= dtype_of(leaf.value) in FLOAT16_DTYPES
            for path, value in self.framework.contents(leaf.value).items():
                plain[name + path] = leaf._replace(value=value, required=leaf.required and not path)
        return plain

    def widen(self, leaves: Leaves) -> None:
        for leaf in leaves.values():
            if self.is_tensor(leaf) and dtype_of(leaf.value) in FLOAT16_DTYPES:
                self.framework.widen(leaf.value)

    def results(self, result: Any) -> Leaves:
        walk = Walk(self.framework, "result", False)
        walk.variable("result", result)
        return walk.leaves

    def find_holders(self, leaves: Leaves) -> None:
        names = {holder.name for holder in self.holders.values()}
        for name, leaf in leaves.items():
            if not self.is_tensor(leaf) or not self.framework.needs_gradient(leaf.value):
                continue
            if leaf.role == "gradient":  # Paddle's gradients say that they need a gradient themselves.
                continue
            tensors = [leaf.value] if leaf.value.is_leaf else self.framework.gradient_holders(leaf.value)
            for place, tensor in enumerate(tensors):
                label = name if tensor is leaf.value else f"(leaf {place} behind {name})"
                label = f"({label} of call {self.index + 1})" if label in names else label
                self.holders.setdefault(id(tensor), GradientHolder(label, tensor)).steps = 0

    def report_unnamed_parameters(self, tensors: Leaves) -> None:
        """Reports parameters whose gradients are not compared, because the walk did not find them, as behind
        a weak reference."""
        named = {id(leaf.value) for leaf in tensors.values()} | self.holders.keys()
        for name, leaf in tensors.items():
            if any(id(parameter) not in named for parameter in self.framework.parameters_behind(leaf.value)):
                unwatched.report(f"the gradient of a parameter behind {name}, which no variable refers to")

    def random_state(self) -> RandomState:
        return RandomState(
            self.framework.random_state(), pickle.dumps(np.random.get_state()), random.getstate()
        )

    def set_random_state(self, state: RandomState) -> None:
        self.framework.set_random_state(state.framework)
        np.random.set_state(pickle.loads(state.numpy))
        random.setstate(state.python)

    def seed(self, seed: int) -> None:
        self.framework.seed(seed)
        np.random.seed(seed)
        random.seed(seed)
