import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def python_of(request):
    def find(target):
        target = str(target)
        name = (
            "executorch" if "executorch" in target else "paddle" if target.startswith("paddle") else "torch"
        )
        return request.getfixturevalue(f"{name}_python")

    return find


@pytest.fixture(scope="session")
def run_on(conform_json, python_of):
    """run_on("paddle", *paths_and_flags) returns the parsed JSON line of each case."""

    def run(target, *args, **options):
        flags = ["--target", target, "--python", python_of(target)]
        return conform_json("run", *args, *flags, **options)

    return run


@pytest.fixture
def run_script(tmp_path):
    def run(python, text, env=None):
        path = tmp_path / "repro.py"
        path.write_text(text)
        return subprocess.run(
            [python, path], capture_output=True, text=True, env=os.environ | (env or {}), check=False
        )

    return run


@pytest.fixture
def write_cases(write_case):
    def write(*programs):
        return [write_case(lines, f"{i}.json", format=2, **keys) for i, (lines, keys) in enumerate(programs)]

    return write
