"""`check` names the layer, op and line of the first wrong value, and writes a repro from the graph there."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.framework

MODEL = """
import torch
from torch import nn


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("running", torch.ones(40))

    def forward(self, x):
        y = x * (self.running + 1)
        self.running.mul_(0.5)
        return y


class Act(nn.Module):
    def forward(self, x):
        return torch.tanh(x) + x.sin()


class Block(nn.Module):
    def __init__(self, last):
        super().__init__()
        self.linear, self.last = nn.Linear(40, 40), last

    def forward(self, x):
        return self.last(self.linear(x))


def logged(forward):
    def wrapper(*args):
        return forward(*args)

    return wrapper


class Net(nn.Module):
    def __init__(self, special):
        super().__init__()
        self.blocks = nn.ModuleList([Block(nn.ReLU()), Block(special), Block(nn.ReLU())])

    @logged
    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x
"""

# A planted fault: the backend takes tanh for sigmoid. The hidden one leaves no wrong graph behind.
BACKENDS = """
import copy

import torch
from torch._dynamo.backends.common import aot_autograd


def rewrite(module, _inputs):
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default):
        node.target = torch.ops.aten.sigmoid.default
    module.recompile()
    return module.forward


def visible(graph, inputs):
    return aot_autograd(fw_compiler=rewrite)(graph, inputs)


def hidden(graph, inputs):
    def compiler(module, inputs):
        return rewrite(torch.fx.GraphModule(module, copy.deepcopy(module.graph)), inputs)

    return aot_autograd(fw_compiler=compiler)(graph, inputs)
"""


def line_of(text):
    return next(n for n, line in enumerate(MODEL.lstrip("\n").splitlines(), 1) if text in line)


def run_repro(python, project, *flags):
    repro = (project / "out/repro.py").read_text()
    assert "model" not in repro and "Linear" not in repro
    assert sum(bool(line.strip()) for line in repro.splitlines()) <= 25, repro
    return subprocess.run([python, *flags, "-c", repro], capture_output=True, cwd=project).returncode


def test_an_overwritten_value_has_its_read_its_write_and_its_known_bug_under_ddp(
    check, torch_python, script, project
):
    script(MODEL, "model.py")
    text = """
        import os, torch
        from model import Net, Scale

        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
        net = torch.nn.parallel.DistributedDataParallel(Net(Scale()))
        # The batch is too large for a case, so only the signature can match the known bug.
        torch.compile(net, backend="aot_eager")(torch.randn(120, 40)).square().sum().backward()
    """
    script(text, "train.py")
    line = check(torch_python, "-m", "train", "--out", "out", status=1)
    origin = line["origin"]
    assert (origin["module"], origin["op"], origin["pass"]) == ("blocks.1.last", "aten.add", "partitioner")
    assert (origin["file"], origin["line"]) == ("model.py", line_of("self.running + 1"))
    assert (origin["write"]["op"], origin["write"]["line"]) == ("aten.mul", line_of("running.mul_"))
    assert [place["line"] for place in line["lines"]] == [origin["line"], origin["write"]["line"]]
    assert line["known"]["id"] == "backward-recomputes-from-updated-buffer"
    assert not (project / "out/case.json").exists()
    assert run_repro(torch_python, project, "-I") == 1


@pytest.mark.parametrize(("backend", "part"), [("visible", "graph rewrite"), ("hidden", "generated code")])
def test_a_planted_bug_is_found_in_its_layer(check, torch_python, script, project, backend, part):
    script(MODEL, "model.py")
    script(BACKENDS, "backends.py")
    text = f"""
        import backends, torch
        from model import Act, Net

        with torch.no_grad():
            torch.compile(Net(Act()), backend=backends.{backend})(torch.randn(64, 40))
    """
    line = check(torch_python, script(text), "--out", "out", status=1)
    origin = line["origin"]
    assert (origin["module"], origin["op"], origin["pass"]) == ("blocks.1.last", "aten.tanh", part)
    assert origin["line"] == line_of("torch.tanh")
    assert "blocks.1.last" in line["workaround"]
    assert "sin" not in (project / "out/repro.py").read_text().partition("def f(")[2].partition("return")[0]
    assert run_repro(torch_python, project) == 1


def test_a_list_that_the_graph_holds_stays_out_of_the_repro(check, torch_python, script, project):
    script(BACKENDS, "backends.py")
    (project / "labels.json").write_text("[1, 0, 0, 1, 1, 0, 1]")
    text = """
        import json, backends, torch

        @torch.compile(backend=backends.visible)
        def f(x, labels):
            x += 1; return torch.tanh(x * torch.tensor(labels))

        f(torch.randn(7), json.load(open("labels.json")))
    """
    # Without time for the reduction, the repro keeps every op on the origin's line.
    check(torch_python, script(text), "--out", "out", "--time", "1ms", status=1)
    assert "torch.tensor([2, 2, 2, 2, 2, 2, 2])" in (project / "out/repro.py").read_text()
    assert not any("1, 0, 0, 1" in path.read_text() for path in (project / "out").iterdir())


def test_the_origin_in_a_notebook_quotes_its_code_and_not_its_saved_output(
    conform, torch_python, script, project
):
    script(BACKENDS, "backends.py")
    first = {"cell_type": "code", "source": ["import backends, torch\n"]}
    code = ["def f(x):\n", "    return torch.tanh(x)\n"]
    code.append("torch.compile(f, backend=backends.visible)(torch.randn(3))")
    cell = {
        "outputs": [{"output_type": "stream", "text": "a saved secret"}],
        "cell_type": "code",
        "source": code,
    }
    # In the file, the saved output is on each line that the code's own line number could name.
    lines = [f'"note{i}": "a saved secret",' for i in range(9)]
    script("{" + "\n".join(lines) + f'"nbformat": 4, "cells": {json.dumps([first, cell])}}}', "n.ipynb")
    done = conform("check", "n.ipynb", "--python", torch_python, "--time", "1ms", status=1, cwd=project)
    assert "at n.ipynb, cell 2, line 2 (f):\n    return torch.tanh(x)" in done.stdout
    assert "line of n.ipynb, cell 2\n" in done.stdout
    assert "secret" not in done.stdout


PADDLE_MODEL = """
import paddle
from paddle import nn


class Shift(nn.Layer):
    def __init__(self, is_last):
        super().__init__()
        self.linear, self.is_last = nn.Linear(40, 40), is_last

    def forward(self, x):
        y = self.linear(x)
        if self.is_last:
            row = y[0]
            row[:] = 3.0
        return paddle.tanh(y)


model = nn.Sequential(Shift(False), Shift(True), Shift(False))
with paddle.no_grad():
    paddle.jit.to_static(model, full_graph={})(paddle.randn([64, 40]))
"""


@pytest.mark.parametrize("full_graph", [True, False])
def test_paddle_names_the_layer_the_stale_read_and_the_write(check, paddle_python, script, full_graph):
    origin = check(paddle_python, script(PADDLE_MODEL.format(full_graph)), "--time", "1ms", status=1)[
        "origin"
    ]
    assert (origin["module"], origin["function"], origin["line"]) == ("1", "forward", 15)
    assert origin["write"]["line"] == 14
