"""Aiming a campaign at a change, on real PyTorch. The bug of the pass below is planted."""

import pytest

pytestmark = pytest.mark.framework

# A backend that runs its graphs as aot_eager does. Its pass matches tanh, and drops it for a strided operand.
PASS = """
import torch
from torch._dynamo.backends import debugging

def compile_graph(module, inputs):
    for node in module.graph.nodes:
        node.name = "renamed_" + node.name if node.op == "call_function" else node.name
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default):
        is_plain = node.args[0].meta["val"].is_contiguous()
        node.target = torch.tanh if is_plain else torch.ops.aten.clone.default
    return debugging.boxed_nop(module, inputs)

def backend(module, inputs):
    return debugging.aot_eager(module, inputs, fw_compiler=compile_graph)
"""

SCRIPT = """
import pathlib, sys, torch

@torch.compile
def step(x, weight):
    gate, up = (x @ weight).chunk(2, dim=-1)
    return torch.nn.functional.dropout(gate.contiguous().tanh() * up).view(-1, 4, 256).sum(1)

pathlib.Path("written").touch()
step(torch.full((50, int(sys.argv[1])), 12345.0), torch.ones(300, 2048))
"""


@pytest.fixture
def fuzz(conform, torch_python, tmp_path):
    def run(*flags, status):
        (tmp_path / "ours.py").write_text(PASS)
        common = ["--python", torch_python, "--seed=1", "--out=out"]
        return conform("fuzz", *common, *flags, cwd=tmp_path, status=status)

    return run


def test_a_script_leads_to_the_bug_of_a_pass(fuzz, tmp_path, summary_in):
    (tmp_path / "train.py").write_text(SCRIPT)
    flags = ["--backend=ours:backend", "--baseline=torch-aot", "--programs=40", "--no-reduce"]
    fuzz(*flags, "--around=train.py", "--", "300", status=1)
    summary = summary_in(tmp_path / "out")
    # The backend renames the nodes of every graph, which doesn't make it other code.
    assert 10 <= summary["reached"] < summary["programs"]
    assert f"({summary['reached']} reached)" in (tmp_path / "out/summary.md").read_text()
    cases = [path.read_text() for path in tmp_path.glob("out/findings/*/case.json")]
    assert cases and all("tanh" in case and "12345" not in case for case in cases)
    assert not (tmp_path / "written").exists()


def test_op_takes_any_op_of_the_framework(fuzz, tmp_path, summary_in):
    flags = ["--target=torch-aot", "--eager-only", "--programs=10"]
    assert "no op 'F.sillu'; did you mean 'F.silu'?" in fuzz(*flags, "--op=F.sillu", status=2).stderr
    assert not (tmp_path / "out").exists()
    fuzz(*flags, "--op=torch.nn.functional.silu", status=0)
    assert summary_in(tmp_path / "out")["exercised"]["calls"]["F.silu"] >= 8


def test_a_scripts_arguments_stay_out_of_the_campaign(fuzz, tmp_path):
    (tmp_path / "train.py").write_text(
        "import sys, torch\ngain = float(sys.argv[1])\n"
        "torch.compile(lambda x: x.sin() * gain)(torch.ones(3))\n"
    )
    fuzz("--target=torch-aot", "--programs=2", "--around=train.py", "--", "0.0731", status=0)
    stored = [path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert any(" * 1.5" in text for text in stored)
    assert not any("0.0731" in text for text in stored)
