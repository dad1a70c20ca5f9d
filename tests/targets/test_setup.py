import shutil
import subprocess

import pytest


@pytest.fixture
def checkout(root, tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(root / "scripts/setup.sh", tmp_path / "scripts")
    return tmp_path


def set_up(checkout, *words):
    return subprocess.run(
        [checkout / "scripts/setup.sh", *words], capture_output=True, text=True, check=False
    )


def test_an_unknown_framework_is_refused_before_anything_is_installed(checkout):
    done = set_up(checkout, "paddle", "jax")
    assert done.returncode == 2
    assert "unknown framework 'jax'" in done.stderr
    assert not (checkout / ".envs").exists()


@pytest.mark.framework
def test_an_environment_that_works_is_left_alone(checkout, paddle_python):
    python = checkout / ".envs/paddle/bin/python"
    python.parent.mkdir(parents=True)
    text = f'#!/bin/sh\nexec "{paddle_python}" "$@"\n'
    python.write_text(text)
    python.chmod(0o755)
    assert set_up(checkout, "paddle").returncode == 0
    assert python.read_text() == text
