import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def checkout(root, tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(root / "scripts/setup.sh", tmp_path / "scripts")
    return tmp_path


def set_up(checkout, *words):
    """Runs setup.sh with an interpreter that cannot make a venv, so that nothing is downloaded."""
    command = [checkout / "scripts/setup.sh", *words]
    env = os.environ | {"PYTHON": "false", "PIP_NO_INDEX": "1"}
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False)


def test_an_unknown_framework_is_refused_before_anything_is_installed(checkout):
    done = set_up(checkout, "paddle", "jax")
    assert done.returncode == 2
    assert "unknown framework 'jax'" in done.stderr
    assert not (checkout / ".envs").exists()


def test_a_release_that_is_too_old_is_refused(checkout):
    done = set_up(checkout, "torch-2.9.1")
    assert done.returncode == 2
    assert "torch-2.9.1 is older than 2.11.0" in done.stderr


@pytest.mark.parametrize(
    ("name", "installed", "wanted"),
    [("torch", "2.14.1+cpu", "torch>=2.16.0"), ("torch-2.11.0", "2.16.0", "torch==2.11.0")],
)
def test_an_environment_of_another_version_is_replaced(checkout, name, installed, wanted):
    folder = checkout / ".envs" / name
    for part in ("bin", "torch", "numpy", "torch-0.dist-info"):
        (folder / part).mkdir(parents=True)
    (folder / "torch-0.dist-info/METADATA").write_text(f"Name: torch\nVersion: {installed}\n")
    (folder / "bin/python").write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{sys.executable}" "$@"\n')
    (folder / "bin/python").chmod(0o755)
    assert f"Installing {wanted} numpy in .envs/{name}" in set_up(checkout, name).stdout


@pytest.mark.framework
def test_an_environment_that_works_is_left_alone(checkout, paddle_python):
    python = checkout / ".envs/paddle/bin/python"
    python.parent.mkdir(parents=True)
    text = f'#!/bin/sh\nexec "{paddle_python}" "$@"\n'
    python.write_text(text)
    python.chmod(0o755)
    assert set_up(checkout, "paddle").returncode == 0
    assert python.read_text() == text
