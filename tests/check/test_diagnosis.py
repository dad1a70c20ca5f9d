"""Tests the diagnosis of a script: the lines, the repro, the cause and the workaround."""

import json
import signal
import subprocess

import pytest

pytestmark = pytest.mark.framework

WINDOW = """
import sys

import torch
from layers import every_third

SECRET = "<b>the user's own</b>"


@torch.compile(backend="aot_eager")
def step(x):
    gain = torch.full((2,), 3.0).sqrt()
    return every_third(x) * gain


print(SECRET, step(torch.arange(float(sys.argv[1]))[::3]))
"""

WEEKS = """
import paddle

@paddle.jit.to_static(full_graph=True)
def weeks(days):
    days = days.abs()
    return days / 7

weeks(paddle.to_tensor([21.0, 364.0], dtype="float64"))
"""


def test_a_bug_in_a_helper_module_is_traced_to_its_lines(conform, torch_python, script, project):
    flags = ["--python", torch_python, "--out", "out", "--json"]
    done = conform("check", script(WINDOW), *flags, "--", 12, status=1, cwd=project)
    line = json.loads(done.stdout)
    source = (project / "layers.py").read_text().splitlines()
    needed = [source[place["line"] - 1].strip() for place in line["lines"] if place["file"] == "layers.py"]
    assert needed == ["x.mul_(2)", "return torch.as_strided_copy(x, (2,), (3,))"]
    assert len(line["lines"]) <= 3
    assert line["stage"] == "aot_eager"
    assert line["workaround"].startswith("leave every_third uncompiled, by putting @torch.compiler.disable")

    out = project / "out"
    repro = (out / "repro.py").read_text()
    assert not any(word in repro for word in ("SECRET", "layers", "gain", "Classifier"))
    alone = subprocess.run([torch_python, "-I", out / "repro.py"], capture_output=True, text=True, cwd=out)
    assert alone.returncode == 1
    assert "Tensor-likes are not close" in alone.stderr
    broken = subprocess.run([torch_python, "-IS", out / "repro.py"], capture_output=True, text=True, cwd=out)
    assert (broken.returncode, "No module named 'torch'" in broken.stderr) == (125, True)
    assert repro in (out / "report.md").read_text()
    assert "x.mul_(2)" in (out / "index.html").read_text()


def test_a_known_bug_is_named_and_still_fails_the_script(check, paddle_python, script, project, root):
    line = check(paddle_python, script(WEEKS), "--corpus", root / "corpus", "--out", "out", status=1)
    assert "/ 7" in (project / "out/case.json").read_text()
    assert line["verdict"] == "diverge"
    assert line["lines"] == [{"file": "script.py", "line": 6}]
    assert line["known"]["issue"] == "https://github.com/PaddlePaddle/Paddle/pull/75526"
    unknown = dict.fromkeys(("module", "op", "function", "pass", "write"))
    assert line["origin"] == {"file": "script.py", "line": 6, **unknown}


def test_ctrl_c_keeps_the_partly_reduced_repro(binary, paddle_python, script, project):
    command = [binary, "check", script(WEEKS), "--python", paddle_python, "--out", "out"]
    with subprocess.Popen(
        command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline() == "script.py: diverge: value\n"
        assert any("reducing" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    assert process.returncode == 1
    assert "The diagnosis was stopped" in output
    repro = (project / "out/repro.py").read_text()
    assert repro.startswith("# This file contains your source code")
    assert "days / 7" in repro


def test_paddles_refusal_of_a_gradient_hook_is_not_a_divergence(check, paddle_python, script):
    text = """
        import paddle

        @paddle.jit.to_static(full_graph=True)
        def doubled(x):
            y = x * 2
            y.register_hook(abs)
            return y

        doubled(paddle.to_tensor([1.0], stop_gradient=False))
    """
    line = check(paddle_python, script(text), status=2)
    assert (line["verdict"], line["eager_fallbacks"]) == ("refused", 0)
    assert "declines to run it" in line["rule"]


def test_a_wrong_gradient_is_blamed_on_the_partitioner(conform_json, torch_python, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import torch\n"
        "@torch.compile(backend='aot_eager')\n"
        "def f(w, scale):\n"
        "    y = w * (scale + 1)\n"
        "    scale.mul_(5)\n"
        "    return y\n"
        "f(torch.ones(2, requires_grad=True), torch.ones(2)).sum().backward()\n"
    )
    flags = ["--python", torch_python, "--time", "1s"]
    line = conform_json("check", script, *flags, status=1)[-1]
    assert (line["kinds"], line["stage"], line["passes"]) == (["gradient"], "aot_eager", ["partitioner"])


def test_a_setting_from_the_target_file_is_the_first_workaround(check, torch_python, script):
    text = """
        import torch

        weight = torch.randn(48, 6, requires_grad=True)

        @torch.compile(backend="aot_eager")
        def route(tokens):
            with torch.autocast("cpu", enabled=False):
                return tokens @ weight

        with torch.autocast("cpu", dtype=torch.bfloat16):
            logits = route(torch.randn(10, 48))
        logits.square().sum().backward()
    """
    line = check(torch_python, script(text), "--time", "1ms", status=1)
    assert line["workaround"].endswith('torch._functorch.config.backward_pass_autocast = "off"')


def test_a_case_has_an_origin_and_gets_a_setting_from_its_target_file(
    check, torch_python, script, write_case
):
    backend = """
        SUBTRACT = True

        def planted(graph, _inputs):
            for node in graph.graph.nodes:
                if SUBTRACT and node.name.startswith("z"):
                    node.args = (node.args[0], -1)
            graph.recompile()
            return graph.forward
    """
    script(backend, "ours.py")
    target = {"format": 1, "extends": "torch-aot", "backend": "ours:planted"}
    script(json.dumps(target | {"workarounds": [{"set": {"ours:SUBTRACT": False}}]}), "ours.json")
    case = write_case(["y = x * 2", "z = y + 1", "return z"])
    line = check(torch_python, case, "--target", "ours.json", status=1)
    assert (line["origin"]["line"], line["origin"]["op"]) == (2, "add")
    assert line["workaround"] == "run this first: import ours; ours.SUBTRACT = False"
