"""Runs the table-driven comparison of every op with each framework's eager mode."""

import os
import re
import subprocess

import pytest


@pytest.mark.framework
@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_every_op_agrees_with_eager_mode(binary, framework, request):
    python = request.getfixturevalue(f"{framework}_python")
    done = subprocess.run(
        [binary.parent / "eager_conformance", f"--gtest_filter={framework}/*", "--gtest_brief=1"],
        env=os.environ | {"CONFORM_PYTHON": str(python)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"PASSED  \] (\d+) tests", done.stdout)[1]) >= 150
