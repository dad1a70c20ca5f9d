"""No process may fork once CUDA is initialized. These tests use the simulated GPU of gpu/sitecustomize.py."""

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "gpu.log"
    path.touch()
    return path


@pytest.fixture
def gpu(root, log):
    return {
        "PYTHONPATH": str(root / "tests/targets/gpu"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "CUDA_VISIBLE_DEVICES": "0",
        "GPU_LOG": str(log),
    }


@pytest.fixture
def case(write_case):
    return write_case(["y = x + 1", "return y"])


@pytest.mark.parametrize("target", ["paddle", "torch-aot"])
def test_a_run_on_the_cpu_leaves_a_visible_gpu_alone(run_on, case, gpu, log, target):
    (line,) = run_on(target, case, env=gpu, status=0)
    assert line["verdict"] == "agree"
    assert log.read_text() == ""


@pytest.mark.parametrize("target", ["paddle", "torch-aot"])
def test_a_run_on_the_gpu_starts_cuda_after_the_last_fork(run_on, case, gpu, log, target):
    (line,) = run_on(target, case, "--device", "cuda", env=gpu, status=0)
    assert line["verdict"] == "agree"
    assert set(log.read_text().split()) == {"started"}


def test_a_failed_kernel_affects_neither_the_other_side_nor_the_next_program(run_on, write_case, case, gpu):
    failing = write_case(["y = sin(x)", "return y"], name="failing.json")
    failed, after = run_on("paddle", failing, case, "--device", "cuda", env=gpu)
    assert "device-side assert" in failed["eager"]["error"]
    assert "device-side assert" in failed["static"]["error"]
    assert failed["verdict"] not in ("error", "diverge")
    assert after["verdict"] == "agree"


@pytest.mark.parametrize(("device", "events"), [("cpu", []), ("cuda", ["started"])])
def test_a_repro_forks_before_cuda_starts(conform, run_script, paddle_python, case, gpu, log, device, events):
    script = conform("repro", case, "--target", "paddle", "--device", device, status=0).stdout
    assert "os.fork()" in script
    done = run_script(paddle_python, script, gpu)
    assert done.returncode == 0, done.stderr
    assert log.read_text().split() == events
