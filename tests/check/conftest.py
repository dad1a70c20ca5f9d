import shutil
import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def project(tmp_path):
    """A user's folder, with the scripts beside this file."""
    return shutil.copytree(Path(__file__).with_name("scripts"), tmp_path / "my project")


@pytest.fixture
def script(project):
    """script(text) writes a script into the project."""

    def write(text, name="script.py"):
        (project / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    return write


@pytest.fixture
def check(conform_json, project):
    """check(python, script, *flags, status=0) gives the JSON line."""

    def run(python, *words, status):
        [line] = conform_json("check", "--python", python, *words, status=status, cwd=project)
        return line

    return run
