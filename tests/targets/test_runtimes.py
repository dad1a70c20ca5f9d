"""ExecuTorch, OpenVINO and Paddle Inference: what each promises and declines, and where its bugs are sent."""

import json
import re

import pytest

pytestmark = pytest.mark.framework


def extra(*values):
    return pytest.param(*values, marks=pytest.mark.extra_runtime)


def vector(*data):
    return {"dtype": "float32", "shape": [len(data)], "data": list(data)}


@pytest.mark.parametrize(
    ("target", "declined", "rule"),
    [
        ("paddle-inference", ["y = x * 2", "y.fill_(1)", "return y"], "only in dynamic mode"),
        extra("torch-executorch", ["y, i = x.sort()", "return y"], "no kernel"),
        extra("torch-openvino", ["y, e = x.frexp()", "return y"], "no translation"),
    ],
)
def test_a_runtime_agrees_declines_and_leaves_the_home_folder_alone(
    run_on, write_case, tmp_path, target, declined, rule
):
    inputs = {"a": vector(1, 2, 3), "x": vector(4, 5, 6), "longer": vector(1, 2, 3, 4), "s": vector(1, 1, 1)}

    def case(name, program, first="a", **keys):
        calls = {"args": ["x", "s"], "warmup": [[first, "s"]]}
        return write_case(program, f"{name}.json", format=2, inputs=inputs, **calls, **keys)

    cases = [
        case("writes", ["x[1:] = 7", "y = x + s", "return y, x, y"]),
        case("buffer", ["s[1:] = x[1:] + s[1:]", "y = s * 2", "return y"], state={"s": "buffer"}),
        case("any-size", ["y = x * x", "return y"], "longer", dynamic=True),
        case("first-is-unused", ["y = s * 3", "return y"]),
        case("declined", declined),
    ]
    # Telemetry stores an identifier there, unless it believes that it runs in CI.
    home = tmp_path / "home"
    home.mkdir()
    lines = run_on(target, *cases, status=0, env={"HOME": str(home), "CI": ""})
    assert [line["verdict"] for line in lines] == ["agree"] * 4 + ["refused"]
    assert lines[0]["static"]["inputs"]["x"] == vector(4, 7, 7)
    assert lines[1]["static"]["inputs"]["s"] == vector(1, 8, 10)
    assert rule in lines[-1]["rule"]
    assert [path for path in home.rglob("*") if path.is_file() or path.name == "intel"] == []


@pytest.mark.extra_runtime
def test_openvino_declines_an_argument_and_its_errors_show_their_cause(run_on, write_case):
    def case(name, program):
        return write_case(
            [program], f"{name}.json", format=2, inputs={"x": vector(1, 2), "s": vector(1) | {"shape": []}}
        )

    declined, *failed = run_on(
        "torch-openvino",
        case("a", "return searchsorted(x, x, side='right')"),
        case("b", "return s.amax(0, True)"),
        case("c", "return s.prod(0, True)"),
        status=1,
    )
    assert (declined["verdict"], declined["rule"]) == (
        "refused",
        "the PyTorch frontend declines some arguments of an op",
    )
    assert [line["static"]["error"] for line in failed] == [
        f"OpConversionFailure: [aten.{op}] Accessing out-of-range dimension"
        for op in ("amax.default", "prod.dim_int")
    ]


@pytest.mark.extra_runtime
def test_executorch_declines_a_loop_and_a_bound_beyond_the_dtype(run_on, write_case):
    inputs = {"x": vector(1) | {"dtype": "int8"}, "go": {"dtype": "bool", "shape": [], "data": [True]}}
    programs = [
        ["while_loop go:", "    x = x + 1", "    go = x[0] < 3", "return x"],
        ["return x.clamp(max=258)"],
    ]
    cases = [write_case(program, f"{n}.json", format=2, inputs=inputs) for n, program in enumerate(programs)]
    assert [line["verdict"] for line in run_on("torch-executorch", *cases, status=0)] == ["refused"] * 2


@pytest.mark.extra_runtime
def test_executorch_declines_a_custom_op_that_writes(run_on, write_case):
    custom = {"bump": {"args": ["p"], "writes": ["p"], "program": ["p.add_(1)"]}}
    (line,) = run_on("torch-executorch", write_case(["ops.bump(x)"], format=2, custom_ops=custom), status=0)
    assert line["verdict"] == "refused"
    assert "no out variant" in line["rule"]


@pytest.mark.parametrize(
    ("target", "name", "agreeing", "project"),
    [
        ("paddle-inference", "paddle/save-prunes-write", ["export"], "PaddlePaddle/Paddle"),
        extra(
            "torch-openvino",
            "openvino/openvino-clamp-drops-nan",
            ["export", "conversion", "optimizer"],
            "openvinotoolkit/openvino",
        ),
        extra("torch-executorch", "torch/write-through-expand-of-bool", [], "pytorch/pytorch"),
    ],
)
def test_a_report_tells_the_stages_apart(conform, python_of, root, target, name, agreeing, project):
    flags = ["--target", target, "--python", python_of(target)]
    report = conform("repro", root / f"corpus/{name}.json", "--report", *flags, status=0).stdout
    assert re.findall(r"\| `(\w+)` \| agrees \|", report) == agreeing
    assert f"<https://github.com/{project}/issues/new" in report


@pytest.mark.parametrize(
    ("name", "stage", "blamed"),
    [
        ("onednn-result-overwritten-by-next-op", "onednn", "buffer-reuse"),
        ("onednn-fusion-drops-second-op", "onednn", "elementwise-fusion"),
        ("predictor-writes-to-folded-constant", "runtime", "constant-folding"),
    ],
)
def test_a_pass_of_the_predictor_is_blamed(conform, python_of, root, tmp_path, name, stage, blamed):
    flags = ["--target", "paddle-inference", "--python", python_of("paddle-inference"), "--diagnose"]
    conform("accept", root / f"corpus/paddle/{name}.json", "--corpus", tmp_path, *flags, status=0)
    cause = json.loads((tmp_path / f"{name}.json").read_text())["known"]["paddle-inference"]["cause"]
    assert (cause["stage"], cause["passes"]) == (stage, [blamed])
