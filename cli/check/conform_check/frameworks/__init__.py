"""The interface that `check` needs from a framework."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from conform_worker.adapter import Basics
from conform_worker.versions import check_release
from numpy.typing import NDArray

from conform_check.records import FRAMEWORKS, Request, Sample

Function = Callable[..., Any]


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


class Interceptor(Protocol):
    """What a framework's hooks report to. Watcher implements it, and describes the methods."""

    saw_16_bits: bool

    def call(
        self, callee: CompiledCallable, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any: ...

    def backward(
        self, run: Function, args: tuple[Any, ...], kwargs: dict[str, Any], compiled_roots: Any = ()
    ) -> Any: ...

    def notice_compile(self) -> None: ...

    def notice_compiler(self, compiler: str) -> None: ...


class Memory(NamedTuple):
    """The storage that a tensor is a view of."""

    address: int
    whole: Any  # A 1-D tensor that covers the whole storage.
    offset: int


class Framework(Basics):
    name: str
    tensor: type[Any]
    module: type[Any]
    gradient_flag: str  # The attribute that says whether a tensor needs a gradient.
    compiler_modules: tuple[str, ...]  # A thread with a frame in one of these packages is compiling.
    graph_runs = 0  # How many times a compiled graph has run.
    dropouts = 0  # The number of dropout calls that `switch_dropout_off` has skipped.

    @abstractmethod
    def watch(self, watcher: Interceptor, request: Request) -> None:
        """Routes all later calls of compiled functions, and all backward passes, through the watcher."""

    def count_graph_run(self) -> None:
        self.graph_runs += 1

    @abstractmethod
    def is_tracing(self) -> bool: ...

    @abstractmethod
    def is_autocasting(self) -> bool: ...

    @abstractmethod
    def grad_mode(self) -> Callable[[], contextlib.AbstractContextManager[Any]]:
        """Returns a function for a context in which gradients are recorded only if they are now."""

    @abstractmethod
    def from_numpy(self, array: NDArray[Any]) -> Any:
        """Returns a tensor with a copy of the elements."""

    @abstractmethod
    def prepare_copy(self, tensor: Any, memo: dict[int, Any]) -> None:
        """Puts a copy of the tensor into the memo of `copy.deepcopy`, if that would fail or waste memory."""

    @abstractmethod
    def global_state(self) -> dict[str, Any]:
        """The settings that a call could leave changed, such as whether gradients are recorded."""

    @abstractmethod
    def contents(self, tensor: Any) -> dict[str, Any]:
        """Returns the parts of a tensor to compare, keyed by a suffix for its name. The main part has the key
        "".

        An ordinary tensor is its own only part. A wrapper, such as a DTensor, gives the plain tensors inside
        it, and a tensor without elements gives a description.
        """

    @abstractmethod
    def read(self, tensor: Any) -> NDArray[Any]:
        """Returns the elements in a NumPy dtype that holds them exactly. Raises if the tensor has no data."""

    @abstractmethod
    def write(self, tensor: Any, values: NDArray[Any]) -> None:
        """Overwrites the elements without autograd noticing. Does nothing if the tensor can't be written."""

    @abstractmethod
    def gradient_holders(self, tensor: Any) -> list[Any]:
        """For a non-leaf tensor, returns the tensors whose `grad` will show the gradient that reaches it."""

    @abstractmethod
    def parts(self, module: Any) -> Iterable[tuple[str, Any]]:
        """Returns the module's direct parameters, buffers and submodules, with their names."""

    @abstractmethod
    def attributes(self, module: Any) -> dict[str, Any]:
        """Returns the module's hooks, and those of its attributes that the base class does not define."""

    @abstractmethod
    def unwrapped(self, value: Any) -> Any:
        """Returns the original of a compiled module or function, and any other value unchanged."""

    @abstractmethod
    def seed(self, seed: int) -> None: ...

    @abstractmethod
    def random_state(self) -> bytes: ...

    @abstractmethod
    def set_random_state(self, state: bytes) -> None: ...

    @abstractmethod
    def switch_dropout_off(self) -> None: ...

    def outside_inference_mode(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def mark_compiled(self, tensor: Any) -> None:
        """Stops `gradient_holders` at this tensor, since its autograd graph differs between eager and
        compiled."""
        return

    def parameters_behind(self, tensor: Any) -> list[Any]:
        """Returns the parameters that get a gradient through the tensor, if the framework exposes them."""
        return []

    def write_stamp(self, tensor: Any) -> object:
        """For a parameter, returns a value that changes whenever it is written. Otherwise returns None."""
        return None

    def memory(self, tensor: Any) -> Memory | None:
        return None

    def rank(self) -> int | None:
        """The rank of this process in a distributed job."""
        return None

    def is_shared_parameter(self, tensor: Any) -> bool:
        """Whether the tensor needs a gradient, and lies in memory that other processes can write."""
        return False

    def may_overwrite(self, result: Any) -> bool:
        """Whether the next compiled call may by design reuse this result's memory, as CUDA graphs do."""
        return False

    def is_in_backward(self) -> bool:
        return False

    def hit_recompile_limit(self) -> bool:
        return False

    def before_gradient_hooks(
        self, tensor: Any, note: Callable[[Any], None]
    ) -> contextlib.AbstractContextManager[Any]:
        """In this context, `note` gets a copy of the tensor's gradient before a hook can change it."""
        return contextlib.nullcontext()

    @abstractmethod
    def widen(self, tensor: Any) -> None:
        """Makes a 16-bit tensor a float32 one, in place."""

    def fill_new_tensors(self) -> None:
        """Makes `empty` and similar ops fill new tensors with known values, on every device."""
        return

    def perturbed(self, sample: Sample | None, seed: int) -> contextlib.AbstractContextManager[Any]:
        """In this context, ops round differently, in the way that `sample` describes."""
        return contextlib.nullcontext()

    def exclude_from_compiling(self, function: Callable[..., Any]) -> None:
        """Keeps the compiler from tracing into one of the checker's own functions."""
        return

    def has_accelerator(self) -> bool:
        return False

    def import_compiler(self) -> None:
        """Imports in the server what the first compile of each run would otherwise import."""
        return

    def warm_up(self, backend: str) -> None:
        """Does the setup work of a first compile once in the server, so that its forks don't repeat it."""
        return


def load(name: str) -> Framework:
    check_release(name)
    framework: Framework = importlib.import_module(f"{__name__}.{FRAMEWORKS[name]}").Implementation()
    return framework


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2].lower()
