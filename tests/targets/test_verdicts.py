"""Values survive the trip to a framework and back, and deliberate errors are told apart from bugs."""

import json

import pytest

pytestmark = pytest.mark.framework

EXTREMES = {
    "bool": [True, False],
    "uint8": [0, 255],
    "int8": [-128, 127],
    "int16": [-32768, 32767],
    "int32": [-(2**31), 2**31 - 1],
    "int64": [-(2**63), 2**63 - 1],
    "float16": [0.5, "-inf"],
    "bfloat16": [-1.5, "nan"],
    "float32": [16777215, "inf"],
    "float64": [0.1, 1e300],
    "complex64": [{"re": 1, "im": -2}, {"re": 0.5, "im": 0}],
}
LIGHT_TARGETS = ["paddle", "paddle-sot", "torch-aot", "torch-export"]


@pytest.mark.parametrize("target", LIGHT_TARGETS)
def test_ordinary_programs_agree(run_on, write_case, target):
    tensors = {f"x_{name}": {"dtype": name, "shape": [2], "data": data} for name, data in EXTREMES.items()}
    tensors["scalar"] = {"dtype": "float32", "shape": [], "data": [3]}
    if target != "paddle-sot":  # SOT runs a call that has an empty tensor in eager mode.
        tensors["nothing"] = {"dtype": "float32", "shape": [0, 2], "data": []}
    sizes = {name: {"dtype": "float32", "shape": [n], "data": [n] * n} for name, n in [("p", 2), ("q", 3)]}
    cases = [
        write_case(["y = scalar * 2", "return y"], name="dtypes.json", inputs=tensors),
        write_case(["torch = x * 2", "paddle = torch + 1", "f = paddle * x", "return f"], name="names.json"),
        write_case(["y = x + 1", "y[0] = 7", "return y"], name="dynamic.json", dynamic=True),
        write_case(["y = p * p", "return y"], name="again.json", inputs=sizes, args=["p"], warmup=[["q"]]),
        write_case(["y = x.reshape([3])", "return y"], name="illegal.json"),
    ]
    lines = run_on(target, *cases, status=0)
    assert [(line["verdict"], line.get("reference_gap")) for line in lines] == [("agree", None)] * len(cases)
    assert lines[0]["static"]["inputs"] == tensors
    assert [line["static"]["outputs"][0]["data"] for line in lines[1:4]] == [
        [3, 10, 21, 36],
        [7, 7, 4, 5],
        [4, 4],
    ]
    assert "error" in lines[4]["static"]


def test_a_program_that_sot_leaves_to_eager_mode_is_an_error(run_on, write_case):
    (line,) = run_on("paddle-sot", write_case(["x.fill_(2)"]), status=2)
    assert line["verdict"] == "error"
    assert "fell back to eager" in line["rule"]


REFUSALS = {
    "paddle": [
        ("is, or has, a view", ["v = x.transpose(0, 1)", "x.add_(x)", "return v"], {}),
        ("method exists only", ["x.fill_(2)"], {}),
        ("function exists only", ["v = x.unfold(0, 1, 1)", "return v"], {}),
        ("checks the dtype", ["y = x.gcd(x)", "return y"], {}),
    ],
    "torch-aot": [
        (
            "differ in dtype",
            ["x.add_(1)", "y = v + 1", "return y"],
            {"setup": ["v = x.view(int32)"], "args": ["x", "v"]},
        ),
        ("fullgraph", ["x.unsqueeze_(0)"], {}),
        ("windows that overlap", ["f = x.view(4)", "w = f.unfold(0, 2, 1)", "w[0, 0] = 9"], {}),
        ("as_strided of another view", ["f = x.view(4)", "s = f.as_strided([2], [2])", "s.add_(1)"], {}),
        ("depends on data", ["i = x.nonzero()", "s = i.squeeze()", "a, b = s.chunk(2)", "return a"], {}),
    ],
    "torch-export": [
        ("set_ or resize_", ["y = x * 2", "x.set_(y)"], {}),
        ("from a tensor's data", ["t = corrcoef(x)", "return t"], {"format": 2}),
        ("share", ["x.add_(1)", "y = v * 2", "return y"], {"setup": ["v = x[0]"], "args": ["x", "v"]}),
    ],
}


@pytest.mark.parametrize("target", REFUSALS)
def test_deliberate_refusals_are_not_findings(run_on, write_case, target):
    cases = [
        write_case(lines, name=f"{i}.json", **keys) for i, (_, lines, keys) in enumerate(REFUSALS[target])
    ]
    for line, (rule, _, _) in zip(run_on(target, *cases, status=0), REFUSALS[target]):
        assert line["verdict"] == "refused", line
        assert rule in line["rule"]


@pytest.mark.parametrize("target", ["paddle", "paddle-sot"])
def test_a_dtype_that_was_traced_wrongly_is_a_finding(run_on, write_case, target):
    (line,) = run_on(target, write_case(["t = x.all(dim=1)", "u = t.bitwise_not()", "return u"]), status=1)
    assert (line["verdict"], line["kinds"]) == ("diverge", ["legality"])


def test_a_misspelled_dtype_is_a_finding(run_on, write_case):
    inputs = {"x": {"dtype": "uint8", "shape": [2], "data": [1, 2]}}
    (line,) = run_on("paddle", write_case(["y = cat([x, x])", "return y"], inputs=inputs), status=1)
    assert "'unit8'" in line["static"]["error"]


def test_an_internal_assertion_is_a_finding(run_on, write_case):
    (line,) = run_on("torch-export", write_case(["x.transpose_(0, 1)"]), status=1)
    assert (line["verdict"], line["kinds"]) == ("diverge", ["legality"])
    assert "num_mutated_inp_runtime_indices" in line["static"]["error"]


def test_aliasing_is_not_compared_for_export(run_on, write_case):
    (line,) = run_on("torch-export", write_case(["x.add_(1)", "v = x[0]", "return v"]), status=0)
    assert line["eager"]["aliases"] != line["static"]["aliases"]
    assert line["verdict"] == "agree"


@pytest.fixture
def with_rules(run_on, tmp_path):
    def run(rules, *cases):
        path = tmp_path / "rules.json"
        path.write_text("\ufeff" + json.dumps({"format": 1} | rules))
        return run_on("paddle", *cases, "--rules", path, status=1)

    return run


OURS = {"name": "ours", "errors": ["IndexError"], "source": "our tracker"}


def test_a_users_rule_excuses_an_error_but_not_a_wrong_value(with_rules, write_case):
    loose = {"name": "loose", "when": "aliasing-differs", "source": "our tracker"}
    cases = [write_case(["abs_(input=x)"], name="raises.json"), write_case(["x.add_(x)"], name="wrong.json")]
    raised, wrong = with_rules({"refusals": [OURS], "unpromised": [loose]}, *cases)
    assert (raised["verdict"], raised["rule"]) == ("refused", "ours")
    assert wrong["verdict"] == "diverge"


@pytest.mark.parametrize(
    "rules",
    [
        {"refusals": [OURS | {"unless": ["out of range"]}]},
        {"refusals": [OURS], "unless": ["Traceback (most"]},
    ],
    ids=["of a rule, in the error", "of a file, in the traceback"],
)
def test_unless_keeps_an_error_a_finding(with_rules, write_case, rules):
    (line,) = with_rules(rules, write_case(["abs_(input=x)"]))
    assert line["verdict"] == "diverge"
