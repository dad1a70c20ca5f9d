"""Fixtures for the tests that drive the binary.

CONFORM_BINARY, CONFORM_PADDLE_PYTHON, CONFORM_TORCH_PYTHON and CONFORM_EXECUTORCH_PYTHON override the paths
in a checkout.
"""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure(config):
    """Gives all tests one Inductor cache, so that its precompiled headers are built only once."""
    if "TORCHINDUCTOR_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="conform-tests-inductor-")
        config.add_cleanup(folder.cleanup)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder.name


def program_at(variable, default, remedy):
    # The path is not resolved, because a venv's interpreter is a symlink that finds its packages by its own
    # path.
    path = Path(os.environ.get(variable, ROOT / default)).absolute()
    if not path.exists():
        pytest.fail(f"{path} is missing: run {remedy}, or set {variable}", pytrace=False)
    return path


@pytest.fixture(scope="session")
def root():
    """The root folder of the checkout."""
    return ROOT


@pytest.fixture(scope="session")
def binary():
    return program_at("CONFORM_BINARY", "build/conform-diff", "scripts/test.sh")


@pytest.fixture(scope="session")
def paddle_python():
    return program_at("CONFORM_PADDLE_PYTHON", ".envs/paddle/bin/python", "scripts/setup.sh paddle")


@pytest.fixture(scope="session")
def torch_python():
    return program_at("CONFORM_TORCH_PYTHON", ".envs/torch/bin/python", "scripts/setup.sh torch")


@pytest.fixture(scope="session")
def executorch_python():
    return program_at("CONFORM_EXECUTORCH_PYTHON", ".envs/executorch/bin/python", "scripts/setup.sh executorch")


@pytest.fixture(scope="session")
def conform(binary):
    """conform("run", path, status=1) runs the binary, checks its exit status if one is given, and
    returns the finished process. `env` adds to the environment."""

    def run(*args, status=None, env=None, cwd=None, timeout=600):
        inherited = {name: value for name, value in os.environ.items() if name != "CONFORM_PYTHON"}
        done = subprocess.run(
            [binary, *map(str, args)],
            capture_output=True,
            text=True,
            env=inherited | (env or {}),
            cwd=cwd,
            timeout=timeout,
            check=False,
        )
        if status is not None:
            assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def conform_json(conform):
    """Like `conform`, with --json added; returns the parsed lines."""

    def run(*args, **options):
        return [json.loads(line) for line in conform(*args, "--json", **options).stdout.splitlines()]

    return run


@pytest.fixture
def write_case(tmp_path):
    """write_case(["y = x * 2", "return y"], name="case.json", **keys) writes a case file and returns
    its path. Without `inputs` it has one, x = [[1, 2], [3, 4]] in float32."""

    def write(program, name="case.json", **keys):
        inputs = {"x": {"dtype": "float32", "shape": [2, 2], "data": [1, 2, 3, 4]}}
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"format": 1, "inputs": inputs, "program": program} | keys))
        return path

    return write


@pytest.fixture(scope="session")
def planted():
    """Environment variables that plant the faults of targets/planted/sitecustomize.py in Paddle."""
    return {"PYTHONPATH": str(ROOT / "tests/targets/planted"), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


@pytest.fixture(scope="session")
def processes_with():
    """processes_with(text) returns the ids of the processes whose environment contains the text."""

    def find(text):
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if text.encode() in environ.read_bytes():
                    found.append(int(environ.parent.name))
        return found

    return find


@pytest.fixture(scope="session")
def summary_in():
    return lambda folder: json.loads((folder / "summary.json").read_text())


@pytest.fixture(scope="session")
def statuses_in(summary_in):
    """statuses_in(folder) returns the status of each of a campaign's findings, by id."""
    return lambda folder: {finding["id"]: finding["status"] for finding in summary_in(folder)["findings"]}
