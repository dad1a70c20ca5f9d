"""Finds the values that a call can see or change, and names each by a Python expression."""

from __future__ import annotations

import argparse
import collections
import contextlib
import dataclasses
import enum
import functools
import types
import zlib
from collections.abc import Collection, Iterator, MappingView
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from conform_check import unwatched
from conform_check.frameworks import Framework
from conform_check.user_code import is_pythons_class, is_users_class, is_users_file

DEEPEST = 100
DEEPEST_IN_LIBRARY = 12  # Lower, since a library's objects can reach all of its internal state.
MOST_PLAIN_ITEMS = 1000  # A longer container of numbers or text is compared as one value.
PLAIN = (type(None), bool, int, float, complex, str, bytes)
RECORDS = (types.SimpleNamespace, argparse.Namespace)

# What a value is to the call. "global" is a setting of the framework, such as whether gradients are recorded.
Role = Literal["result", "state", "gradient", "global"]


class Leaf(NamedTuple):
    value: Any  # A tensor, an array, or one of PLAIN.
    role: Role
    # Whether it is a difference if only one run has it. False for a library's internal state, which compiling
    # may change.
    required: bool = True
    owner: Any = None  # The tensor whose gradient it is.


@functools.cache
def names_in(code: types.CodeType) -> tuple[str, ...]:
    inner = [name for c in code.co_consts if isinstance(c, types.CodeType) for name in names_in(c)]
    return tuple(dict.fromkeys([*code.co_names, *inner]))


def as_one_value(items: Collection[Any]) -> Any:
    """Condenses a long container of plain items: numbers into an array, anything else into a checksum.

    Returns None for a short container, or one that holds other objects.
    """
    kinds = set(map(type, items)) if len(items) > MOST_PLAIN_ITEMS else set()
    if not kinds or not kinds <= set(PLAIN):
        return None
    if kinds <= {bool, int, float} and (array := np.array(list(items))).dtype != object:
        array.flags.writeable = False
        return array
    return f"<{len(items)} items with the checksum {zlib.crc32(ascii(list(items)).encode())}>"


class Walk:
    """Collects the leaves that are reachable from some variables.

    With `follows_code`, it also visits what the user's functions capture, and the globals that they use.
    """

    def __init__(self, framework: Framework, role: Role, follows_code: bool) -> None:
        self.framework = framework
        self.role = role
        self.follows_code = follows_code
        self.leaves: dict[str, Leaf] = {}
        self.seen: dict[object, object] = {}  # Keeps each object alive, so that its id is not reused.
        self.open: set[int] = set()
        self.variables: collections.Counter[str] = collections.Counter()

    def is_new(self, key: object, value: object) -> bool:
        is_new = key not in self.seen
        self.seen[key] = value
        return is_new

    def variable(self, name: str, value: Any) -> None:
        primes = "'" * self.variables[name]
        self.variables[name] += 1
        self.visit(name + primes, value, True, 0)

    def visit(self, name: str, value: Any, required: bool, depth: int) -> None:
        if isinstance(value, self.framework.tensor):
            self.tensor(name, value, required)
        elif isinstance(value, np.ndarray):
            if value.dtype.kind in "biufc":
                self.leaves[name] = Leaf(value, self.role, required)
        elif isinstance(value, (*PLAIN, np.generic, enum.Enum)):
            if required:
                value = value.item() if isinstance(value, np.generic) else value
                self.leaves[name] = Leaf(value if type(value) in PLAIN else str(value), self.role)
        elif depth >= (DEEPEST if required else DEEPEST_IN_LIBRARY):
            if required:
                unwatched.report(f"what lies over {DEEPEST} levels deep in {name[:40]}...")
        elif id(value) not in self.open:
            self.open.add(id(value))
            self.look_into(name, self.framework.unwrapped(value), required, depth + 1)
            self.open.remove(id(value))

    def tensor(self, name: str, tensor: Any, required: bool) -> None:
        self.leaves[name] = Leaf(tensor, self.role, required)
        if self.role == "result":
            flag = self.framework.gradient_flag
            self.leaves[f"{name}.{flag}"] = Leaf(bool(getattr(tensor, flag)), "gradient", False)
        if self.framework.needs_gradient(tensor) and tensor.is_leaf:
            self.leaves[f"{name}.grad"] = Leaf(tensor.grad, "gradient", False, tensor)

    def look_into(self, name: str, value: Any, required: bool, depth: int) -> None:
        is_sequence = isinstance(value, (list, tuple, collections.deque))
        items = value if is_sequence else value.values() if isinstance(value, dict) else ()
        if (whole := as_one_value(items)) is not None:
            self.visit(name if is_sequence else f"list({name}.values())", whole, required, depth)
        elif is_sequence:
            self.visit(f"len({name})", len(value), required, depth)
            for place, item in enumerate(list(value)):
                self.visit(f"{name}[{place}]", item, required, depth)
        elif isinstance(value, dict):
            self.visit(f"len({name})", len(value), required, depth)
            for place, (key, item) in enumerate(list(value.items())):
                # Name hooks by position: their keys depend on how many hooks the compiler has registered.
                by_key = type(key) in PLAIN and not name.endswith("_hooks")
                self.visit(
                    f"{name}[{key!r}]" if by_key else f"list({name}.values())[{place}]", item, required, depth
                )
        elif isinstance(value, MappingView):
            self.visit(f"list({name})", list(cast("Collection[Any]", value)), required, depth)
        elif isinstance(value, (types.MappingProxyType, collections.ChainMap)):
            self.visit(f"dict({name})", dict(value), required, depth)
        elif isinstance(value, Iterator) and required and self.role == "result":
            unwatched.report(f"{name}, which is an iterator")
        elif isinstance(value, (set, frozenset)):
            self.visit(f"len({name})", len(value), required, depth)
        elif isinstance(value, types.MethodType):
            self.visit(name, value.__self__, required, depth)
            self.visit(name, value.__func__, required, depth)
        elif isinstance(value, functools.partial):
            for part in ("func", "args", "keywords"):
                self.visit(f"{name}.{part}", getattr(value, part), required, depth)
        elif not self.is_new(id(value), value) or isinstance(value, types.ModuleType):
            return
        elif isinstance(value, types.FunctionType):
            self.function(name, value, depth)
        elif isinstance(value, type):
            self.members(name, value)
        elif isinstance(value, self.framework.module):
            for key, part in self.framework.parts(value):
                self.visit(f"{name}[{key}]" if key.isdigit() else f"{name}.{key}", part, required, depth - 1)
            self.fields(name, value, self.framework.attributes(value), required, depth)
        elif isinstance(value, (*RECORDS, collections.UserDict)) or not is_pythons_class(type(value)):
            slots = [
                k for kind in type(value).__mro__ for k in vars(kind).get("__slots__", ()) if k[:2] != "__"
            ]
            fields = {key: getattr(value, key, None) for key in slots} | getattr(value, "__dict__", {})
            self.fields(name, value, fields, required, depth)

    def fields(self, name: str, owner: Any, fields: dict[str, Any], required: bool, depth: int) -> None:
        is_users = is_users_class(type(owner)) or isinstance(owner, RECORDS)
        is_plain = is_users or (dataclasses.is_dataclass(owner) and self.role == "result")
        for key, value in list(fields.items()):
            # The frameworks leave private attributes on what they compile.
            is_compared = required and is_plain and not key.startswith("_")
            if is_users and key.startswith("_") and isinstance(value, self.framework.tensor):
                is_compared = required
            self.visit(f"{name}.{key}", value, is_compared, depth if is_plain else depth + 2)
        self.visit(f"type({name})", type(owner), False, 0)

    def members(self, name: str, kind: type) -> None:
        for base in kind.__mro__ if self.follows_code else ():
            if not is_users_class(base) or not self.is_new((id(base), ""), base):
                continue
            for key, member in list(vars(base).items()):
                member = member.fget if isinstance(member, property) else member
                member = member.__func__ if isinstance(member, (staticmethod, classmethod)) else member
                if key != "__init__" and (callable(member) or not key.startswith("_")):
                    self.visit(f"{base.__name__}.{key}", member, True, 0)

    def function(self, name: str, function: types.FunctionType, depth: int) -> None:
        if not self.follows_code:
            return
        code = function.__code__
        if not is_users_file(code.co_filename):
            self.visit(name, getattr(function, "__wrapped__", None), False, depth)
            return
        for place, cell in enumerate(function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # The cell is empty.
                if self.is_new(id(cell), cell):
                    self.variable(code.co_freevars[place], cell.cell_contents)
        for defaults in ("__defaults__", "__kwdefaults__"):
            self.visit(f"{function.__name__}.{defaults}", getattr(function, defaults), False, depth)
        self.globals(function.__globals__, names_in(code))

    def globals(self, scope: dict[str, Any], names: tuple[str, ...]) -> None:
        if not self.is_new((id(scope), names), scope):
            return
        for name in names:
            value = scope.get(name)
            if isinstance(value, types.ModuleType):
                if is_users_file(vars(value).get("__file__") or ""):
                    self.globals(vars(value), names)
            elif name in scope and not name.startswith("__") and self.is_new((id(scope), name), scope):
                module = scope.get("__name__", "__main__")
                self.variable(name if module == "__main__" else f"{module}.{name}", value)


class VariableWalk(Walk):
    """A walk for repros, which names each leaf by an expression that is valid in the variables' scope."""

    def __init__(self, framework: Framework) -> None:
        super().__init__(framework, "result", False)

    def members(self, name: str, kind: type) -> None:
        for key, member in list(vars(kind).items()) if is_users_class(kind) else ():
            if not key.startswith("_"):
                self.visit(f"{name}.{key}", member, True, 0)

    def function(self, name: str, function: types.FunctionType, depth: int) -> None:
        for place, cell in enumerate(function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # The cell is empty.
                if is_users_file(function.__code__.co_filename):
                    self.visit(f"{name}.__closure__[{place}].cell_contents", cell.cell_contents, True, depth)
