"""Temporary changes to a framework's attributes and flags, which last for one compile."""

from __future__ import annotations

import contextlib
import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any


class Setting(ABC):
    value: Any

    @abstractmethod
    def get(self) -> Any:
        """Returns the current value. Raises if this version of the framework lacks the attribute or flag."""

    @abstractmethod
    def put(self, value: Any) -> None: ...

    def wanted(self, before: Any) -> Any:
        return self.value


class Attribute(Setting):
    """A Python attribute, whose `path` is "package.module:name" or "package.module:owner.name"."""

    def __init__(self, path: str, value: Any) -> None:
        self.module, _, names = path.partition(":")
        *self.owners, self.name = names.split(".")
        self.value = value

    def owner(self) -> Any:
        owner = importlib.import_module(self.module)
        for name in self.owners:
            owner = getattr(owner, name)
        return owner

    def get(self) -> Any:
        owner = self.owner()
        # getattr on a class would unwrap a static method, which then could not be restored.
        return vars(owner)[self.name] if isinstance(owner, type) else getattr(owner, self.name)

    def put(self, value: Any) -> None:
        setattr(self.owner(), self.name, value)


class Derived(Attribute):
    """An attribute whose new value is a function of its old one."""

    value: Callable[[Any], Any]

    def wanted(self, before: Any) -> Any:
        return self.value(before)


def nothing(*_args: Any, **_kwargs: Any) -> None:
    """Stands in for a function that is switched off."""


@contextlib.contextmanager
def applied(settings: Iterable[Setting]) -> Iterator[None]:
    """Applies the settings, and restores the old values on exit. Raises if the framework lacks one."""
    with contextlib.ExitStack() as undo:
        for setting in settings:
            before = setting.get()
            setting.put(setting.wanted(before))
            undo.callback(setting.put, before)
        yield
