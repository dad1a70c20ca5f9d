"""Detects compilers in child processes.

Every Python that the script starts loads this file through PYTHONPATH.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType


def load(name: str, folders: list[str]) -> ModuleType | None:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec is None or spec.loader is None:
        return None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    load("sitecustomize", sys.path)  # Run the sitecustomize that this file shadows.
    if unwatched := load("unwatched", [os.path.dirname(here)]):
        unwatched.watch_child_process()


main()
