"""What the hooks on each exporter and runtime use to follow a model and to compare its calls."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import hashlib
import os
import weakref
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar

from conform_check import unwatched
from conform_check.exported.calls import CallEvent, keeping_random_state
from conform_check.exported.models import Call, Export, Loaded, NotCompared, Runtime, unknown
from conform_check.exported.reference import Reference, tensors_in
from conform_check.frameworks import Function
from conform_check.state import Walk
from conform_check.user_code import current_site, describe
from conform_check.watcher import RandomState, Watcher

T = TypeVar("T")

# A hook takes the arguments of the function that it follows. That function runs at the hook's `yield`, which
# gives its result.
Steps = Generator[None, Any, None]


def contents_of(file: Any) -> bytes:
    """Reads a path, a buffer or an open file, without moving its position."""
    if isinstance(file, bytes):
        return file
    if hasattr(file, "getvalue"):
        return bytes(file.getvalue())
    if not isinstance(file, (str, os.PathLike)):
        file.flush()
        file = file.name
    return Path(file).read_bytes()


def digest_of(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents)).hexdigest()


class Follower:
    def __init__(self, watcher: Watcher) -> None:
        self.watcher, self.framework, self.request = watcher, watcher.framework, watcher.request
        # A file is known by its contents, so the script may move it, and any change to it is noticed.
        self.files: dict[str, Export] = {}
        # The options of runtimes that change what a model computes, and the sessions made with them.
        self.altered: weakref.WeakSet[Any] = weakref.WeakSet()
        self.counts: collections.Counter[str] = collections.Counter()  # Of the exports of each name.
        self.framework.exclude_from_compiling(Follower.is_passive)

    def is_passive(self) -> bool:
        """Whether an exporter or a runtime is being used by a compiler or by us, and not by the script."""
        return self.request.probes or self.watcher.is_nested()

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        thread = self.watcher.thread
        before, thread.is_busy = thread.is_busy, True
        try:
            yield
        finally:
            thread.is_busy = before

    def attempt(self, name: str, work: Callable[[], T]) -> T | None:
        """Does some of the checker's own work. If that fails, the script goes on, and the model is reported
        as not compared."""
        try:
            with self.busy(), keeping_random_state(self.watcher):
                return work()
        except NotCompared as reason:
            unwatched.report(str(reason))
        except Exception as error:
            unwatched.report(f"a model that check could not follow through {name} ({type(error).__name__})")
        return None

    def run_for_script(self, run: Callable[[], T]) -> T:
        try:
            with self.busy():
                return run()
        except Exception as error:
            summary = describe(error, self.framework.message).summary
            self.watcher.execution.send("facts", {"error of an export": summary})
            raise

    def replace(self, owner: Any, name: str, replacement: Function) -> None:
        """Makes the script's calls of a function go to `replacement`, which gets the original first."""
        original, is_tracing = getattr(owner, name), self.framework.is_tracing

        @functools.wraps(original)
        def replaced(*args: Any, **kwargs: Any) -> Any:
            if (self.framework.name == "torch" and is_tracing()) or self.is_passive():
                return original(*args, **kwargs)
            return replacement(original, *args, **kwargs)

        self.framework.exclude_from_compiling(replaced)
        setattr(owner, name, replaced)

    def follow(
        self, owner: Any, name: str, hook: Callable[..., Steps], through: Function | None = None
    ) -> None:
        """Adds a hook to a function that makes or loads a model. `through` may change how that is called."""

        def followed(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            def begin() -> Steps | None:
                steps = hook(*args, **kwargs)
                return steps if next(steps, True) is None else None

            def end(steps: Steps) -> None:
                with contextlib.suppress(StopIteration):
                    steps.send(result)

            steps = self.attempt(name, begin)
            run = functools.partial(through, original) if through else original
            with contextlib.closing(steps) if steps else contextlib.nullcontext():
                result = self.run_for_script(lambda: run(*args, **kwargs))
                if steps:
                    self.attempt(name, functools.partial(end, steps))
            return result

        if hasattr(owner, name):  # Not every release has every function.
            self.replace(owner, name, followed)

    def note_altering(self, owner: Any, name: str, alters: Function = lambda *_, **_named: True) -> None:
        """Adds a runtime's options to `altered` when that method gets arguments for which `alters` holds."""

        def hook(options: Any, /, *args: Any, **kwargs: Any) -> Steps:
            yield
            if alters(*args, **kwargs):
                self.altered.add(options)

        self.follow(owner, name, hook)

    def synchronize(self, name: str, model: Any) -> None:
        """Gives the model the eager run's weights before an exporter copies them. They differ between runs
        if, for example, it was trained on data from a system seed."""
        if self.framework.is_autocasting():
            raise NotCompared(f"{name}, which is exported under autocast")
        walk = Walk(self.framework, "state", True)
        walk.variable("self", model)
        leaves = {k: leaf for k, leaf in walk.leaves.items() if leaf.role == "state"}
        self.watcher.watch("export", name, {}, lambda results: {} if results else leaves, lambda: None)
        self.watcher.thread.is_busy = True  # The end of the event has cleared it, but the hook goes on.

    def start(self, exporter: str, model: Any) -> Export:
        """Takes a copy of the eager model that the script is about to export."""
        name = getattr(model, "__name__", type(model).__name__)
        self.synchronize(name, model)
        try:
            reference = Reference(self.framework, model)
        except Exception as error:
            raise NotCompared(f"the export of {name}, which copy.deepcopy can't copy") from error
        self.counts[name] += 1
        return Export(name, self.counts[name], exporter, current_site(), reference)

    def through_stage(self, export: Export, stage: str, make: Function | None = None) -> Export:
        """Adds a stage. If this run tests that stage, `make` returns its version of the model."""
        stand_in = export.stand_in
        if make and self.request.export_stage == stage:
            stand_in = Reference(self.framework, make()).copy
        stages = tuple(dict.fromkeys([*export.stages, stage]))
        return dataclasses.replace(export, stages=stages, stand_in=stand_in)

    def compare_examples(self, loaded: Loaded, call: Call, run: Callable[[], Any]) -> None:
        """`run` calls a private copy of the exported model with the inputs of `call`."""
        CallEvent(self.watcher, loaded, call, run, is_example=True).watch()

    def call(
        self, loaded: Loaded | None, runtime: Runtime, prepare: Callable[[Loaded], Call], run: Callable[[], T]
    ) -> T:
        """Makes one of the script's calls of an exported model, and compares it."""
        outcome: list[tuple[Any, Exception | None, RandomState]] = []

        def run_once() -> Any:
            if not outcome:
                try:
                    outcome.append((self.run_for_script(run), None, self.watcher.random_state()))
                except Exception as raised:
                    outcome.append((None, raised, self.watcher.random_state()))
            elif self.watcher.random_state() != outcome[0][2]:
                self.watcher.set_random_state(outcome[0][2])
            result, error, _ = outcome[0]
            if error:
                raise error
            return result

        def compare() -> bool:
            if loaded is None or loaded.fingerprint() != loaded.last_fingerprint:
                raise unknown(runtime)
            if self.framework.is_autocasting() or self.framework.is_tracing():
                raise NotCompared(f"calls of {loaded.export.name} under autocast or in static graph mode")
            CallEvent(self.watcher, loaded, prepare(loaded), run_once, is_example=False).watch()
            return True

        is_compared = self.attempt(runtime.name, compare)
        result: T = run_once()
        if loaded and is_compared:
            loaded.last_fingerprint = loaded.fingerprint()
            self.report_gradients_through(result, loaded.export.name)
        return result

    def report_gradients_through(self, result: Any, name: str) -> None:
        for tensor in tensors_in(self.framework, {"result": result}).values():
            if isinstance(tensor, self.framework.tensor) and self.framework.needs_gradient(tensor):
                tensor.register_hook(lambda _: unwatched.report(f"the gradients of the exported {name}"))
