"""Runs scripts/gpu-test.sh on the CPU, with the scripts that need no Inductor."""

import shutil
import subprocess

import pytest


@pytest.fixture
def gpu_test(root, binary, tmp_path):
    def run(*words):
        command = [root / "scripts/gpu-test.sh", "--binary", binary, "--out", tmp_path, "--jobs", "1", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.mark.framework
def test_the_table_marks_a_verdict_that_was_not_expected(gpu_test, root, torch_python, tmp_path):
    planted = root / "scripts/gpu-test/planted-gradient.py"
    mislabelled = shutil.copy(planted, tmp_path / "healthy-in-name.py")
    flags = ["--device", "cpu", "--python", torch_python, "--target", "builtin", "--seconds", "1"]
    done = gpu_test(*flags, planted, mislabelled)
    assert done.returncode == 1, done.stderr
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert [row[:3] for row in rows] == [
        ["campaign", "ok", "0"],
        ["healthy-in-name", "FAILED", "1"],
        ["planted-gradient", "ok", "1"],
    ]
    assert rows[2][4] == "diverge:"


def test_a_target_that_does_not_start_ends_the_run(gpu_test):
    done = gpu_test("--python", "false")
    assert done.returncode == 3
    assert "does not start" in done.stderr
