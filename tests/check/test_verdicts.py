"""`check` raises no false alarm, and never passes a script that it has not compared."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.framework

# A backend with one planted fault, on the second call.
PLANTED = """
import torch

def backend(graph, _inputs):
    calls = []
    def run(*args):
        calls.append(1)
        results = list(graph(*args))
        if len(calls) == 2:
            {fault}
        return results
    return run

class Cell(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(5))
        self.register_buffer("total", torch.zeros(5))

    def forward(self, x):
        self.total.add_(x)
        return (x * self.weight).tanh()

cell = Cell()
compiled = torch.compile(cell, backend=backend)
for _ in range(3):
    compiled(torch.randn(5)).sum().backward()
"""


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_style_of_compile_is_compared_and_no_file_changes(conform, torch_python, project):
    (project / "log.txt").write_text("earlier\n")
    before = files_in(project)
    done = conform(
        "check", "compile_styles.py", "--python", torch_python, "--", "--steps", 3, status=0, cwd=project
    )
    assert done.stdout.startswith("compile_styles.py: agree (7 compiled calls and 3 backward passes)\n")
    assert files_in(project) == before


@pytest.mark.parametrize(
    ("fault", "kind", "title"),
    [
        ("results[0] = results[0] * 1.001", "value", "call 2 of Cell gives wrong values for result"),
        ("cell.total[3] += 0.01", "mutation", "call 2 of Cell leaves wrong values in self.total"),
        (
            "results[0].register_hook(lambda g: g * 1.01)",
            "gradient",
            "backward pass 2 gives wrong values for self.weight.grad",
        ),
    ],
)
def test_a_small_fault_in_a_later_step_is_found(check, torch_python, script, fault, kind, title):
    line = check(torch_python, script(PLANTED.format(fault=fault)), "--no-reduce", status=1)
    assert (line["verdict"], line["kinds"], line["title"]) == ("diverge", [kind], title)
    assert "lines" not in line


def test_rounding_that_a_deep_model_amplifies_is_not_a_divergence(check, torch_python, script):
    name = script("""
        import torch

        def in_float64(graph, _inputs):
            return lambda *args: [result.float() for result in graph(*(arg.double() for arg in args))]

        @torch.compile(backend=in_float64)
        def deep(x, weight):
            for _ in range(40):
                x = torch.sin(x @ weight)
            return x

        x, weight = torch.randn(4, 16), torch.randn(16, 16) / 2
        deep(x, weight)
        exact = x.double()
        for _ in range(40):
            x, exact = torch.sin(x @ weight), torch.sin(exact @ weight.double())
        assert (x - exact).abs().max() > 1e-4
    """)
    assert check(torch_python, name, status=0)["verdict"] == "agree"


def test_a_nondeterministic_script_gets_a_note_and_is_still_compared(check, paddle_python, script):
    text = """
        import numpy as np
        import paddle

        @paddle.jit.to_static(full_graph=True)
        def f(x):
            return x / {}

        f(paddle.to_tensor(np.random.default_rng().random(8)))
    """
    healthy = check(paddle_python, script(text.format(4)), status=0)
    assert "differs between two eager runs, in x" in healthy["notes"][0]
    assert check(paddle_python, script(text.format(7)), "--no-reduce", status=1)["kinds"] == ["value"]


def test_a_paddle_model_trains_with_dropout(check, paddle_python, script):
    name = script("""
        import paddle
        from paddle import nn

        class Net(nn.Layer):
            def __init__(self):
                super().__init__()
                self.layers = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1D(8), nn.ReLU(), nn.Dropout(0.5))

            def forward(self, x):
                return self.layers(x)

        for full_graph in (True, False):
            stem, net = nn.Linear(8, 8), paddle.jit.to_static(Net(), full_graph=full_graph)
            optimizer = paddle.optimizer.Adam(parameters=net.parameters() + stem.parameters())
            for _ in range(3):
                net(stem(paddle.randn([4, 8]))).square().mean().backward()
                optimizer.step()
                optimizer.clear_grad()
            net.eval()
            with paddle.no_grad():
                net(paddle.randn([4, 8]))
    """)
    assert check(paddle_python, name, status=0)["verdict"] == "agree"


@pytest.mark.parametrize(
    ("text", "verdict", "words"),
    [
        ("f = paddle.jit.to_static(paddle.exp)", "error", "compiles nothing"),
        ("paddle.jit.enable_to_static(False)\ndouble(x)", "error", "the compiler made no graph"),
        ("double(x)\nopen('missing')", "error", "script.py:9: FileNotFoundError"),
        ("double(x)\nraise SystemExit(3)", "error", "fails in eager mode"),
        ("double(x, x)", "agree", "the compiled call raises too"),
        ("stamped(x)", "undefined", "nothing that stamped returns"),
    ],
)
def test_a_script_that_was_not_fully_compared_does_not_pass(
    check, paddle_python, script, text, verdict, words
):
    start = (
        "import os, paddle\n"
        "@paddle.jit.to_static(full_graph=True)\ndef double(x):\n    return x * 2\n"
        "@paddle.jit.to_static(full_graph=True)\ndef stamped(x): return x * os.getpid()\n"
        "x = paddle.ones([2])\n"
    )
    line = check(paddle_python, script(start + text), status=2)
    assert line["verdict"] == verdict
    assert words in line["rule"]


def test_a_graph_break_that_fullgraph_forbids_is_refused(check, torch_python, script):
    name = script("""
        import torch
        torch.compile(lambda x: print(x), backend="eager", fullgraph=True)(torch.ones(1))
    """)
    assert check(torch_python, name, status=2)["verdict"] == "refused"


def test_a_crash_is_a_divergence(conform, paddle_python, script, project):
    name = script("""
        import os, paddle

        @paddle.jit.to_static(full_graph=True)
        def f(x):
            if not paddle.in_dynamic_mode():
                os.abort()
            return x

        f(paddle.ones([1]))
    """)
    done = conform("check", name, "--python", paddle_python, "--no-reduce", "--json", status=1, cwd=project)
    assert json.loads(done.stdout)["kinds"] == ["crash"]


def test_an_interpreter_without_numpy_is_named(conform, script, project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    done = conform("check", script("pass"), "--python", tmp_path / "bare/bin/python", status=3, cwd=project)
    assert "bare/bin/python: No module named 'numpy'" in done.stderr
    assert "Traceback" not in done.stderr
