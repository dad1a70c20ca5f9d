"""Runs one call of an exported model as an event."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from conform_check import unwatched
from conform_check.exported.models import Arguments, Call, Loaded, NotCompared
from conform_check.exported.reference import Reference, copied, tensors_in
from conform_check.frameworks import dtype_of
from conform_check.graph import TensorForm
from conform_check.log import sharing
from conform_check.records import ExportedCall, InputForm, Sample
from conform_check.state import PLAIN, Leaf, Walk
from conform_check.watcher import Leaves, Watcher

MOST_CALLS_IN_REPRO = 8


@contextlib.contextmanager
def keeping_random_state(watcher: Watcher) -> Iterator[None]:
    before = watcher.random_state()
    try:
        yield
    finally:
        if watcher.random_state() != before:
            watcher.set_random_state(before)


def as_leaves(values: dict[str, Any], required: bool = True) -> Leaves:
    return {name: Leaf(value, "state", required) for name, value in values.items()}


class CallEvent:
    """One call of an exported model, or of the eager model that stands for it in an eager run.

    The event's results are copies, so the comparison doesn't overwrite what the script gets.
    """

    def __init__(
        self, watcher: Watcher, loaded: Loaded, call: Call, run: Callable[[], Any], is_example: bool
    ) -> None:
        """`run` calls the exported model."""
        self.watcher, self.framework = watcher, watcher.framework
        self.loaded, self.export, self.runtime = loaded, loaded.export, loaded.runtime
        self.call = call
        self.run = run
        self.runs_export = watcher.request.compiled and self.export.stand_in is None
        self.about = ExportedCall(self.export.exporter, self.export.site, self.runtime.name, is_example)
        self.name = f"{self.export.name} in {self.runtime.name}"

    def watch(self) -> None:
        runtime = self.runtime
        options = {"exporter": runtime.exporter, "target": runtime.target, "stages": self.export.stages}
        name = f"{self.name}, on example inputs," if self.about.is_example else self.name
        # The event has recorded the error. If it is the exported model's, the script gets it later.
        with keeping_random_state(self.watcher), contextlib.suppress(Exception):
            self.watcher.watch("call", name, options, self.collect, self.work, self.about)

    def collect(self, results: list[Any]) -> Leaves:
        return self.after(results[0]) if results else self.before()

    def before(self) -> Leaves:
        self.inputs = self.call.inputs
        if not self.runs_export:
            self.inputs = self.copy_inputs()
            self.reference = self.prepare_reference()
        self.tensors = tensors_in(self.framework, self.inputs)
        # The inputs come first, since the events of threads are matched by their first values.
        leaves = as_leaves(self.tensors | self.state())
        leaves |= {name: leaf for name, leaf in self.weights().items() if name not in leaves}
        if self.watcher.request.sample is Sample.FLOAT32:
            self.watcher.widen(leaves | as_leaves(tensors_in(self.framework, {"self": self.reference.model})))
        return leaves

    def after(self, result: Any) -> Leaves:
        leaves = {name: leaf for name, leaf in self.watcher.results(result).items() if leaf.role == "result"}
        if self.runtime.shows_writes:
            leaves |= as_leaves(self.tensors | self.state())
        return self.weights() | {
            name: leaf._replace(value=self.cloned(leaf)) for name, leaf in leaves.items()
        }

    def cloned(self, leaf: Leaf) -> Any:
        value = leaf.value
        if not isinstance(value, self.framework.tensor):
            return value.copy() if isinstance(value, np.ndarray) else value
        is_weight = leaf.role == "state" and value.is_leaf and self.framework.needs_gradient(value)
        return value if is_weight else value.detach().clone()

    def copy_inputs(self) -> dict[str, Any]:
        if self.runtime.shows_writes:  # The inputs may then share memory.
            inputs: dict[str, Any] = copied(self.framework, self.call.inputs)
            return inputs
        return {
            name: self.framework.from_numpy(v) if isinstance(v, np.ndarray) else copied(self.framework, v)
            for name, v in self.call.inputs.items()
        }

    def prepare_reference(self) -> Reference:
        loaded, framework = self.loaded, self.framework
        state = {name: framework.read(tensor) for name, tensor in loaded.state().items()}
        if loaded.reference is None:
            loaded.reference = (self.export.stand_in or self.export.reference.copy)()
            state = self.export.state | state
        for name, values in state.items():
            if (tensor := loaded.reference.tensor_at(name)) is not None:
                framework.write(tensor, values)
        return loaded.reference

    def state(self) -> dict[str, Any]:
        state = self.loaded.state()
        return {f"self.{k}": v if self.runs_export else self.reference.tensor_at(k) for k, v in state.items()}

    def weights(self) -> Leaves:
        """The eager model's parameters, which the samples of the rounding analysis perturb."""
        if self.watcher.request.compiled or not isinstance(self.reference.model, self.framework.module):
            return {}
        return as_leaves({f"self.{k}": v for k, v in self.reference.model.named_parameters()}, required=False)

    def work(self) -> Any:
        self.framework.count_graph_run()
        if self.watcher.request.locating:
            locate, arguments = self.export.locate, self.call.arguments(self.copy_inputs())
            self.watcher.locate_in_export = locate and functools.partial(locate, arguments)
        try:
            result = self.call.actual(self.run()) if self.runs_export else self.run_reference()
        except NotCompared as what:
            self.decline(str(what))
            raise
        except Exception as error:
            request, reason = self.watcher.request, ""
            if request.compiled and re.search(self.runtime.declines, repr(error)):
                reason = f"that {self.runtime.name} declines"
            elif request.log is None:  # An exported model doesn't promise to check what eager mode checks.
                reason = f"on which the eager model raises {type(error).__name__}"
            if reason:
                call = f"a call of {self.export.name} {reason}"
                self.decline(self.export.unchecked(self.export.stages[-1]) if self.about.is_example else call)
            raise
        if not self.about.is_example:
            for stage in self.export.stages:
                unwatched.withdraw(self.export.unchecked(stage))
        return result

    def decline(self, what: str) -> None:
        self.about.is_declined = True
        unwatched.report(what)

    def run_reference(self) -> Any:
        request, loaded = self.watcher.request, self.loaded
        args, kwargs = self.call.arguments(self.inputs)
        if request.reduced and request.log is None:
            self.note_forms((args, kwargs))
        with_state = self.checksums_with_state() if loaded.stateful and request.log is None else None
        inputs, state = self.checksums(self.tensors), self.hidden_state()
        result = self.call.expected(self.reference(*args, **kwargs))
        if with_state is not None and with_state != self.checksums(result):
            unwatched.report(
                f"the state that {self.export.name} carries from call to call, which changes its results but "
                f"which {self.runtime.name} does not keep"
            )
        if self.hidden_state() != state:
            loaded.stateful, loaded.reference = loaded.stateful or self.reference, None
        if self.checksums(self.tensors) != inputs:
            self.note_writes_to_inputs()
        return result

    def note_writes_to_inputs(self) -> None:
        if not self.runtime.shows_writes and self.watcher.request.log is None:
            note = f"{self.export.name} writes to its inputs, but {self.runtime.name} doesn't promise to"
            self.watcher.execution.send("note", f"{note}, so only the results were compared")
        if sharing(self.framework, as_leaves(self.tensors), list(self.tensors)):
            raise NotCompared(
                f"a call of {self.name} that writes to inputs which share memory, since an export assumes "
                "that they don't"
            )

    def checksums(self, value: Any) -> list[int]:
        walk = Walk(self.framework, "state", False)
        walk.variable("value", value)
        # A parameter is left out, since it is large and a call seldom changes it.
        return [
            self.watcher.checksum(leaf.value, None)
            for name, leaf in walk.leaves.items()
            if leaf.role == "state" and f"{name}.grad" not in walk.leaves
        ]

    def hidden_state(self) -> list[int]:
        return (
            [] if self.runtime.keeps_state else self.checksums([self.reference.model, self.reference.values])
        )

    def checksums_with_state(self) -> list[int]:
        assert self.loaded.stateful is not None
        with keeping_random_state(self.watcher), contextlib.suppress(Exception):
            args, kwargs = self.call.arguments(self.copy_inputs())
            return self.checksums(self.call.expected(self.loaded.stateful(*args, **kwargs)))
        return []

    def note_forms(self, arguments: Arguments) -> None:
        def form_of(value: Any) -> Any:
            if isinstance(value, self.framework.tensor):
                form = TensorForm(dtype_of(value), tuple(value.shape), False)
                return InputForm(
                    form, () if value.is_contiguous() else self.framework.placement(value).strides
                )
            if type(value) in (list, tuple):
                return type(value)(map(form_of, value))
            if type(value) is dict:
                return {key: form_of(item) for key, item in value.items()}
            return value if type(value) in PLAIN else ...

        forms = self.loaded.forms
        forms[MOST_CALLS_IN_REPRO - 1 :] = [form_of(arguments)]
        self.about.forms = list(forms)
