"""Inductor's vector code is tested, or the user is told that it isn't."""

import json
import re

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def campaign(conform, torch_python, tmp_path, summary_in):
    def run(env):
        flags = ["--target=torch-inductor", "--python", torch_python, "--out", tmp_path]
        done = conform("fuzz", *flags, "--programs=2", "--seed=1", "--op=neg", env=env)
        return done.stdout + done.stderr, summary_in(tmp_path)["campaigns"][0]

    return run


def test_the_vector_instructions_are_named(conform, campaign, torch_python):
    text = conform("targets", "torch-inductor", "--python", torch_python, status=0).stdout
    isa = re.search(r"vector instructions: (avx2|avx512|asimd|neon|sve\d*)\n", text)[1]
    printed, recorded = campaign({})
    assert isa in printed
    assert (recorded["vector_isa"], recorded["warnings"]) == (isa, [])


def test_a_lack_of_vector_code_gets_a_warning(campaign):
    printed, recorded = campaign({"ATEN_CPU_CAPABILITY": "default"})
    (warning,) = recorded["warnings"]
    assert recorded["vector_isa"] == "none"
    assert "generates no vector code" in warning
    assert warning in printed


def test_an_error_of_the_cpp_compiler_is_quoted(conform, torch_python, root):
    case = root / "corpus/torch/minimum-of-masked-bools-does-not-compile.json"
    text = conform("run", case, "--json", "--python", torch_python, status=0).stdout
    assert "min_masked_reduce" in json.loads(text)["static"]["error"]
