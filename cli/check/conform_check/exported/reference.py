"""A copy of a model as it was when it was exported, which can be called without disturbing the script."""

from __future__ import annotations

import collections
import contextlib
import copy
import dis
import enum
import functools
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from conform_check.frameworks import Framework
from conform_check.state import PLAIN, RECORDS, Walk, names_in
from conform_check.user_code import is_users_class, is_users_file

DATA = (*PLAIN, *RECORDS, list, tuple, dict, set, collections.deque, np.ndarray, np.generic)
MISSING = object()  # It stands for the value of a variable that has none.


def tensors_in(framework: Framework, variables: dict[str, Any]) -> dict[str, Any]:
    """Returns the tensors and arrays that the variables hold, each named by an expression."""
    walk = Walk(framework, "state", False)
    for name, value in variables.items():
        walk.variable(name, value)
    return {
        name: leaf.value
        for name, leaf in walk.leaves.items()
        if leaf.role == "state" and isinstance(leaf.value, (framework.tensor, np.ndarray))
    }


def copied(framework: Framework, value: Any, memo: dict[int, Any] | None = None) -> Any:
    """Like `copy.deepcopy`, but it also copies tensors that are part of an autograd graph."""
    memo = {} if memo is None else memo
    with framework.outside_inference_mode():
        for tensor in tensors_in(framework, {"value": value}).values():
            if isinstance(tensor, framework.tensor) and id(tensor) not in memo:
                framework.prepare_copy(tensor, memo)
        return copy.deepcopy(value, memo)


def globals_in(code: types.CodeType) -> Iterator[str]:
    yield from (i.argval for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "STORE_GLOBAL"))
    for inner in code.co_consts:
        yield from globals_in(inner) if isinstance(inner, types.CodeType) else ()


class Variable(NamedTuple):
    """A global, a captured variable or an attribute of a class."""

    owner: Any  # A module's dictionary, a cell or a class.
    name: str

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name, MISSING)
        try:
            return getattr(self.owner, self.name, MISSING)
        except ValueError:  # The cell is empty.
            return MISSING

    def set(self, value: Any) -> None:
        is_scope = isinstance(self.owner, dict)
        if value is not MISSING:
            (dict.__setitem__ if is_scope else setattr)(self.owner, self.name, value)
        elif self.get() is not MISSING:
            (dict.__delitem__ if is_scope else delattr)(self.owner, self.name)


class VariableFinder(Walk):
    """Finds the variables outside a model in which the user's code for it keeps data."""

    def __init__(self, framework: Framework) -> None:
        super().__init__(framework, "state", True)
        self.found: dict[tuple[int, str], Variable] = {}

    def add(self, owner: Any, name: str) -> None:
        variable = Variable(owner, name)
        value = variable.get()
        is_data = isinstance(value, (*DATA, self.framework.tensor, self.framework.module))
        if is_data or is_users_class(type(value)):
            self.found[id(owner), name] = variable

    def function(self, name: str, function: types.FunctionType, depth: int) -> None:
        super().function(name, function, depth)
        if not is_users_file(function.__code__.co_filename):
            return
        for cell in function.__closure__ or ():
            self.add(cell, "cell_contents")
        for used in globals_in(function.__code__):
            self.add(function.__globals__, used)
            module = function.__globals__.get(used)
            if isinstance(module, types.ModuleType) and is_users_file(vars(module).get("__file__") or ""):
                for attribute in names_in(function.__code__):
                    self.add(vars(module), attribute)

    def members(self, name: str, kind: type) -> None:
        super().members(name, kind)
        for base in filter(is_users_class, () if issubclass(kind, enum.Enum) else kind.__mro__):
            for key, member in list(vars(base).items()):
                if not key.startswith("_") and not hasattr(member, "__get__"):
                    self.add(base, key)


class Reference:
    """A copy of a model. While it runs, the outside variables that the model uses hold copies too."""

    def __init__(self, framework: Framework, model: Any) -> None:
        self.framework = framework
        self.grad_mode = framework.grad_mode()
        memo: dict[int, Any] = {}
        self.model = copied(framework, model, memo)
        finder = VariableFinder(framework)
        finder.variable("self", model)
        self.variables: list[Variable] = []
        self.values: list[Any] = []
        for variable in finder.found.values():
            with contextlib.suppress(Exception):  # It holds something like an open file, and stays shared.
                self.values.append(copied(framework, variable.get(), memo))
                self.variables.append(variable)

    def copy(self) -> Reference:
        other = copy.copy(self)
        other.model, other.values = copied(self.framework, (self.model, self.values))
        return other

    def swap_variables(self) -> None:
        for place, variable in enumerate(self.variables):
            value = variable.get()
            variable.set(self.values[place])
            self.values[place] = value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.swap_variables()
        try:
            with self.framework.outside_inference_mode(), self.grad_mode():
                return self.model(*args, **kwargs)
        finally:
            self.swap_variables()

    def tensor_at(self, path: str) -> Any:
        """Returns the parameter or buffer with that name, or None."""
        found = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), self.model)
        return found if isinstance(found, self.framework.tensor) else None
