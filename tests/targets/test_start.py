"""A target that can't start gives exit status 3, and a message that says how to fix it."""

import pytest


@pytest.fixture
def refused(conform, write_case):
    def run(target, python, *flags, **options):
        case = write_case(["y = x * 2", "return y"])
        return conform(case, "--target", target, "--python", python, *flags, status=3, **options).stderr

    return run


@pytest.mark.parametrize(("target", "framework"), [("paddle-sot", "paddle"), ("torch-export", "torch")])
def test_missing_interpreter(refused, tmp_path, target, framework):
    message = refused(target, tmp_path / "python")
    assert "No such file or directory" in message
    assert message.rstrip().endswith(f"scripts/setup.sh {framework}")


def test_interpreter_that_dies_is_quoted(refused, tmp_path):
    python = tmp_path / "python"
    python.write_text("#!/bin/sh\necho 'libpython is missing' >&2\nexit 127\n")
    python.chmod(0o755)
    assert "libpython is missing" in refused("paddle", python)


def test_malformed_device(conform, write_case):
    case = write_case(["return x"])
    for command in ("run", "repro"):
        done = conform(command, case, "--target", "torch-aot", "--device", 'cpu"); print("', status=2)
        assert "expected a name such as cpu" in done.stderr


@pytest.mark.framework
def test_missing_framework(refused, paddle_python):
    message = refused("torch-aot", paddle_python)
    assert "No module named 'torch'" in message
    assert message.rstrip().endswith("scripts/setup.sh torch")


@pytest.mark.framework
def test_torch_with_its_compiler_switched_off(refused, torch_python):
    assert "a test program" in refused("torch-aot", torch_python, env={"TORCHDYNAMO_DISABLE": "1"})


@pytest.mark.framework
@pytest.mark.parametrize("target", ["paddle", "paddle-sot"])
def test_paddle_with_its_compiler_switched_off(refused, paddle_python, tmp_path, target):
    (tmp_path / "sitecustomize.py").write_text("import paddle\npaddle.jit.enable_to_static(False)\n")
    assert "no graph was compiled" in refused(target, paddle_python, env={"PYTHONPATH": str(tmp_path)})


@pytest.mark.framework
@pytest.mark.parametrize("target", ["paddle", "torch-aot"])
def test_device_reaches_the_framework(refused, python_of, target):
    assert "on device cuda:99" in refused(target, python_of(target), "--device", "cuda:99")


@pytest.mark.framework
def test_a_release_that_is_too_old_is_refused(conform, refused, torch_python, tmp_path):
    """The stand-in for PyTorch has nothing but a version, so any other use of it would fail."""
    (tmp_path / "torch.py").write_text("__version__ = '2.10.0+cu128'\n")
    (tmp_path / "script.py").write_text("import torch\n")
    env, message = {"PYTHONPATH": str(tmp_path)}, "torch 2.10.0+cu128 is older than 2.11"
    assert message in refused("torch-aot", torch_python, env=env)
    assert (
        message
        in conform("check", tmp_path / "script.py", "--python", torch_python, env=env, status=3).stderr
    )
