"""What the checker needs of a framework."""

from __future__ import annotations

import contextlib
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from conform_worker.adapter import Placement
from conform_worker.settings import Attribute, Setting
from numpy.typing import NDArray

if TYPE_CHECKING:
    from conform_check.records import Request, Sample
    from conform_check.watcher import Watcher

MODULES = {"torch": "torch_compile", "paddle": "paddle_static"}


class Memory(NamedTuple):
    """The block that a tensor lies in."""

    address: int
    whole: Any  # A flat tensor of all of it.
    offset: int


class Framework(ABC):
    name: str
    tensor: type
    module: type
    gradient_flag: str  # The attribute that says whether a tensor needs a gradient.
    dropouts = 0  # How often `switch_dropout_off` has made a difference.

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def environment(self) -> str:
        """What the framework's bug template asks for."""

    @abstractmethod
    def watch(self, watcher: Watcher, request: Request) -> None:
        """From now on, the calls of compiled functions and the backward passes go through the watcher."""

    @abstractmethod
    def graphs(self) -> int:
        """How many times a compiled graph has run."""

    @abstractmethod
    def is_tracing(self) -> bool: ...

    @abstractmethod
    def message(self, error: BaseException) -> str: ...

    @abstractmethod
    def global_state(self) -> dict[str, Any]:
        """The settings that a call could leave changed, such as whether gradients are recorded."""

    @abstractmethod
    def contents(self, tensor: Any) -> dict[str, Any]:
        """What to compare of a tensor, by a suffix for its name. The main part has the empty suffix.

        That is the tensor itself, the plain tensors within a wrapper, or a description if it has no elements.
        """

    @abstractmethod
    def read(self, tensor: Any) -> NDArray[Any]:
        """The elements, in a NumPy dtype that holds them exactly. It raises if the tensor has none."""

    @abstractmethod
    def write(self, tensor: Any, values: NDArray[Any]) -> None:
        """Where it can, and without autograd's knowledge."""

    @abstractmethod
    def placement(self, tensor: Any) -> Placement: ...

    @abstractmethod
    def needs_gradient(self, tensor: Any) -> bool: ...

    @abstractmethod
    def gradient_holders(self, tensor: Any) -> list[Any]:
        """The tensors whose `grad` will show what flows back into one that is no leaf."""

    @abstractmethod
    def parts(self, module: Any) -> Iterable[tuple[str, Any]]:
        """Its own parameters, buffers and submodules."""

    @abstractmethod
    def attributes(self, module: Any) -> dict[str, Any]:
        """Its hooks, and the attributes that not every module has."""

    @abstractmethod
    def unwrapped(self, value: Any) -> Any:
        """What a compiled module or function was made from; anything else as it is."""

    @abstractmethod
    def seed(self, seed: int) -> None: ...

    @abstractmethod
    def random_state(self) -> bytes: ...

    @abstractmethod
    def set_random_state(self, state: bytes) -> None: ...

    @abstractmethod
    def switch_dropout_off(self) -> None: ...

    def mark_compiled(self, tensor: Any) -> None:
        """Says that what lies behind the tensor differs between the two sides."""
        return

    def parameters_behind(self, tensor: Any) -> list[Any]:
        """Those that get a gradient from it, as far as the framework shows that."""
        return []

    def write_stamp(self, tensor: Any) -> object:
        """Of a parameter, something that changes with each write. Otherwise None."""
        return None

    def memory(self, tensor: Any) -> Memory | None:
        return None

    def is_in_backward(self) -> bool:
        return False

    def hit_recompile_limit(self) -> bool:
        return False

    def before_gradient_hooks(
        self, tensor: Any, note: Callable[[Any], None]
    ) -> contextlib.AbstractContextManager[Any]:
        """Within it, `note` gets a copy of the tensor's gradient before a hook can use it up."""
        return contextlib.nullcontext()

    @abstractmethod
    def widen(self, tensor: Any) -> None:
        """Makes a 16-bit tensor a float32 one, in place."""

    def fill_new_tensors(self) -> None:
        """From now on, `empty` gives known values on every device."""
        return

    def perturbed(self, sample: Sample | None, seed: int) -> contextlib.AbstractContextManager[Any]:
        """Within it, ops round in another way."""
        return contextlib.nullcontext()

    def exclude_from_compiling(self, function: Callable[..., Any]) -> None:
        """Keeps the compiler from compiling a function of ours."""
        return

    def flag(self, name: str, value: object) -> Setting:
        """As `Adapter.flag`, for a target file's switches."""
        return Attribute(f"{__name__}:{name}", value)

    def has_accelerator(self) -> bool:
        return False

    def warm_up(self, backend: str) -> None:
        """Does once, before the forks, what every first compile does."""
        return


def load(name: str) -> Framework:
    framework: Framework = importlib.import_module(f"{__name__}.{MODULES[name]}").Implementation()
    return framework


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2].lower()
