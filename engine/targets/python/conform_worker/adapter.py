"""What the worker needs from a target."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from conform_worker.catalogue import Op
from conform_worker.locating.traces import Location
from conform_worker.settings import Attribute, Setting
from conform_worker.unchecked_arguments import Arguments


class Placement(NamedTuple):
    """Where a tensor's elements lie."""

    address: int
    element_size: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.


class Hints(NamedTuple):
    """What is known of a program before it is compiled."""

    bypass_front_end: bool  # RunOptions::plain.
    legal: bool  # It returns in eager mode.
    outputs: int
    dynamic: bool = False
    straight_line: bool = True  # Its function is one tensor op after another, on its arguments.
    compares_each_call: bool = (
        False  # Its state or its numbers may change between calls, which are all compared.
    )
    locate: bool = False  # RunOptions::locate.
    is_self_test: bool = False  # The shortcuts are being tested, so one that fails must not fall back.


class FastPath(NamedTuple):
    """Settings under which a program compiles sooner."""

    name: str
    settings: Callable[[Hints], list[Setting]]
    bypasses_stage: bool = False  # It goes round a part of the compiler, where the user's code might be.


class Adapter(ABC):
    #: A statement runs once with each of these bytes in the memory that it should not read.
    poison_bytes: tuple[int, ...] = (0xFF,)

    def __init__(self, device: str) -> None:
        self.device = device
        self.graphs = 0
        # Of a user's compiler: for each run since `reset`, whether it was of the code as it was given.
        self.unchanged_runs: list[bool] = []
        self.watches_function = False  # That compiler makes no graph that the adapter could count.

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def commit(self) -> str:
        """The one that the framework was built from."""

    @abstractmethod
    def environment(self) -> str:
        """What the framework's bug template asks for."""

    @abstractmethod
    def open_device(self) -> None:
        """Called in each process that will make tensors."""

    @abstractmethod
    def tensor(self, values: NDArray[Any], dtype: str) -> Any:
        """A new contiguous tensor. The values are int64, float64 or complex64, and fit the dtype."""

    @abstractmethod
    def values(self, tensor: Any) -> NDArray[Any]:
        """The elements, in any NumPy dtype that holds them exactly."""

    @abstractmethod
    def make_leaf(self, tensor: Any) -> None:
        """From now on it needs a gradient."""

    @abstractmethod
    def needs_gradient(self, tensor: Any) -> bool: ...

    @abstractmethod
    def noop_write(self, tensor: Any) -> None:
        """Changes no value, but raises if autograd forbids writes to the tensor."""

    @abstractmethod
    def saving_copies(self) -> AbstractContextManager[Any]:
        """While it lasts, autograd saves a copy of each tensor, which no later write can spoil."""

    def jittering_ops(self, seed: int) -> AbstractContextManager[Any] | None:
        """While it lasts, each op's result is off by a few units in the last place. None if unsupported.

        With seed 0 the ops are intercepted in the same way, and nothing is moved.
        """
        return None

    @abstractmethod
    def placement(self, tensor: Any) -> Placement: ...

    @property
    @abstractmethod
    def scope(self) -> dict[str, Any]:
        """The globals of a statement. A proposed one says `torch` for either framework."""

    @abstractmethod
    def tensor_ops(self) -> Iterable[Op]:
        """All that a case may call."""

    @functools.cached_property
    def ops(self) -> list[Op]:
        return list(self.tensor_ops())

    @functools.cached_property
    def sized_by_data(self) -> set[str]:
        return {op.name for op in self.ops if op.sized_by_data}

    @abstractmethod
    def tensors_in(self, blocks: list[bytes], layouts: list[dict[str, Any]], poison: int) -> list[Any]:
        """Tensors that lie in copies of the blocks of memory as the engine has them."""

    def unsafe_argument(self, name: str, arguments: Arguments) -> str | None:
        """One with which the op's kernel may write outside its memory, so that the call must not run."""
        return None

    @abstractmethod
    def is_dense_tensor(self, value: object) -> bool: ...

    @abstractmethod
    def version_of(self, tensor: Any) -> int:
        """It changes with each write in place, even one of the same values."""

    @abstractmethod
    def draws_random_numbers(self, work: Callable[[], object]) -> bool:
        """Does the work, and says whether it did."""

    def lazy_signs(self, tensor: Any) -> dict[str, bool]:
        return {}

    def switch_to_cpu(self) -> None:
        """The engine describes the CPU's kernels."""
        if self.device != "cpu":
            self.device = "cpu"
            self.leave_device()

    @abstractmethod
    def leave_device(self) -> None: ...

    def memory_of(self, value: object) -> int | None:
        """A number for the block of memory under the value, if it is a tensor that has one."""
        return None

    def enter_worker(self, folder: Path) -> None:
        """Called once in each new worker, with the folder that is removed when it ends."""
        self.open_device()

    def prepare_for(self, hints: Hints) -> None:
        """Called before a case is compiled."""
        return

    def reset(self) -> None:
        """Makes the compiler forget earlier programs."""
        self.graphs = 0
        self.unchanged_runs.clear()

    def flag(self, name: str, value: object) -> Setting:
        """One of the framework's global flags. Without those, a setting that doesn't fit."""
        return Attribute(f"{__name__}:{name}", value)

    def watch_backends(self) -> None:
        """From now on, each run of a backend's graph adds to `unchanged_runs`."""
        return

    def fast_paths(self) -> list[FastPath]:
        """All that it has. A target file says which of them to take."""
        return []

    def vector_isa(self) -> str:
        """TargetInfo::vector_isa. It is asked after the probe."""
        return ""

    def warnings(self) -> list[str]:
        """What the target can't test as it is installed. It is asked after the probe."""
        return []

    def compiled_a_graph(self) -> bool:
        """Whether the compiler has been at work since `reset`."""
        return self.graphs > 0

    def compiler_ran(self) -> bool:
        return self.watches_function or self.compiled_a_graph()

    def check_probe(self) -> None:
        """Raises if the probe, which has just run, missed a part of the compiler."""
        if not self.compiled_a_graph():
            raise RuntimeError("a test program ran, but eagerly: no graph was compiled")

    @abstractmethod
    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        """Where the compiler goes wrong on `function`. None if each of its graphs seems right."""

    def is_fallback(self, error: Exception) -> bool:
        """Whether the error stands for a point at which users would silently get eager mode."""
        return False

    def mistraced(self, error: Exception, module: ModuleType, run_eagerly: Callable[[], object]) -> str:
        """Says so, if the error is about a dtype that the tensor does not have in eager mode."""
        return ""

    def summary(self, error: Exception) -> str:
        """The part of the error's text that says what went wrong."""
        return str(error)

    def count_graphs_in(self, owner: type, method: str) -> None:
        """Makes each call of the method count as a graph."""
        original = getattr(owner, method)

        @functools.wraps(original)
        def counted(*args: Any, **kwargs: Any) -> Any:
            self.graphs += 1
            return original(*args, **kwargs)

        setattr(owner, method, counted)
