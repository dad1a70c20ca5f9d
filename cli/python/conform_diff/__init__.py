"""Runs `conform-diff check` from your own tests."""

from __future__ import annotations

import os
import subprocess
import sys


def installed_binary() -> str:
    """Finds the binary in the package's metadata, since its place depends on pip options such as --user."""
    from importlib.metadata import files  # Every run of pytest imports this package, and few need this.

    binary = next(file for file in files("conform-diff") or [] if file.name == "conform-diff")
    return os.path.realpath(str(binary.locate()))


def assert_compiled_equals_eager(script: str | os.PathLike[str], *arguments: object) -> None:
    """Checks the script with this interpreter. Fails if the results differ, or if nothing was compared."""
    __tracebackhide__ = True
    assert_check_passes("--", os.fspath(script), *map(str, arguments))


def assert_check_passes(*words: str) -> None:
    __tracebackhide__ = True
    binary = os.environ.get("CONFORM_BINARY") or installed_binary()
    command = [binary, "check", "--no-reduce", "--python", sys.executable, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"conform-diff check gave status {done.returncode}\n{done.stdout}{done.stderr}")
