"""The records that describe an exported model, from its export to one of its calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from conform_check.exported.reference import Reference
from conform_check.records import Site

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class NotCompared(Exception):
    """Its message names what can't be compared, and says why."""


class Runtime(NamedTuple):
    """What runs an exported model, and what it promises."""

    name: str
    exporter: str  # What reports call the compiler.
    target: str  # The built-in target that is closest to it.
    declines: str  # Matches the errors for inputs or ops that it doesn't accept.
    shows_writes: bool = False  # The caller sees what the model writes to its inputs.
    keeps_state: bool = True  # A call sees what the previous one wrote to the model.


@dataclasses.dataclass(frozen=True)
class Export:
    """A model that the script has exported. Each further step, such as saving it, gives a new Export."""

    name: str
    number: int  # It tells apart the exports of models with the same name.
    exporter: str  # The function that the script passed the eager model to, at `site`.
    site: Site | None
    reference: Reference  # Only copies of it are called.
    examples: Arguments = ((), {})
    stages: tuple[str, ...] = ()  # Those that it has passed through.
    # The values of its parameters and buffers, if the script could change them after `reference` was taken.
    state: dict[str, Any] = dataclasses.field(default_factory=dict)
    # In a run that tests an earlier stage, this makes that stage's version of the model.
    stand_in: Callable[[], Reference] | None = None
    # In a run that looks for the origin, this finds it, given the arguments and a tolerance.
    locate: Callable[..., Any] | None = None
    interface: Any = None  # How a runtime's flat lists of tensors map to the model's arguments and results.

    def unchecked(self, stage: str) -> str:
        """Returns the message that this stage was not compared. It is withdrawn if a later call is."""
        place = f" in line {self.site.line}" if self.site else ""
        return (
            f"export {self.number} of {self.name}{place}, which could not be run on example inputs after "
            f"the {stage} stage"
        )


class Loaded:
    """An exported model that is ready to be called, and has its own state."""

    def __init__(
        self,
        export: Export,
        runtime: Runtime,
        state: Callable[[], dict[str, Any]] = dict,
        fingerprint: Callable[[], object] = tuple,
    ) -> None:
        """`state` returns the parameters and buffers whose changes the eager model can follow. The result of
        `fingerprint` changes if the script changes anything else about the model."""
        self.export = export
        self.runtime = runtime
        self.state = state
        self.fingerprint = fingerprint
        self.last_fingerprint = fingerprint()
        self.reference: Reference | None = None
        # If the runtime keeps no state: a copy of the eager model that does, once a call has changed it.
        self.stateful: Reference | None = None
        self.forms: list[Any] = []  # The shapes and dtypes of its calls' arguments, for a repro.


class Call(NamedTuple):
    inputs: dict[str, Any]  # As the runtime gets them, by name.
    arguments: Callable[[dict[str, Any]], Arguments]  # Turns copies of those into the eager model's.
    # These make the eager model's result and the runtime's comparable.
    expected: Callable[[Any], Any] = lambda result: result
    actual: Callable[[Any], Any] = lambda result: result


def unknown(runtime: Runtime) -> NotCompared:
    return NotCompared(
        f"a model in {runtime.name} that was changed after its export, or that this process did not export"
    )


def altered(runtime: Runtime) -> NotCompared:
    return NotCompared(f"a model in {runtime.name} whose options may replace weights or lower precision")


def as_outputs(results: Sequence[Any], count: int, tensor: type) -> list[Any]:
    """Picks the eager model's flattened results that a runtime with `count` outputs returns.

    An exporter drops None, and numbers that are constant.
    """
    for kinds in ((tensor,), (tensor, int, float)):
        if len(kept := [result for result in results if isinstance(result, kinds)]) == count:
            return kept
    raise NotCompared("an exported model whose outputs can't be matched with the eager model's results")
