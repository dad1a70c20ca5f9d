"""Gradients, graph breaks, state, numbers and branches, on the real frameworks."""

import json

import pytest

pytestmark = pytest.mark.framework


def tensor(data, shape=None, **keys):
    return {"dtype": "float32", "shape": shape or [len(data)], "data": data} | keys


LEAF = {"w": tensor([1, 2, 3], requires_grad=True), "x": tensor([4, 5, 6])}
TRAINS = {"inputs": LEAF, "backward": True}
DOUBLE = {
    "args": ["p"],
    "writes": ["p"],
    "program": ["p.mul_(2)", "return p"],
    "saves": ["p"],
    "backward": ["return grad * p"],
}


@pytest.mark.parametrize("target", ["torch-aot", "paddle"])
def test_output_gradients_differ_by_element_and_backward_errors_are_compared(run_on, write_cases, target):
    product, detached, overwritten = run_on(
        target,
        *write_cases(
            (["y = w * x", "return y"], TRAINS),
            (["with no_grad():", "    c = w + 1", "y = w.detach() * c + w", "return c, y"], TRAINS),
            (["y = w * x", "return y"], TRAINS | {"after": ["x.add_(x)"]}),
        ),
    )
    assert product["verdict"] == detached["verdict"] == "agree"
    assert product["static"]["gradients"]["w"]["data"] == [4, 10, 18]
    assert detached["static"]["gradients"]["w"]["data"] == [11, 12, 13]
    assert detached["static"]["requires_grad"] == ["w", 1]
    assert detached["static"]["read_only"] == ["w"]
    assert "error" in overwritten["eager"]
    # Paddle's compiled backward pass doesn't check the versions of saved tensors.
    assert overwritten["kinds"] == ([] if target == "torch-aot" else ["legality"])


def test_another_subgradient_agrees_and_a_wrong_gradient_diverges(
    conform_json, torch_python, write_cases, tmp_path
):
    (tmp_path / "planted.py").write_text(
        "import torch\n"
        "def backend(graph, inputs):\n"
        "    for node in graph.graph.nodes:\n"
        "        if node.target == 'abs':  # Planted: the slope at 0 is 1, which is as good as 0.\n"
        "            node.op, node.target = 'call_function', lambda t: torch.where(t >= 0, t, -t)\n"
        "        if node.target == 'neg':  # Planted: no gradient.\n"
        "            node.op, node.target = 'call_function', lambda t: t * 0 - t.detach()\n"
        "    graph.recompile()\n"
        "    return graph\n"
    )
    cases = write_cases((["return (w - 2).abs()"], TRAINS), (["return (w - 2).neg()"], TRAINS))
    flags = ["--backend", "planted:backend", "--python", torch_python]
    kink, slope = conform_json("run", *cases, *flags, cwd=tmp_path, status=1)
    assert kink["eager"]["gradients"] != kink["static"]["gradients"]
    assert kink["verdict"] == "agree"
    assert slope["kinds"] == ["gradient"]


def test_a_doubled_gradient_is_found_in_16_bits_and_at_any_scale(
    conform_json, torch_python, write_cases, tmp_path
):
    (tmp_path / "planted.py").write_text(
        "from functorch.compile import make_boxed_func\n"
        "from torch._dynamo.backends.common import aot_autograd\n"
        "backend = aot_autograd(  # Planted: every gradient is doubled.\n"
        "    fw_compiler=lambda graph, _: make_boxed_func(graph.forward),\n"
        "    bw_compiler=lambda graph, _: make_boxed_func(lambda *a: [2 * g for g in graph(*a)]),\n"
        ")\n"
    )
    alone = {"inputs": {"w": LEAF["w"]}, "backward": True}
    lines = ["return w.to(bfloat16).sigmoid()", "return w.to(float16).tanh()", "return (w - 30).exp()"]
    flags = ["--backend", "planted:backend", "--python", torch_python]
    found = conform_json("run", *write_cases(*(([line], alone) for line in lines)), *flags, cwd=tmp_path)
    assert [line["kinds"] for line in found] == [["gradient"]] * 3


FORMS = [
    (["v = x[1:]", "for i in range(x.size(0)):", "    v = v * (i + 1)", "return v"], {}),
    (
        ["if k > 1:", "    y = x * k", "else:", "    y = x[k:] * 2", "return y, k + 1"],
        {"inputs": LEAF | {"k": 1}},
    ),
    (["return w * x"], TRAINS | {"state": {"w": "parameter", "x": "buffer"}}),
    (["x[0] = 7", "return w + x"], {"inputs": LEAF, "state": {"w": "list", "x": "captured"}}),
    (["x[0] = 7"], {"state": {"x": "dict"}, "args": ["x"], "warmup": [["x"]]}),
    (["y = x * 2", "if y.sum() > 3:", "    y[0] = 1", "return y + 1"], {"fullgraph": False}),
]
CONTROL_FLOW_OPS = [
    (["cond x.sum() > 3:", "    y = x + 1", "else:", "    y = x * 2", "return y"], {}),
    (["n = x.sum()", "while_loop n < 30:", "    n = n * 2", "    x = x + 1", "return x"], {}),
]


@pytest.mark.parametrize("target", ["torch-aot", "paddle", "paddle-sot"])
def test_each_form_runs_on_both_sides_as_the_engine_says(run_on, write_cases, target):
    forms = FORMS if target == "paddle-sot" else FORMS + CONTROL_FLOW_OPS
    for line in run_on(target, *write_cases(*forms), status=0):
        assert line["verdict"] == "agree", line
        assert "reference_gap" not in line
        assert line["static"]["outputs"] == line["reference"]["outputs"]


def test_a_graph_break_needs_fullgraph_off_and_at_least_one_graph(run_on, write_cases):
    lines = ["v = x[0]", "v.add_(1)", "graph_break()", "x.mul_(2)", "return v + 1"]
    looped = ["for i in range(2):", "    x.add_(1)", "    graph_break()"]
    dirty = TRAINS | {"custom_ops": {"double": DOUBLE}, "fullgraph": False}
    broken, whole, skipped, function = run_on(
        "torch-aot",
        *write_cases(
            (lines, {"fullgraph": False}),
            (lines, {}),
            (looped, {"fullgraph": False}),
            (["h = w + 1", "ops.double(h)", "return h"], dirty),
        ),
        status=2,
    )
    assert [broken["verdict"], whole["verdict"], skipped["verdict"]] == ["agree", "refused", "error"]
    assert "no graph was compiled" in skipped["rule"]
    assert function["eager"]["gradients"]["w"]["data"] == [4, 12, 24]


def test_paddles_limits_are_refusals_in_and_after_blocks(run_on, write_cases):
    numbers = {"inputs": {"x": tensor([{"re": 1, "im": 2}] * 2, dtype="complex64")}}
    ranks = ["y = x * 2", "if x.sum() > 1:", "    y = x[None]", "return y"]
    cases = write_cases((["with no_grad():", "    y = combinations(x)"], numbers), (ranks, {}))
    assert [line["verdict"] for line in run_on("paddle", *cases)] == ["refused", "refused"]


def test_an_augmented_assignment_in_a_while_loop_is_carried(run_on, write_cases):
    lines = ["n = x.sum()", "y = x * 1", "while_loop n < 30:", "    n = n * 2", "    y += 1", "return y"]
    (line,) = run_on("paddle", *write_cases((lines, {})))
    assert line["verdict"] == "agree"


def test_a_write_that_cond_forbids_is_a_refusal(run_on, write_cases):
    lines = ["cond x.sum() > 3:", "    x.add_(1)", "    y = x * 2", "else:", "    y = x * 3", "return y"]
    (line,) = run_on("torch-aot", *write_cases((lines, {})))
    assert line["verdict"] == "refused"
    assert "reference_gap" not in line


def test_tracing_a_backward_that_eager_mode_would_reject_is_a_refusal(run_on, write_cases):
    (line,) = run_on("torch-aot", *write_cases((["y = w.exp()", "y.add_(1)", "return y"], {"inputs": LEAF})))
    assert line["verdict"] == "refused"


def test_tracing_an_illegal_block_that_is_skipped_is_a_refusal(run_on, write_cases):
    keys = {"inputs": {"x": tensor([1]), "c": tensor([0])}}
    counted = {"inputs": {"x": tensor([1]), "c": {"dtype": "int64", "shape": [], "data": [0]}}}
    captured = keys | {"args": ["x", "c"], "state": {"x": "captured"}}
    cases = write_cases(
        (["if c:", "    t = x.reshape(2)"], keys),
        (["if x:", "    t = x + 1", "else:", "    t = x * 2", "    if c:", "        u = t.reshape(2)"], keys),
        (["while c:", "    t = x.reshape(2)"], keys),
        (["for i in range(int(c)):", "    t = x.reshape(2)"], counted),
        (["for i in range(1, int(c)):", "    t = x.reshape(2)"], counted),
        (["if c:", "    x[0] = 1"], captured),  # Legal, so Paddle's error is a bug.
    )
    lines = run_on("paddle", *cases, status=1)
    assert [line["verdict"] for line in lines] == ["refused"] * 5 + ["diverge"]
    assert "skipped" in lines[0]["rule"]


def test_gradients_are_unsupported_on_a_target_that_cannot_train(run_on, write_cases):
    (line,) = run_on("torch-export", *write_cases((["return w * x"], TRAINS)), status=2)
    assert line["verdict"] == "unsupported"
    assert "gradients" in line["rule"]


@pytest.mark.parametrize("target", ["torch-aot", "paddle"])
def test_a_repro_of_a_healthy_case_with_every_construct_exits_0(
    conform, python_of, run_script, write_cases, target
):
    lines = ["y = w * x", "for i in range(k):", "    y = y + i", "return y, k"]
    keys = {"inputs": LEAF | {"k": 2}, "state": {"x": "buffer"}, "after": ["z = y + x"], "backward": True}
    script = conform("repro", *write_cases((lines, keys)), "--target", target, status=0).stdout
    done = run_script(python_of(target), script)
    assert done.returncode == 0, done.stderr
    assert "gradient(w)" in done.stdout


def test_a_backward_on_changed_data_is_reduced_ranked_first_and_stored(
    conform, python_of, run_script, write_cases, summary_in, tmp_path
):
    write_cases((["u = x + 1", "y = w * x", "return u, y"], TRAINS | {"after": ["x[0] = 9"]}))
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    (tmp_path / "0.json").rename(corpus / "0.json")
    flags = ["--target", "paddle", "--python", python_of("paddle"), "--corpus", corpus]
    conform("fuzz", *flags, "--programs", 1, "--op", "abs", "--seed", 1, "--out", tmp_path / "out", status=1)
    conform("merge", tmp_path / "out", "--out", tmp_path / "merged", status=1)
    finding = summary_in(tmp_path / "merged")["findings"][-1]  # The generated program ran first.
    assert finding["harm"] == "wrong result"
    assert "runs backward on the changed data" in finding["title"]
    folder = tmp_path / "merged/findings" / finding["id"]
    assert json.loads((folder / "case.json").read_text())["backward"]
    assert "gradient of" in (tmp_path / "merged/index.html").read_text()
    assert run_script(python_of("paddle"), (folder / "repro.py").read_text()).returncode == 1


def test_the_gradient_of_a_leaf_that_eager_mode_detaches_is_not_a_second_cause(
    conform, torch_python, write_cases, summary_in, tmp_path
):
    write_cases((["t = w.clone()", "with no_grad(): ones([3], out=w)", "return t"], TRAINS))
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    (tmp_path / "0.json").rename(corpus / "0.json")
    flags = ["--target", "torch-aot", "--python", torch_python, "--corpus", corpus]
    conform("fuzz", *flags, "--programs", 1, "--op", "abs", "--seed", 1, "--out", tmp_path / "out", status=1)
    assert [finding["harm"] for finding in summary_in(tmp_path / "out")["findings"]] == [
        "wrong autograd state"
    ]


def test_observing_a_warm_up_call_leaves_its_tensors_resizable(run_on, write_cases):
    keys = {"inputs": {"x": tensor([1, 2]), "j": 2, "k": 5}, "args": ["x", "k"], "warmup": [["x", "j"]]}
    (line,) = run_on("torch-aot", "--eager-only", *write_cases((["x.resize_([k])", "x.fill_(1)"], keys)))
    assert line["eager"]["inputs"]["x"]["data"] == [1] * 5


def test_state_is_compared_after_each_call(conform, conform_json, torch_python, write_cases, tmp_path):
    (tmp_path / "planted.py").write_text(
        "def backend(graph, inputs):\n"
        "    def run(*tensors):  # Planted: a tensor that starts with 1 is not written.\n"
        "        return graph(*(t.clone() if t[0] == 1 else t for t in tensors))\n"
        "    return run\n"
    )
    # The second call overwrites the wrong value that the first call left.
    inputs = {"a": tensor([1, 2]), "b": tensor([3, 4])}
    keys = {"inputs": inputs, "setup": ["tail = a[1:]", "other = b[1:]"]}
    keys |= {"args": ["tail", "other"], "warmup": [["a", "b"]]}
    cases = write_cases((["tail[-1:].fill_(9)", "return other * 2"], keys | {"state": {"tail": "buffer"}}))
    flags = ["--backend", "planted:backend", "--python", torch_python]
    (line,) = conform_json("run", *cases, *flags, cwd=tmp_path, status=1)
    assert (line["kinds"], line["warmup_call"]) == (["mutation"], 1)
    assert [line[side]["inputs"]["a"]["data"] for side in ("eager", "static")] == [[1, 9], [1, 2]]
    script = conform("repro", *cases, *flags, cwd=tmp_path, status=0).stdout
    assert "call(fn, a, b)" in script
    assert "call(fn, tail" not in script
    assert "warm-up" not in conform("reduce", *cases, *flags, cwd=tmp_path).stdout
