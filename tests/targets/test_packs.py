"""Runs framework_packs.cpp on each target that has shortcuts."""

import os
import subprocess

import pytest


@pytest.mark.framework
@pytest.mark.parametrize("target", ["paddle", "torch-aot", "torch-inductor"])
def test_packs_shortcuts_and_switches(binary, python_of, inductor_cache, target):
    done = subprocess.run(
        [binary.parent / "framework_packs", "--gtest_brief=1"],
        env=os.environ
        | inductor_cache
        | {"CONFORM_TARGET": target, "CONFORM_PYTHON": str(python_of(target))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED  ] 7 tests" in done.stdout
