"""Autocast, checkpointing, randomness, hooks, transforms and exceptions, on the real frameworks."""

import pytest

pytestmark = pytest.mark.framework


def tensor(data, shape=None, dtype="float32", **keys):
    return {"dtype": dtype, "shape": shape or [len(data)], "data": data} | keys


WEIGHT = {"w": tensor([1, 2, 3], requires_grad=True)}
TRAINS = {"inputs": WEIGHT, "backward": True}
LONG = {"w": tensor(list(range(1, 41)), requires_grad=True), "v": tensor([1, 2], requires_grad=True)}
DRAWS = {"inputs": LONG, "backward": True, "random": "free"}
INDICES = {"x": tensor([1, 2], [1, 2]), "i": tensor([0], dtype="int64"), "bad": tensor([7], dtype="int64")}


def cubed(*transforms):
    return {"custom_ops": {"f": {"args": ["p"], "program": ["return p * p * p"], "transforms": transforms}}}


@pytest.fixture
def run_planted(conform_json, torch_python, tmp_path):
    """Runs cases on a backend that replaces some functions of each graph."""

    def run(replacements, *cases):
        (tmp_path / "planted.py").write_text(
            "import torch\n"
            "dropout = torch.nn.functional.dropout\n"
            "def backend(graph, inputs):\n"
            "    for node in graph.graph.nodes:\n"
            f"        if replacement := {{{replacements}}}.get(node.target):\n"
            "            node.op, node.target = 'call_function', replacement\n"
            "    graph.recompile()\n"
            "    return graph\n"
        )
        flags = ["--backend", "planted:backend", "--python", torch_python]
        return conform_json("run", *cases, *flags, cwd=tmp_path, status=1)

    return run


@pytest.mark.parametrize("target", ["torch-aot", "paddle-sot"])
def test_eager_mode_computes_what_each_construct_means(run_on, write_cases, target):
    hooks = ["w.register_hook(lambda g: g * 3)", "w.register_hook(lambda g: g.clamp(0, 5))"]
    regions = [
        "y = w + 0",
        "for i in range(1, 3):",
        "    with checkpoint():",
        "        y = y * i * w",
        "return y",
    ]
    hooked, retained, recomputed, curved, caught = run_on(
        target,
        *write_cases(
            (["return w + 1"], TRAINS | {"setup": hooks}),
            (["y = w * 2", "return y"], TRAINS | {"after": ["y.retain_grad()"]}),
            (regions, TRAINS | {"fullgraph": False}),
            (["return ops.f(x)"], cubed("grad", "grad") | {"fullgraph": False}),
            (["try:", "    y = x.reshape(3)", "except Exception:", "    y = -x", "return y"], {}),
        ),
    )
    assert hooked["eager"]["gradients"]["w"]["data"] == [3, 5, 5]
    assert [gradient["data"] for gradient in retained["eager"]["gradients"].values()] == [
        [2, 4, 6],
        [1, 2, 3],
    ]
    assert recomputed["eager"]["gradients"]["w"]["data"] == [6, 48, 162]
    assert curved["eager"]["outputs"][0]["data"] == [6, 12, 18, 24]
    assert caught["eager"]["outputs"][0]["data"] == [-1, -2, -3, -4]
    assert hooked["verdict"] == retained["verdict"] == "agree"


def test_autocast_draws_and_transforms_agree_with_the_engine(run_on, write_cases):
    nested = ["y = x @ x", "with autocast(enabled=False):", "    z = x @ x", "return y, z"]
    lines = run_on(
        "torch-aot",
        *write_cases(
            (nested, {"autocast": "bfloat16"}),
            (["x[0].uniform_()", "return F.dropout(x, 0.5) + rand_like(x)"], {"random": "pinned"}),
            (["return F.dropout(w, 0.5), v * v"], DRAWS),
            (["return ops.f(x)"], cubed("vmap", "jvp")),
        ),
        status=0,
    )
    assert [(line["verdict"], "reference_gap" in line) for line in lines] == [("agree", False)] * 4
    assert [output["dtype"] for output in lines[0]["static"]["outputs"]] == ["bfloat16", "float32"]
    assert lines[1]["static"]["inputs"] == lines[1]["reference"]["inputs"]


def test_a_tangent_that_eager_mode_widens_is_undefined(run_on, write_cases):
    block = {
        "args": ["p", "q", "t"],
        "program": ["return p.addcmul(q, q, value=-1.0)"],
        "transforms": ["jvp"],
    }
    inputs = {"x": tensor([3]), "n": tensor([13], dtype="int64"), "tangent": tensor([33])}
    keys = {"custom_ops": {"f": block}, "inputs": inputs}
    (line,) = run_on("torch-aot", *write_cases((["return ops.f(x, n, tangent)"], keys)), status=0)
    assert (line["verdict"], "tangent" in line["rule"]) == ("undefined", True)


def test_an_infinite_operand_does_not_excuse_a_wrong_transformed_function(run_planted, write_cases):
    block = {"args": ["p", "q"], "program": ["return maximum(p, q)"], "transforms": ["vmap"]}
    keys = {"custom_ops": {"f": block}, "inputs": {"x": tensor([1, 2]), "low": tensor(["-inf"])}}
    (line,) = run_planted(
        "torch.maximum: lambda p, q: p * 2 + q.exp()", *write_cases((["return ops.f(x, low)"], keys))
    )
    assert line["kinds"] == ["value"]


def test_the_rounding_errors_of_a_zero_gradient_are_not_draws(run_on, write_cases):
    # The columns of y are equal, so the softmax is uniform whatever x is.
    inputs = {
        "x": tensor(list(range(1, 97)), [6, 4, 4], requires_grad=True),
        "y": tensor([0.25] * 8 + [1] * 8, [4, 4]),
    }
    program = ["t = (x @ y / 0.66666).to(float32)", "return dropout(t.softmax(2), 0.113377, True)"]
    keys = {"inputs": inputs, "autocast": "bfloat16", "random": "free", "backward": True}
    (line,) = run_on("torch-inductor", *write_cases((program, keys)), status=0)
    assert (line["verdict"], "rounding" in line["rule"]) == ("undefined", True)


def test_paddle_does_not_repeat_draws_on_state_that_it_has_traced(run_on, write_cases):
    keys = TRAINS | {"setup": ["v = w * 2"], "args": ["v"], "state": {"v": "buffer"}, "random": "free"}
    (line,) = run_on("paddle", *write_cases((["return F.dropout(v, 0.5)"], keys)), status=2)
    assert line["verdict"] == "unsupported"


def test_a_skipped_call_that_only_eager_mode_knows_to_be_illegal_is_no_bug(run_on, write_cases):
    program = ["n = x.size(0)", "is_long = n > 5", "if is_long:", "    a, b = x.chunk(k)"]
    keys = {"inputs": {"x": tensor([1, 2]), "k": 2.5}, "dynamic": True}
    (line,) = run_on("paddle", *write_cases((program, keys)), status=0)
    assert (line["verdict"], "skipped" in line["rule"]) == ("refused", True)


def test_terms_that_cancel_inside_a_derivative_leave_only_rounding(run_on, write_cases):
    # The weights rise as the row does, so the derivative's terms of size 10 cancel to about 1e-6.
    program = ["return F.layer_norm(p, [8], weight=q)"]
    keys = {
        "custom_ops": {"f": {"args": ["p", "q"], "program": program, "transforms": ["grad"]}},
        "inputs": {
            "x": tensor(list(range(31, 47)), [2, 8]),
            "w": tensor(list(range(21, 29)), requires_grad=True),
        },
    }
    (line,) = run_on("paddle", *write_cases((["return ops.f(x, w)"], keys)), status=0)
    assert line["verdict"] == "agree"
    assert line["eager"]["outputs"] != line["static"]["outputs"]


def test_paddle_differentiates_inside_a_function_but_cannot_pin_draws(run_on, write_cases):
    derivative, pinned = run_on(
        "paddle",
        *write_cases(
            (["return ops.f(x)"], cubed("grad")),
            (["return F.dropout(x, 0.5)"], {"random": "pinned"}),
        ),
    )
    assert derivative["verdict"] == "agree"
    assert derivative["static"]["outputs"][0]["data"] == [3, 12, 27, 48]
    assert pinned["verdict"] == "unsupported"


def test_a_bug_beside_a_try_block_stays_known(conform, python_of, root, write_case, tmp_path, summary_in):
    case = write_case(["try:", "    y = x.clone()", "except Exception:", "    pass", "x.t_()"], format=2)
    known = root / "corpus/paddle"
    flags = ["--target=paddle", "--python", python_of("paddle"), "--programs=1", "--seed=1", "--op=add"]
    conform("fuzz", *flags, "--corpus", known, "--corpus", case, "--out", tmp_path / "out", status=0)
    assert summary_in(tmp_path / "out")["unreduced"] == 0


def test_planted_faults_beside_and_in_free_draws_are_found(run_planted, write_cases):
    replacements = (
        "dropout: lambda t, p: dropout(t, p) * (1 - p),"
        "torch.rand_like: lambda t: torch.full_like(t, 0.5),"
        "'neg': lambda t: t * 0 - t.detach()"
    )
    programs = (["return F.dropout(w, 0.5)"], ["return rand_like(w) * w"], ["return rand_like(v), v.neg()"])
    unscaled, constant, undrawn = run_planted(replacements, *write_cases(*((p, DRAWS) for p in programs)))
    assert "value" in unscaled["kinds"]
    assert "value" in constant["kinds"]
    assert "gradient" in undrawn["kinds"]


def test_a_caught_call_must_raise_when_compiled_too(run_planted, write_cases):
    calls = {"inputs": INDICES, "args": ["x", "i"], "warmup": [["x", "bad"]], "catch": True}
    (line,) = run_planted(
        "'index_select': lambda t, dim, i: t.index_select(dim, i * 0)",
        *write_cases((["return x.index_select(0, i)"], calls)),
    )
    assert (line["kinds"], line["side"], line["warmup_call"]) == (["legality"], "eager", 1)


def test_an_error_in_an_autocast_block_leaves_stale_casts(
    conform, conform_json, torch_python, write_cases, run_script
):
    """This is https://github.com/pytorch/pytorch/issues/195488, which needs the backend `eager`."""
    inputs = INDICES | {"w": tensor([1, 2, 3, 4], [2, 2], requires_grad=True)}
    calls = {"args": ["w", "x", "i"], "warmup": [["w", "x", "bad"], ["w", "x", "i"]], "catch": True}
    program = [
        "with autocast(bfloat16):",
        "    y = x.index_select(0, i) @ w",
        "with no_grad():",
        "    w.add_(8)",
        "return y",
    ]
    cases = write_cases((program, calls | {"inputs": inputs}), (["return x @ x"], {}))
    flags = ["--backend", "eager", "--python", torch_python]
    stale, later = conform_json("run", *cases, *flags, status=1)
    assert stale["kinds"] == ["value"]
    assert later["static"]["outputs"][0]["dtype"] == "float32"
    assert run_script(torch_python, conform("repro", cases[0], *flags, status=0).stdout).returncode == 1


@pytest.mark.parametrize(
    "name",
    [
        "memory-budget-redraws-dropout-mask",
        "late-module-hook-never-runs",
        "backward-ignores-autocast-switched-off",
    ],
)
def test_a_repro_fails_only_with_the_compiler(conform, torch_python, run_script, root, name):
    case = root / f"corpus/torch/{name}.json"
    script = conform("repro", case, "--target", "torch-aot", "--python", torch_python, status=0).stdout
    assert run_script(torch_python, script).returncode == 1
    assert run_script(torch_python, script, {"TORCHDYNAMO_DISABLE": "1"}).returncode == 0


@pytest.mark.parametrize(
    "construct", ["autocast", "checkpointing", "randomness", "hooks", "transforms", "exceptions"]
)
def test_generated_programs_have_the_construct_and_match_eager_mode(
    conform, torch_python, tmp_path, summary_in, construct
):
    flags = ["--target=torch-aot", "--python", torch_python, "--eager-only", "--seed=1", "--programs=20"]
    conform("fuzz", *flags, "--with", construct, "--out", tmp_path, status=0)
    summary = summary_in(tmp_path)
    assert summary["exercised"]["hazards"][f"a program with {construct}"] >= 10
    assert summary["reference_gaps"] == 0
