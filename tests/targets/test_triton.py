"""The target torch-inductor-triton, without a GPU. test_corpus.py replays the bugs that it has found."""

import json
import os
import subprocess

import pytest

pytestmark = pytest.mark.framework

TARGET = "torch-inductor-triton"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}

# This plants a limit in the interpreter.
WITHOUT_ERFINV = """
from conform_worker.adapters import triton_interpreter
del triton_interpreter.SPECIAL["erfinv"]
"""


@pytest.fixture(scope="module")
def seen(root, torch_python):
    """The script fails unless every interpreted result equals that of PyTorch's own function."""
    env = os.environ | NO_GPU | {"PYTHONPATH": str(root / "engine/targets/python"), "OMP_NUM_THREADS": "1"}
    command = [torch_python, root / "tests/targets/triton_kernels.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_stand_ins_for_libdevice_agree_with_pytorch(seen):
    assert {"acosh", "atan2", "cyl_bessel_i1", "erfcx", "fmod", "isnan", "nearbyint", "pow"} <= {
        *seen["libdevice"]
    }
    assert len(seen["libdevice"]) >= 40


def test_inductor_chooses_as_it_does_for_a_gpu(seen):
    # A long sum is split into a looping and a persistent kernel, and a concatenation is one masked kernel.
    assert [kernel["name"][:10] for kernel in seen["long sum"]] == ["triton_red", "triton_per"]
    (cat,) = seen["cat"]
    assert "tl.where" in cat["source"]


def test_a_small_tensor_has_several_blocks_and_a_tail(seen):
    assert [kernel["grid"] for kernel in seen["seven elements"]] == [[4, 1, 1]]


def test_the_blocks_of_a_split_scan_can_wait_for_each_other(seen):
    (scan,) = seen["long scan"]
    assert scan["name"].startswith("triton_spl")
    assert scan["grid"][0] > 1


def test_a_kernel_checks_its_indices(seen):
    assert "device-side assert triggered: index out of bounds" in seen["bad index"]


def test_a_limit_of_the_interpreter_is_no_finding(conform_json, torch_python, write_case, tmp_path):
    (tmp_path / "planted_limit.py").write_text(WITHOUT_ERFINV)
    target = tmp_path / "limited.json"
    target.write_text(json.dumps({"format": 1, "extends": TARGET, "modules": ["planted_limit"]}))
    case = write_case(["y = x / 8", "z = erfinv(y)", "return z"], format=2)
    (line,) = conform_json("run", case, "--target", target, "--python", torch_python, status=2)
    assert line["verdict"] == "error"
    assert "interpreter cannot run a kernel that compiles for a GPU" in line["rule"]


def test_the_repro_needs_no_gpu_and_the_report_says_where_it_was_seen(
    conform, run_script, torch_python, root
):
    case = root / "corpus/torch/triton-arange-product-wraps.json"
    done = run_script(torch_python, conform("repro", case, status=0).stdout, NO_GPU)
    assert done.returncode == 1, done.stderr
    assert "The kernels run in Triton's interpreter." in done.stdout
    assert "They differ" in done.stderr

    report = conform("repro", case, "--report", "--python", torch_python, status=0).stdout
    assert "It was seen without a GPU" in report
    assert 'torch.set_default_device("cuda")' in report
    assert "emulate_gpu" not in report
