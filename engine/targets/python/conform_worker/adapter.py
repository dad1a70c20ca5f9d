"""The interface between the worker and a framework's compiler. The implementations are in adapters/."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from conform_worker.catalogue import Op
from conform_worker.locating.traces import Location
from conform_worker.settings import Attribute, Setting
from conform_worker.unchecked_arguments import Arguments


class Placement(NamedTuple):
    """The location of a tensor's elements in memory."""

    address: int
    element_size: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.


class Hints(NamedTuple):
    """Facts about a program that are known before it is compiled.

    Fast paths use them to decide if they apply.
    """

    bypass_front_end: bool  # The program doesn't need Dynamo; see RunOptions::bypass_front_end.
    legal: bool  # The program runs without an error in eager mode.
    outputs: int  # How many values the function returns.
    dynamic: bool = False
    straight_line: bool = True  # The function is a sequence of tensor ops on its arguments.
    compares_each_call: bool = False  # State or number arguments may change, so every call is compared.
    locate: bool = False  # See RunOptions::locate.
    is_self_test: bool = False  # A fast path that fails must raise instead of falling back.


class FastPath(NamedTuple):
    """Temporary changes to a framework that make it compile faster."""

    name: str
    settings: Callable[[Hints], list[Setting]]
    bypasses_stage: bool = False  # It skips a part of the compiler, which might contain the user's code.
    keeps_code: bool = False  # The part that it skips runs after code generation, so the code is unchanged.


class Patterns(Protocol):
    """A compiler's rewrite patterns. See TargetInfo::enabled_patterns."""

    registered: int
    enabled: list[str]
    fired: set[str]  # Since the adapter's `reset`.

    def draw_case(self, seed: int, avoided: list[str]) -> dict[str, Any] | None:
        """Returns a case that resembles a random pattern, or None if that pattern gives none.

        The patterns with the names in `avoided` are drawn only if there are no others.
        """


class Basics(ABC):
    """What both the worker and `check` need from a framework. See adapters/torch_basics.py."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def environment(self) -> str:
        """The description of the environment that the framework's bug template asks for."""

    @abstractmethod
    def placement(self, tensor: Any) -> Placement: ...

    @abstractmethod
    def needs_gradient(self, tensor: Any) -> bool: ...

    @abstractmethod
    def message(self, error: BaseException) -> str:
        """The part of the error's text that says what went wrong."""

    def flag(self, name: str, value: object) -> Setting:
        """Returns a setting for a global flag of the framework. By default, applying that setting raises."""
        return Attribute(f"{__name__}:{name}", value)


class Adapter(Basics):
    #: An unmodelled op runs once for each of these bytes, which fills the memory that the op should not read.
    #: If the results differ, the op has read that memory.
    poison_bytes: tuple[int, ...] = (0xFF,)

    def __init__(self, device: str) -> None:
        self.device = device
        self.graphs = 0
        self.exports = 0  # How often a target's `export` expression has been evaluated since `reset`.
        # For each run of a user's compiler since `reset`: whether it only ran the code that it was given.
        self.unchanged_runs: list[bool] = []
        # Set if the user's compiler makes no graph that the adapter can count. The worker then watches the
        # compiled function to see whether it only calls the original.
        self.watches_function = False
        self.patterns: Patterns | None = None

    @abstractmethod
    def commit(self) -> str:
        """The commit that the framework was built from."""

    @abstractmethod
    def open_device(self) -> None:
        """Called in each process that will make tensors."""

    @abstractmethod
    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        """Returns a new contiguous tensor.

        `values` is int64, float64 or complex64, and is converted to `dtype`.
        """

    @abstractmethod
    def values(self, tensor: Any) -> NDArray[Any]:
        """Returns the tensor's elements, in any NumPy dtype that holds them exactly."""

    @abstractmethod
    def make_leaf(self, tensor: Any) -> None:
        """Makes the tensor require a gradient."""

    @abstractmethod
    def noop_write(self, tensor: Any) -> None:
        """Does a write that changes no value. It raises if autograd forbids writes to the tensor."""

    @abstractmethod
    def saving_copies(self) -> AbstractContextManager[Any]:
        """Returns a context in which autograd saves copies of tensors, which later writes can't affect."""

    def restoring_modes(self) -> AbstractContextManager[Any]:
        """Returns a context that restores modes such as `no_grad`, which a compiler may leave set."""
        return nullcontext()

    def autocast(self, dtype: str) -> AbstractContextManager[Any]:
        raise NotImplementedError("the framework has no autocast on a CPU")

    @abstractmethod
    def seed(self) -> None:
        """Seeds the random number generator as a case with pinned draws does."""

    def jittering_ops(self, seed: int) -> AbstractContextManager[Any] | None:
        """Returns a context that perturbs each op's result by a few units in the last place.

        With seed 0 the ops are intercepted in the same way, but their results are unchanged. Returns None if
        the framework's ops can't be intercepted.
        """
        return None

    @property
    @abstractmethod
    def scope(self) -> dict[str, Any]:
        """The globals for running a statement. `torch` names either framework, because proposals use it."""

    @abstractmethod
    def tensor_ops(self) -> Iterable[Op]:
        """Every op that a case is allowed to call."""

    @functools.cached_property
    def ops(self) -> list[Op]:
        return list(self.tensor_ops())

    @functools.cached_property
    def sized_by_data(self) -> set[str]:
        return {op.name for op in self.ops if op.sized_by_data}

    @abstractmethod
    def tensors_in(self, blocks: list[bytes], layouts: list[dict[str, Any]], poison: int) -> list[Any]:
        """Recreates the engine's tensors, with their layouts, in copies of the engine's blocks of memory."""

    def unsafe_argument(self, name: str, arguments: Arguments) -> str | None:
        """Describes an argument that could make the op write out of bounds. Such a call must not be run."""
        return None

    @abstractmethod
    def is_dense_tensor(self, value: object) -> bool: ...

    @abstractmethod
    def version_of(self, tensor: Any) -> int:
        """Returns the version counter, which changes with every in-place write, even of equal values."""

    @abstractmethod
    def draws_random_numbers(self, work: Callable[[], object]) -> bool:
        """Calls `work`, and returns whether it used the random number generator."""

    def lazy_signs(self, tensor: Any) -> dict[str, bool]:
        return {}

    def switch_to_cpu(self) -> None:
        """Used for the engine's questions, because the engine models the CPU kernels."""
        if self.device != "cpu":
            self.device = "cpu"
            self.leave_device()

    @abstractmethod
    def leave_device(self) -> None: ...

    def memory_of(self, value: object) -> int | None:
        """Returns an identifier of the value's storage, or None if the value is not a tensor with storage."""
        return None

    def import_compiler(self) -> None:
        """Imports the modules that the first compile would, without opening the device."""
        return

    def enter_worker(self, folder: Path) -> None:
        """Called once in each new worker, with the folder that is removed when it ends."""
        self.open_device()

    def use_threads(self, count: int) -> None:
        """Sets the number of CPU threads for the next case, if the framework's cases can choose it."""
        return

    def prepare_for(self, hints: Hints) -> None:
        """Called before a case is compiled."""
        return

    def reset(self) -> None:
        """Makes the compiler forget earlier programs."""
        self.graphs = self.exports = 0
        self.unchanged_runs.clear()
        if self.patterns:
            self.patterns.fired.clear()

    def watch_backends(self) -> None:
        """Makes every later run of a backend's graph append to `unchanged_runs`."""
        return

    def fast_paths(self) -> list[FastPath]:
        """Returns all of the adapter's fast paths. The target file chooses which of them are used."""
        return []

    def watching_code(self, note: Callable[[str], None]) -> list[Setting]:
        """Returns settings under which `note` gets each piece of code that the compiler generates."""
        return []

    def vector_isa(self) -> str:
        """Returns TargetInfo::vector_isa.

        Called after the probe, which is the test program run at startup.
        """
        return ""

    def warnings(self) -> list[str]:
        """Describes what this installation of the target can't test. Called after the probe."""
        return []

    def compiled_a_graph(self) -> bool:
        """Whether the compiler has compiled a graph since `reset`."""
        return self.graphs > 0

    def compiler_ran(self) -> bool:
        return self.watches_function or self.exports > 0 or self.compiled_a_graph()

    def check_probe(self) -> None:
        """Raises if the probe, which has just run, did not go through every stage of the compiler."""
        if not self.exports and not self.compiled_a_graph():
            raise RuntimeError("a test program ran, but eagerly: no graph was compiled")

    @abstractmethod
    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        """Finds where the compiler goes wrong on `function`. Returns None if all of its graphs seem right."""

    def is_fallback(self, error: Exception) -> bool:
        """Whether the compiler would by default run eager mode silently instead of raising this error."""
        return False

    def stack_of_failed_node(self, error: Exception) -> str:
        """Returns the stack trace of the graph's node that the error is about, if that is known."""
        return ""

    def mistraced(self, error: Exception, module: ModuleType, run_eagerly: Callable[[], object]) -> str:
        """Returns an explanation if the error is about a dtype that the tensor doesn't have in eager mode."""
        return ""

    def count_graphs_in(self, owner: type, method: str) -> None:
        """Makes each call of the method count as a graph."""
        original = getattr(owner, method)

        @functools.wraps(original)
        def counted(*args: Any, **kwargs: Any) -> Any:
            self.graphs += 1
            return original(*args, **kwargs)

        setattr(owner, method, counted)
