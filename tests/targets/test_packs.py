"""Runs framework_packs.cpp on each target that has fast paths."""

import os
import subprocess

import pytest


@pytest.mark.framework
@pytest.mark.parametrize("target", ["paddle", "torch-aot", "torch-inductor"])
def test_packs_fast_paths_and_switches(binary, python_of, target):
    # Paddle has no front end to bypass.
    chosen, count = ("-*FrontEnd*", 7) if target == "paddle" else ("*", 8)
    done = subprocess.run(
        [binary.parent / "framework_packs", "--gtest_brief=1", f"--gtest_filter={chosen}"],
        env=os.environ | {"CONFORM_TARGET": target, "CONFORM_PYTHON": str(python_of(target))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"PASSED  ] {count} tests" in done.stdout
