"""Intercepts each call of a compiled function and each backward pass, and collects the values before and
after it."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import pickle
import random
import threading
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from conform_check import unwatched
from conform_check.execution import Execution
from conform_check.frameworks import CompiledCallable, Framework, Function, dtype_of
from conform_check.records import Actor, Event, EventKind, ExportedCall
from conform_check.state import Leaf, VariableWalk, Walk
from conform_check.tally import FINISHED
from conform_check.turns import Turns
from conform_check.user_code import current_site, describe, is_importing_library

Leaves = dict[str, Leaf]

FLOAT16_DTYPES = ("float16", "bfloat16")
STEPS_TO_TRACK = 8  # Stop tracking a tensor that no call has used for this many training steps.
PREVIOUS = "the previous call's "  # The start of the name of each result of the previous call.
FINGERPRINT_ELEMENTS = 256


class RandomState(NamedTuple):
    framework: bytes
    numpy: bytes
    python: tuple[Any, ...]


@dataclasses.dataclass
class GradientHolder:
    """A tensor that gets a gradient from a compiled call."""

    name: str
    tensor: Any
    steps: int = 0  # The training steps since a call last saw it.


class ThreadState(threading.local):
    """What a watcher keeps for each thread."""

    is_busy = False  # It is in an event. Nested calls are part of that event.
    actor: Actor | None = None
    index = -1  # The index of its latest event.
    events = 0
    last_kind: EventKind | None = None

    def __init__(self, all_holders: list[dict[int, GradientHolder]]) -> None:
        self.previous_results: Leaves = {}
        self.holders: dict[int, GradientHolder] = {}
        all_holders.append(self.holders)


class Watcher:
    """The base class of Recorder, Comparer and Tracer, which override `begin` and `finish`."""

    def __init__(self, framework: Framework, execution: Execution) -> None:
        self.framework = framework
        self.execution = execution
        self.request = execution.request
        self.compiles_at_import = False
        self.saw_16_bits = False
        # In a run that looks for the origin: what finds it in the latest call of an exported model.
        self.locate_in_export: Function | None = None
        self.all_holders: list[dict[int, GradientHolder]] = []  # Of each thread, even one that has ended.
        self.start_process()
        os.register_at_fork(after_in_child=self.start_process)

    def start_process(self) -> None:
        """Sets up what a forked process must not share with its parent."""
        self.thread = ThreadState(self.all_holders)
        self.busy = Turns(self.framework.compiler_modules)
        self.guard = threading.RLock()  # Held while `begin` or `finish` runs.

    @property
    def index(self) -> int:
        """The index of this thread's latest event.

        In an eager run it is final only once the event has finished, since others may finish first.
        """
        return self.thread.index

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
        if not self.thread.is_busy:
            unwatched.report(f"the code from {compiler}")

    def is_nested(self) -> bool:
        """Whether this thread works for an event in progress, as autograd's own threads do."""
        if self.thread.is_busy:
            return True
        kinds = [event.kind for event in list(self.busy.events.values())]
        return "backward" in kinds and self.framework.is_in_backward()

    def call(
        self, callee: CompiledCallable, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if self.request.probes or self.is_nested():
            return run(*args, **kwargs)
        self.notice_compile()
        pythons_generator = None

        def collect(results: list[Any]) -> Leaves:
            nonlocal pythons_generator
            walk = Walk(self.framework, "state", True)
            for place, value in enumerate(args):
                names = callee.parameters
                walk.variable(names[place] if place < len(names) else f"args[{place}]", value)
            for name, value in kwargs.items():
                walk.variable(name, value)
            walk.variable("self", callee.owner)
            leaves = self.thread.previous_results | walk.leaves
            leaves |= {name: Leaf(value, "global") for name, value in self.framework.global_state().items()}
            if not results:
                pythons_generator = random.getstate()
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
            self.thread.previous_results = {
                PREVIOUS + name: Leaf(leaf.value.detach(), "state", False)
                for name, leaf in tensors.items()
                if leaf.role == "result" and not self.framework.may_overwrite(leaf.value)
            }
            return leaves | returned

        return self.watch("call", callee.name, callee.options, collect, lambda: run(*args, **kwargs))

    def backward(
        self, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any], compiled_roots: Any = ()
    ) -> Any:
        """Runs a backward pass as an event.

        Under compiled autograd, `compiled_roots` are the tensors that it starts from.
        """
        if self.is_nested() or not (any(self.all_holders) or compiled_roots):
            return run(*args, **kwargs)
        self.thread.is_busy = True
        self.find_holders({f"output {i}": Leaf(root, "result") for i, root in enumerate(compiled_roots)})
        holders, others = self.age_holders()
        gradients_of_others: list[int] = []
        write_stamps = [self.framework.write_stamp(holder.tensor) for holder in holders]
        hook_gradients: Leaves = {}

        def work() -> Any:
            with contextlib.ExitStack() as stack:
                for holder in holders:
                    stack.enter_context(self.recording_hook_gradient(holder, hook_gradients))
                return run(*args, **kwargs)

        def collect(results: list[Any]) -> Leaves:
            leaves = {f"{h.name}.grad": Leaf(h.tensor.grad, "gradient", True, h.tensor) for h in holders}
            leaves |= self.thread.previous_results  # A backward pass may write to what it has saved.
            checksums = [self.checksum(holder.tensor.grad, None) for holder in others]
            if not results:
                gradients_of_others[:] = checksums
            for holder, before, now in zip(others, gradients_of_others, checksums):
                name = f"{holder.name}.grad"
                if now != before and name in leaves:
                    unwatched.report(f"{name}, which names different tensors in different threads")
                elif now != before:
                    leaves[name] = Leaf(holder.tensor.grad, "gradient", True, holder.tensor)
            for holder, write_stamp in zip(holders, write_stamps) if results else ():
                # A hook may have stepped the optimizer, and cleared the gradient.
                if holder.tensor.grad is None or self.framework.write_stamp(holder.tensor) != write_stamp:
                    leaves[holder.name] = Leaf(holder.tensor, "state", False)
            gradients = results[0] if results and isinstance(results[0], (list, tuple)) else []
            return (
                leaves
                | hook_gradients
                | {f"grad(...)[{i}]": Leaf(g, "gradient") for i, g in enumerate(gradients)}
            )

        return self.watch("backward", "backward", {}, collect, work)

    def age_holders(self) -> tuple[list[GradientHolder], list[GradientHolder]]:
        """Returns the holders of this thread, and those that only other threads have seen.

        Which of the latter exist depends on timing, so a backward pass compares only those that it changes.
        """
        own = dict(self.thread.holders)
        for key, holder in own.items():
            holder.steps += self.thread.last_kind == "call"
            if holder.steps >= STEPS_TO_TRACK:
                del self.thread.holders[key]
        others = {
            key: h for holders in self.all_holders for key, h in list(holders.items()) if key not in own
        }
        return list(own.values()), list(others.values())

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
        if not self.is_nested():
            self.watch("probe", "probe", {}, lambda results: walk.leaves if results else {}, lambda: None)

    def watch(
        self,
        kind: EventKind,
        name: str,
        options: dict[str, Any],
        collect: Callable[[list[Any]], Leaves],
        work: Function,
        exported: ExportedCall | None = None,
    ) -> Any:
        """Runs `work` as an event.

        `collect` returns the values to compare. It is called with [] before the work, and with [result] after
        it.
        """
        event = self.enter(kind, name, options)
        event.exported = exported
        self.guarded(lambda: self.begin(event, self.fingerprinted(event, self.unwrap_tensors(collect([])))))
        self.execution.send("event", event)
        graphs, result = self.framework.graph_runs, None
        try:
            with self.around():
                result = work()
            return result
        except BaseException as error:
            event.error = describe(error, self.framework.message)
            raise
        finally:
            event.finished, event.graphs = True, self.framework.graph_runs - graphs
            self.guarded(lambda: self.finish(event, self.unwrap_tensors(collect([result]))))
            self.leave(event)
            if self.index == self.request.last_event:
                self.execution.tally.await_earlier(self.index)
                self.execution.stop()
            self.wait_if_beyond_last_event()
            self.thread.is_busy = False

    def enter(self, kind: EventKind, name: str, options: dict[str, Any]) -> Event:
        thread = self.thread
        thread.is_busy = True
        thread.actor = thread.actor or self.execution.new_actor(self.framework.rank())
        event = Event(kind, name, current_site(), options, actor=thread.actor)
        self.busy.acquire(event)
        thread.index, thread.last_kind = self.execution.tally.count(), kind
        thread.events += 1
        return event

    def leave(self, event: Event) -> None:
        with self.guard:
            if event.index is None:
                event.index = self.thread.index = self.execution.tally.take_next_index()
            self.execution.send("finished", event)
            self.guarded(self.execution.send_facts)
            if self.request.last_event is not None and event.index <= self.request.last_event:
                self.execution.tally.mark(event.index, FINISHED)
        self.busy.release()

    def wait_if_beyond_last_event(self) -> None:
        """Keeps this thread from ending the run while another one is in the last event."""
        last = self.request.last_event
        if last is not None and self.index > last and self.execution.tally.has_begun(last):
            threading.Event().wait()

    def checksum(self, value: Any, most_elements: int | None) -> int:
        if isinstance(value, self.framework.tensor):
            try:
                value = self.framework.read(next(iter(self.framework.contents(value).values())))
            except Exception:  # It is reported as unreadable if it matters.
                return 0
        if not isinstance(value, np.ndarray):
            return zlib.crc32(ascii(value).encode())
        step = value.size // most_elements | 1 if most_elements else 1
        return zlib.crc32(value.flat[::step].tobytes())

    def fingerprinted(self, event: Event, leaves: Leaves) -> Leaves:
        if not event.actor.keeps_order and event.kind == "call":
            values = (leaf.value for name, leaf in leaves.items() if not name.startswith(PREVIOUS))
            event.fingerprint = tuple(self.checksum(value, FINGERPRINT_ELEMENTS) for value in values)
        return leaves

    def guarded(self, work: Callable[[], None]) -> None:
        """Runs the checker's own code.

        An exception in it ends the run, so that the script can't catch it or be blamed for it.
        """
        try:
            with self.guard:
                work()
        except Exception as error:
            self.execution.fail(error)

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
        names = {holder.name for holder in self.thread.holders.values()}
        for name, leaf in leaves.items():
            if not self.is_tensor(leaf) or not self.framework.needs_gradient(leaf.value):
                continue
            if leaf.role == "gradient":  # Paddle's gradients say that they need a gradient themselves.
                continue
            tensors = [leaf.value] if leaf.value.is_leaf else self.framework.gradient_holders(leaf.value)
            for place, tensor in enumerate(tensors):
                label = name if tensor is leaf.value else f"(leaf {place} behind {name})"
                label = f"({label} of call {self.thread.events})" if label in names else label
                self.thread.holders.setdefault(id(tensor), GradientHolder(label, tensor)).steps = 0

    def report_unnamed_parameters(self, tensors: Leaves) -> None:
        """Reports parameters whose gradients are not compared, because the walk did not find them, as behind
        a weak reference."""
        named = {id(leaf.value) for leaf in tensors.values()} | self.thread.holders.keys()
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
