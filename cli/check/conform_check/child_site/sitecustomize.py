"""Makes a new Python process join the run. Each one that a run starts loads this file through PYTHONPATH.

A process that does not join, such as one of an older Python, is noticed by descendants.py.
"""

import importlib.machinery
import importlib.util
import os
import sys


def run_shadowed_file() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def main() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if __name__ == "sitecustomize":
        run_shadowed_file()
    is_supported = sys.version_info[:2] >= (3, 9)
    if is_supported and "conform_check" not in sys.modules:
        sys.path.append(os.path.dirname(os.path.dirname(here)))
        try:
            importlib.import_module("conform_worker")
            launch = importlib.import_module("conform_check.launch")
        finally:
            sys.path.pop()
        launch.join_run()


main()
