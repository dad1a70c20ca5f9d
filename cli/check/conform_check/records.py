"""What the checker asks of one run of a script, and what the run reports.

Every Python process of a run loads this file, so it imports only the standard library.
"""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from conform_check.deviation import Deviation
    from conform_check.graph import TensorForm

FRAMEWORKS = {"torch": "torch_compile", "paddle": "paddle_static"}  # Each with its module in frameworks/.
SEED = 0

# In a run's folder: a line for each thing that the run could not compare.
SKIPPED_FILE = "skipped"
WITHDRAWN = "-"  # A line that starts with this cancels the line that is the rest of it.

# A "watched" run checks itself against the log that its request names, or else writes a log. A "plain" run
# executes the script with no instrumentation. A "describe" run only reports the environment. A "pieces" run
# reports pieces of the script's graphs, and compiles nothing.
Mode = Literal["watched", "plain", "describe", "pieces"]
# "missed" stands for an event of the eager run that this run never began, although it began a later one.
# "export" comes just before an export, and only gives the model the eager run's weights.
EventKind = Literal["call", "backward", "export", "probe", "missed"]
# The kinds of a verdict, and "input" for a value that already differed before the event.
Kind = Literal[
    "crash", "timeout", "legality", "shape", "dtype", "value", "mutation", "alias", "gradient", "input"
]
Side = Literal["", "eager", "static"]  # "static" is the compiled run, as in the JSON output.
Topic = Literal["event", "finished", "difference", "note", "error", "facts", "end"]  # Of a run's report.


class Site(NamedTuple):
    file: str
    line: int


class Error(NamedTuple):
    summary: str  # One line.
    gist: str  # The summary without names and numbers, which change as a script is reduced.
    text: str  # Includes chained exceptions. It is matched against a target's refusal rules.
    traceback: str
    site: Site | None


class Sample(enum.Enum):
    """The ways of repeating an eager run, to learn what other than the compiler can change a value."""

    AGAIN = "unchanged, to find values that are nondeterministic"
    FILLED = "with new memory filled, to find tensors that hold uninitialized memory"
    JITTERED = "with its inputs and each op's result moved by a few units in the last place"
    INTERCEPTED = "with each op intercepted as for jittering, but nothing moved"
    INPUTS = "with only its inputs moved"
    WIDE = "with each op computed in float64"
    FLOAT32 = "with float32 in place of 16-bit floats"
    RESEEDED = "with different random numbers within the calls"


class Launcher(NamedTuple):
    """How to start something other than a plain script."""

    kind: Literal["module", "command", "notebook"]
    name: str = ""  # The module, or the command's program.


class Locating(NamedTuple):
    error: float  # The size of the difference to look for, as a fraction of a tensor's norm.
    is_backward: bool  # The last event is a backward pass.
    # In a second run of torch.compile: the number of the compile whose graph should return every node's
    # value, and the tolerance at which the first run found it wrong.
    exposing: int = -1
    tolerance: float = 0
    eager_steps: bytes = b""  # In Paddle's compiled run: the pickled steps that the eager run has reported.


@dataclass(frozen=True)
class Request:
    # For a module or a command, this is known only after the verdict. It is then the user's Python file in
    # the process that diverged.
    script: str
    arguments: list[str]
    launcher: Launcher | None = None
    path: list[str] = field(default_factory=list)  # More folders that a plain script can import from.
    mode: Mode = "watched"
    seconds: float | None = None
    log: Path | None = None  # The folder of the eager run to compare with.
    last_event: int | None = None  # The run ends after the event with this index.
    sources: dict[str, str] = field(default_factory=dict)  # Text to run in place of the user's files.
    tree: ast.Module | None = None  # What to trace.
    reduced: bool = False  # The reducer edited the script, so it is untrusted and gets no network.
    probes: bool = False  # The events are the calls of `__probe__`, and no others.
    no_dropout: bool = False
    float32: bool = False  # Autocast is off, and a call's 16-bit tensors become float32.

    compiled: bool = False
    same_random: bool = False  # The compiler should draw the numbers that eager mode does.
    # These override the arguments that the script passes to the compiler.
    options: dict[str, Any] = field(default_factory=dict)
    export_stage: str = ""  # Exported models are compared as they are after this stage.
    export_options: dict[str, Any] = field(default_factory=dict)  # For torch.onnx.export.
    optimizes: bool = True  # A runtime for exported models may optimize their graphs.
    switch: dict[str, Any] | None = None  # A switch from the target file, which turns one pass off.
    no_caches: bool = False
    locating: Locating | None = None  # The run records the compiler's graphs, and examines them at its end.
    uncompiled: str = ""  # The path of a submodule that should not be compiled.
    prelude: str = ""  # Statements to run first.

    sample: Sample | None = None
    seed: int = 0
    wanted: frozenset[tuple[int, str]] = frozenset()  # What a sample measures, by event and name.

    @property
    def is_command(self) -> bool:
        return self.launcher is not None and self.launcher.kind == "command"

    @property
    def records_whole_script(self) -> bool:
        return self.mode == "watched" and self.log is None and not self.reduced


class Actor(NamedTuple):
    """The thread in which an event happens."""

    process: int = 0
    thread: int = 0  # 0 is the main thread.
    in_first_process: bool = True
    rank: int | None = None
    program: str = ""  # The process's main file, if that is the user's.
    names: tuple[str, ...] = ()  # These are usually the same in every run. They may be private.

    @property
    def key(self) -> tuple[int, int]:
        """Identifies the thread within one run."""
        return self.process, self.thread

    @property
    def group(self) -> tuple[bool, int | None, bool]:
        """A thread can repeat only the events of threads in the same group."""
        return self.in_first_process, self.rank, self.thread == 0

    @property
    def keeps_order(self) -> bool:
        """Whether the thread has the same events in every run, unlike a worker in a pool."""
        return self.thread == 0 and (self.in_first_process or self.rank is not None)


class InputForm(NamedTuple):
    form: TensorForm
    strides: tuple[int, ...]  # Empty if the tensor is contiguous.


@dataclass
class ExportedCall:
    """What an event that calls an exported model adds to an Event."""

    exporter: str  # The function that the script passed the eager model to, at `site`.
    site: Site | None
    runtime: str
    is_example: bool  # The checker makes the call, on the example inputs.
    is_declined: bool = False  # It has been reported as not compared.
    # For a reduced script: the arguments of the model's calls so far, with an InputForm for each tensor.
    forms: list[Any] = field(default_factory=list)


@dataclass
class Event:
    """A call of a compiled function, or a backward pass.

    The eager run numbers the events of all its threads in the order in which they finish, so no event has to
    wait for what follows a later one. Other runs give each event the index of the one that it repeats.
    """

    kind: EventKind
    name: str
    site: Site | None
    options: dict[str, Any]
    finished: bool = False
    error: Error | None = None
    draws: bool = False  # It drew from the framework's or NumPy's random generator.
    graphs: int = 0  # The compiled graphs that it ran.
    outputs: list[str] = field(default_factory=list)  # The tensors that it returned or changed.
    unread: list[str] = field(default_factory=list)  # The tensors whose elements can't be read.
    actor: Actor = field(default_factory=Actor)
    index: int | None = None
    position: int = 0  # Of its record, in its process's log.
    fingerprint: tuple[int, ...] = ()  # A checksum of each value before it, unless its thread keeps order.
    overlaps: bool = False  # Another thread of its process was in an event at the same time.
    exported: ExportedCall | None = None


class Difference(NamedTuple):
    event: int
    kind: Kind
    name: str  # A Python expression for the value, such as `self.weight.grad`.
    deviation: Deviation
    other: str = ""  # For "alias": the value that it shares memory with on one side only.
    side: Side = ""  # The run that raised, crashed or shares memory.
    error: Error | None = None


@dataclass
class Run:
    folder: Path
    events: list[Event] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # Merged over all processes.
    processes: dict[int, dict[str, Any]] = field(default_factory=dict)  # The facts of each.
    crashed: set[int] = field(default_factory=set)  # The child processes that crashed.
    error: Error | None = None  # The exception that ended the script.
    death: str = ""  # How the process died, such as "killed by SIGSEGV".
    denied: str = ""  # A message about the writes that the sandbox denied, with advice.
    timed_out: bool = False
    seconds: float = 0

    @property
    def failed(self) -> bool:
        return bool(self.error or self.death or self.timed_out)

    @property
    def reached(self) -> int:
        """The number of events before the first that did not finish."""
        return next(
            (index for index, event in enumerate(self.events) if not event.finished), len(self.events)
        )


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:3]) + (f" and {len(unique) - 3} more" if len(unique) > 3 else "")


def count_of_events(count: int) -> str:
    if count == 1:
        return "1 compiled call or backward pass"
    return f"{count} compiled calls and backward passes"
