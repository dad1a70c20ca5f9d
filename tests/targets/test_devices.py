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
    if target == "torch-aot":  # One import is the trial, and one the server's. No worker has its own.
        assert len(log.with_suffix(".log.imports").read_text().split()) == 2


def test_workers_import_torch_themselves_if_that_starts_cuda(run_on, case, gpu):
    (line,) = run_on("torch-aot", case, "--device", "cuda", env=gpu | {"IMPORT_STARTS_CUDA": "1"}, status=0)
    assert line["verdict"] == "agree"


def test_running_out_of_gpu_memory_is_no_finding(conform_json, torch_python, case, tmp_path):
    (tmp_path / "full.py").write_text(
        "def backend(graph, inputs):\n"
        "    if inputs[0].dim() == 2:\n"
        "        raise RuntimeError('CUDA error: CUBLAS_STATUS_ALLOC_FAILED (planted)')\n"
        "    return lambda *arguments: [result.clone() for result in graph(*arguments)]\n"
    )
    (tmp_path / "script.py").write_text(
        "import full, torch\ntorch.compile(lambda x: x + 1, backend=full.backend)(torch.ones(2, 2))\n"
    )
    flags = ["--python", torch_python]
    (run,) = conform_json("run", case, "--backend", "full:backend", *flags, cwd=tmp_path, status=2)
    (check,) = conform_json("check", "script.py", *flags, cwd=tmp_path, status=2)
    assert run["verdict"] == check["verdict"] == "error"
    assert "ran out of memory" in run["rule"]
    assert "ran out of memory" in check["rule"]

    # A wrong result of an earlier call is still reported.
    wrong = "torch.compile(lambda x: x * 2, backend=lambda *_: lambda x: [x + 0])(torch.ones(2))\n"
    script = tmp_path / "script.py"
    script.write_text(script.read_text().replace("torch.compile", wrong + "torch.compile"))
    (check,) = conform_json("check", "script.py", "--no-reduce", *flags, cwd=tmp_path, status=1)
    assert check["kinds"] == ["value"]


def test_cuda_graphs_are_replayed(conform_json, torch_python, case, tmp_path):
    """The planted fault shows from the third call, which is the first that would replay a graph."""
    (tmp_path / "replaying.py").write_text(
        "def backend(graph, inputs, options):\n"
        "    calls = iter(range(1000))\n"
        "    return lambda x: [y + (next(calls) >= 2 and x.dim() == 2) for y in graph(x)]\n"
    )
    flags = ["--backend", "replaying:backend", "--option", "triton.cudagraphs=true", "--python", torch_python]
    (line,) = conform_json("run", case, *flags, cwd=tmp_path, status=1)
    assert line["kinds"] == ["value"]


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
