"""Model blocks and Inductor's rewrite patterns, on the real frameworks."""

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
