"""Model blocks and Inductor's rewrite patterns, on the real frameworks."""

import json

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def fuzz(conform, python_of, tmp_path, summary_in):
    def run(target, *flags):
        common = ["--target", target, "--python", python_of(target), "--seed=1", "--jobs=1", "--no-reduce"]
        conform("fuzz", *common, "--with=model-blocks", "--out", tmp_path, *flags)
        return summary_in(tmp_path)

    return run


@pytest.mark.parametrize("target", ["torch-aot", "paddle"])
def test_every_program_is_a_block_that_the_engine_computes_as_eager_mode_does(fuzz, target):
    summary = fuzz(target, "--eager-only", "--programs=40")
    assert summary["exercised"]["hazards"]["a program with model-blocks"] == 40
    assert summary["reference_gaps"] == 0
    assert {"F.scaled_dot_product_attention", "F.batch_norm", "softmax"} <= summary["exercised"][
        "calls"
    ].keys()
    assert "patterns" not in summary


def test_the_installed_attention_patterns_become_programs_that_make_them_fire(fuzz):
    # No layer calls `permute`, so these programs come from patterns.
    patterns = fuzz(
        "torch-inductor", "--op=permute", "--programs=6", "--without=randomness", "--without=gradients"
    )["patterns"]
    assert any("sfdp" in name for name in patterns["fired"])
    assert (
        patterns["registered"] > patterns["enabled"] == len(patterns["fired"] + patterns["not_fired"]) > 100
    )


def test_the_rounding_of_a_gradient_through_cond_is_no_finding(run_on, write_case):
    # The derivative of a nearly saturated tanh cancels.
    inputs = {
        "x": {"dtype": "float32", "shape": [2, 2], "data": [0, 1, 2, 3]},
        "w": {"dtype": "float32", "shape": [1, 2], "data": [0, 1]},
        "b": {"dtype": "float32", "shape": [1], "data": [4], "requires_grad": True},
        "h": {"dtype": "float32", "shape": [2, 1], "data": [31, 32]},
        "c": {"dtype": "float32", "shape": [], "data": [1]},
    }
    program = ["cond c:", "    h = F.linear(x, w, b)", "else:", "    h = h + 1", "return h.tanh()"]
    (line,) = run_on("torch-inductor", write_case(program, format=2, inputs=inputs, backward=True), status=0)
    assert line["verdict"] == "agree"


def test_the_rounding_of_fused_attention_in_backward_is_no_finding(run_on, write_case):
    # The softmax is nearly saturated, so the fused kernel's gradient of q is three times eager mode's.
    inputs = {
        name: {"dtype": "float16", "shape": [2] * 4, "data": list(range(n, n + 16)), "requires_grad": True}
        for name, n in (("q", 1), ("k", 11), ("v", 21))
    }
    program = [
        "scores = (q.permute(0, 2, 1, 3) / 2.0) @ k.permute(0, 2, 1, 3).transpose(2, -1)",
        "weights = scores.to(float32).softmax(-1).to(float16)",
        "return weights @ v.permute(0, 2, 1, 3)",
    ]
    (line,) = run_on("torch-inductor", write_case(program, format=2, inputs=inputs, backward=True), status=0)
    assert line["verdict"] == "agree"
    assert line["static"]["gradients"]["q"] != line["eager"]["gradients"]["q"]


@pytest.fixture
def second_derivative(write_case):
    """The float16 gradient needs a rounding analysis. The second derivative makes a tensor without memory."""
    inputs = {
        "x": {"dtype": "float16", "shape": [2, 1], "data": [1, 2]},
        "y": {"dtype": "float16", "shape": [1], "data": [1], "requires_grad": True},
        "z": {"dtype": "float32", "shape": [1], "data": [1], "requires_grad": True},
    }
    square = ["t = a.deg2rad()", "return t * t"]
    block = {"args": ["a"], "writes": [], "program": square, "transforms": ["jvp", "grad"]}
    program = ["return x.softmax(0) @ y, ops.block(z)"]
    return write_case(program, format=2, inputs=inputs, custom_ops={"block": block}, backward=True)


def test_the_rounding_analysis_survives_a_second_derivative(run_on, second_derivative):
    (line,) = run_on("torch-inductor", second_derivative, status=0)
    assert line["verdict"] == "agree"
    assert line["static"]["gradients"]["y"] != line["eager"]["gradients"]["y"]


def test_a_planted_crash_in_the_rounding_analysis_is_not_blamed_on_the_compiler(
    conform_json, torch_python, second_derivative, tmp_path
):
    helper = ["import os, conform_worker.worker", "conform_worker.worker.spreads_of = lambda *_: os.abort()"]
    target = tmp_path / "planted.json"
    target.write_text(json.dumps({"format": 1, "extends": "torch-inductor", "helper": helper}))
    (line,) = conform_json("run", second_derivative, "--target", target, "--python", torch_python, status=2)
    assert line["verdict"] == "error"
    assert "the rounding analysis of the gradients did not end" in line["rule"]
