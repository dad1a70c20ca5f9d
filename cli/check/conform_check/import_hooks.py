"""Calls a function as soon as a module has been imported."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


class ImportHooks:
    """An import finder that lets the other finders do the work."""

    def __init__(self) -> None:
        self.hooks: dict[str, list[Callable[[ModuleType], None]]] = {}
        sys.meta_path.insert(0, self)

    def add(self, name: str, hook: Callable[[ModuleType], None]) -> None:
        """If the module has already been imported, the hook is called at once."""
        if name in sys.modules:
            hook(sys.modules[name])
        else:
            self.hooks.setdefault(name, []).append(hook)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.hooks:
            return None
        later = [f for f in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(f, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            for hook in self.hooks.pop(module.__name__, []):
                hook(module)

        vars(spec.loader)["exec_module"] = exec_module
        return spec
