import json
import shutil
import textwrap
from pathlib import Path

import pytest

# Backends with planted faults, for `check_torch`.
START = """
import torch
from torch._dynamo.backends.common import aot_autograd

def scaling(factor):
    def backend(graph, _inputs):
        return lambda *args: [t * factor if torch.is_tensor(t) else t for t in graph(*args)]
    return backend

def scaling_gradients(factor):
    return aot_autograd(fw_compiler=lambda graph, _: graph.forward, bw_compiler=scaling(factor))

"""


@pytest.fixture
def project(tmp_path):
    """A user's project folder, which contains a copy of tests/check/scripts."""
    return shutil.copytree(Path(__file__).with_name("scripts"), tmp_path / "my project")


@pytest.fixture
def script(project):
    """script(text) writes a script into the project."""

    def write(text, name="script.py"):
        (project / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    return write


@pytest.fixture
def check(conform, project):
    """check(python, script, *flags, status=0) runs `conform-diff check`, and returns its JSON output."""

    def run(python, *words, status):
        return json.loads(
            conform("check", "--json", "--python", python, *words, status=status, cwd=project).stdout
        )

    return run


@pytest.fixture
def check_torch(check, torch_python, project):
    """check_torch(*parts, status=0) checks a script made of START and those parts, and returns the JSON."""

    def run(*parts, status):
        (project / "script.py").write_text(START + "".join(parts))
        return check(torch_python, "script.py", "--no-reduce", status=status)

    return run
