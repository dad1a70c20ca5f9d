"""Ops that the engine doesn't model, on the real frameworks."""

import json
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.framework

COMPLEX = {"x": {"dtype": "complex128", "shape": [2], "data": [{"re": 1, "im": 2}, {"re": 3, "im": -4}]}}
BYTES = {"x": {"dtype": "int8", "shape": [3], "data": [-9, 2, 90]}}
TIED = {"x": {"dtype": "float32", "shape": [1, 1, 4], "data": [1, 1, 2, 2]}}


@pytest.fixture
def write_cases(write_case):
    def write(programs):
        return [write_case(lines, f"{i}.json", format=2, **keys) for i, (lines, keys) in enumerate(programs)]

    return write


@pytest.mark.parametrize("target", ["torch-aot", "paddle"])
def test_a_function_that_is_not_a_tensor_op_is_refused_before_anything_runs(
    run_on, conform, python_of, write_cases, tmp_path, target
):
    calls = [
        "save(x, 'stolen')",
        "load('a')",
        "from_file('a')",
        "set_default_dtype(float64)",
        "manual_seed(1)",
        "seed(1)",
        "set_printoptions(2)",
        "x.numpy()",
        "x.backward()",
        "x.type('os.system')",
        "x.data_ptr()",
        "x.grad",
        "F.warnings(x)",
    ]
    cases = write_cases([(["x.add_(1)", f"t = {call}"], {}) for call in calls])
    for line in run_on(target, *cases, cwd=tmp_path, status=2):
        assert "program line 2: " in line["rule"]
        assert "is no tensor op of the framework" in line["rule"]
        assert line["eager"] == {"error": "not run"}
    assert (
        conform("repro", cases[0], "--target", target, "--python", python_of(target), status=2).stdout == ""
    )
    conform("eval", cases[0], status=2)


def test_the_float64_reference_keeps_an_operands_strides(run_on, write_cases):
    stepped = {"inputs": {"x": {"dtype": "float32", "shape": [8], "data": list(range(8))}}}
    lines = ["v.mul_(2)", "return as_strided_copy(v, [2], [2])"]
    (line,) = run_on("torch-aot", *write_cases([(lines, stepped | {"setup": ["v = x[::2]"], "args": ["v"]})]))
    assert line["eager"]["outputs"][0]["data"] == [0, 4]
    assert (line["verdict"] == "agree") == (line["static"]["outputs"] == line["eager"]["outputs"])


def test_the_float64_reference_follows_unmodelled_views_and_writes(
    conform, write_case, torch_python, tmp_path
):
    """The planted backend is off by a hundredth."""
    (tmp_path / "off.py").write_text(
        "def backend(graph, inputs):\n    return lambda *args: [y * 1.01 for y in graph(*args)]\n"
    )
    inputs = {"z": {"dtype": "complex64", "shape": [1], "data": [{"re": 5, "im": 4}]}}
    program = ["y = z.conj().imag.clone()", "y.arcsinh_()", "y.i0_()", "return y"]
    case = write_case(program, format=2, inputs=inputs)
    flags = ["--backend", "off:backend", "--python", torch_python]
    report = conform("repro", case, "--report", *flags, cwd=tmp_path).stdout
    assert "[2.43" in report.partition("computed in float64")[2]


def test_a_write_in_backward_is_not_a_reference_mismatch(run_on, write_case):
    op = {"args": ["p"], "program": ["q = p * 2", "return q"], "saves": ["q"]}
    op["backward"] = ["q.add_(1)", "return grad * q"]
    inputs = {"w": {"dtype": "float32", "shape": [1], "data": [3], "requires_grad": True}}
    keys = {"format": 2, "inputs": inputs, "custom_ops": {"double": op}, "backward": True}
    [line] = run_on("torch-aot", write_case(["y = ops.double(w)", "return y"], **keys))
    assert line["eager"]["outputs"][0]["data"] == [7]
    assert "reference_gap" not in line


def test_a_finding_in_a_form_that_the_table_lacks_can_be_merged(
    conform, root, paddle_python, tmp_path, statuses_in
):
    (tmp_path / "corpus").mkdir()
    shutil.copy(root / "corpus/paddle/bitwise-op-with-out.json", tmp_path / "corpus")
    flags = ["--target=paddle", "--python", paddle_python, "--corpus=corpus", "--programs=1", "--no-reduce"]
    conform("fuzz", *flags, "--seed=1", "--out=out", cwd=tmp_path)
    conform("merge", "out", "--out=merged", cwd=tmp_path)
    assert statuses_in(tmp_path / "merged")["bitwise-op-with-out"] == "known"


def test_a_dtype_error_in_code_that_eager_mode_never_runs_is_a_refusal(run_on, write_case):
    inputs = {"x": {"dtype": "int64", "shape": [], "data": [0]}}
    [line] = run_on("paddle", write_case(["while x:", "    t = x + 1"], format=2, inputs=inputs))
    assert line["verdict"] == "refused"


def test_the_framework_says_what_an_op_writes_and_aliases(run_on, write_cases):
    cases = write_cases(
        [
            (["v = x.unflatten(1, [1, 2]).mH", "F.hardtanh_(v[1], 0.0, 3.5)", "return v, x + 1"], {}),
            (["c = x.conj()", "c.mul_(2j)", "return c.imag, c + 1"], {"inputs": COMPLEX}),
            (["m = zeros([2])", "h = F.batch_norm(x, m, ones([2]), training=True)", "return m, h"], {}),
        ]
    )
    lines = run_on("torch-aot", *cases, "--eager-only", status=0)
    for line in lines:
        assert "reference_gap" not in line
        assert line["reference"] == line["eager"]
    assert lines[0]["reference"]["inputs"]["x"]["data"] == [1, 2, 3, 3.5]
    assert ["x", 0] in lines[0]["reference"]["aliases"]
    assert lines[1]["reference"]["outputs"][0]["data"] == [2, 6]


def test_no_false_alarm_for_ops_with_several_correct_results(run_on, write_cases):
    cases = write_cases(
        [
            (["return F.dropout(x, 0.5)"], {}),
            (["return empty_permuted([2, 2], [1, 0])"], {}),
            (["return F.dropout(x, 0.5, training=False) + 1"], {}),
            (["return F.max_pool1d(x, 2, return_indices=True)[0]"], {"inputs": TIED}),
            (
                ["h = F.layer_norm((x * 100 + 0.1).half(), [2])", "return F.softmax(F.linear(h, h), dim=-1)"],
                {},
            ),
            (["return F.gelu(x, approximate='no')"], {}),
        ]
    )
    verdicts = [line["verdict"] for line in run_on("torch-inductor", *cases)]
    assert verdicts == ["undefined", "undefined", "agree", "agree", "agree", "unsupported"]


def test_no_false_alarm_for_arguments_that_paddle_does_not_check(run_on, write_cases):
    values = {
        "x": ("float32", [1, 1, 2], [1, 2]),
        "row": ("float32", [2], [1, 2]),
        "one": ("float32", [1, 1], [2]),
        "long": ("float32", [400], [1] * 400),
        "y": ("float32", [], [3]),
        "label": ("float32", [1], [0.125]),
        "i": ("int64", [1], [1]),
        "n": ("int64", [3], [1, 2, 3]),
    }
    inputs = {name: dict(zip(("dtype", "shape", "data"), value)) for name, value in values.items()}
    reasons = {
        "t = slice_scatter(x, y, [-5], [1], [2], [1])": "a negative axis",
        "t = slice_scatter(x, y, [-1], [1], [2], [1])": "a negative axis",
        "t = slice_scatter(x, x, -2, 0, 1)": "a negative axis",
        "t = slice_scatter(x, y, [2], [1], [2], [1])": None,
        "t = linalg.vector_norm(y, axis=3)": "an axis out of range",
        "t = repeat_interleave(row, 3, axis=0, output_size=1)": "an output size",
        "t = repeat_interleave(row, 3, axis=0)": None,
        "t = take_along_axis(row, label, 0)": "a non-integer index",
        "t = row.take_along_axis(indices=label, axis=0)": "a non-integer index",
        "t = take_along_axis(row, i, 0)": None,
        "t = add_n([row, y])": "reads past an operand",
        "t = add_n([n, i[0]])": "reads past an operand",
        "t = add_n([n, n])": None,
        "t, loss = F.adaptive_log_softmax_with_loss(one, label, one, [y], [2])": "uninitialized",
        "t = linalg.solve(one, long)": "leaves its result unwritten",
    }
    cases = write_cases([([line, "return t"], {"inputs": inputs}) for line in reasons])
    for (statement, reason), line in zip(reasons.items(), run_on("paddle", *cases), strict=True):
        assert line["verdict"] == ("undefined" if reason else "agree"), statement
        assert (reason or "") in line.get("rule", ""), statement


def test_a_scalar_out_of_range_is_compared(run_on, write_case):
    [line] = run_on("torch-aot", write_case(["y = x + 260", "return y"], inputs=BYTES), status=0)
    assert line["verdict"] == "agree"


def test_a_planted_bug_in_an_unmodelled_op_is_reduced_and_reported(
    conform, write_case, torch_python, tmp_path, run_script, summary_in
):
    """The planted op is off by a hundredth. `merge` must use stored answers, since it starts no framework."""
    (tmp_path / "off.py").write_text(
        "import torch\n"
        "def backend(graph, inputs):\n"
        "    for node in graph.graph.find_nodes(op='call_function', target=torch.nn.functional.mish):\n"
        "        node.target = lambda x: torch.nn.functional.mish(x) * 1.01\n"
        "    graph.recompile()\n"
        "    return graph.forward\n"
    )
    program = ["x[0] += 1", "h = F.mish(F.linear(x, x).t() / 8)", "h.lerp_(x, 0.25)", "return h, x.sum()"]
    write_case(program, "corpus/case.json", format=2)
    flags = ["--backend", "off:backend", "--python", torch_python, "--corpus", "corpus", "--programs", 1]
    conform("fuzz", *flags, "--seed", 1, "--out", "out", cwd=tmp_path, status=1)
    conform("merge", "out", "--out", "merged", cwd=tmp_path, status=1)
    [finding] = summary_in(tmp_path / "merged")["findings"]
    assert finding["title"] == "F.mish of x gives wrong values"
    folder = tmp_path / "merged/findings" / finding["id"]
    assert json.loads((folder / "case.json").read_text())["program"] == ["t = F.mish(x)", "return t"]
    script = (folder / "repro.py").read_text()
    assert "float64 = " in script
    assert run_script(torch_python, script).returncode == 1
    assert run_script(torch_python, script.replace("\ncompiled = ", "\ncompiled = f  # ")).returncode == 0


def test_a_custom_op_that_neither_writes_nor_returns_compiles(run_on, write_case):
    op = {"args": ["p"], "writes": [], "program": ["t = p[0]"]}
    case = write_case(["ops.idle(x)", "return x * 2"], format=2, custom_ops={"idle": op})
    assert [line["verdict"] for line in run_on("torch-aot", case, status=0)] == ["agree"]


def test_a_repro_defines_its_custom_op(conform, root, torch_python, run_script):
    case = root / "corpus/torch/custom-op-given-one-tensor-twice.json"
    script = conform("repro", case, "--target", "torch-aot", "--python", torch_python, status=0).stdout
    assert "@torch.library.custom_op(" in script
    assert run_script(torch_python, script).returncode == 1


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_eager_mode_never_diverges_from_itself(conform, python_of, tmp_path, summary_in, framework):
    target = tmp_path / "eager.json"
    target.write_text(json.dumps({"format": 1, "framework": framework, "compile": "f", "pack": 20}))
    flags = ["--target", target, "--python", python_of(framework), "--programs", 1000, "--seed", 1]
    conform("fuzz", *flags, "--out", tmp_path / "out", status=2)  # Nothing is compiled.
    summary = summary_in(tmp_path / "out")
    assert summary["verdicts"]["diverge"] == 0
    assert summary["verdicts"]["agree"] > 990
    calls = summary["exercised"]["calls"]
    assert sum(name.startswith("F.") for name in calls) > 10
    assert any(name.endswith("(out=)") for name in calls)
    assert ("custom_op" in calls) == (framework == "torch")


def test_the_ops_command_lists_the_frameworks_ops(conform, torch_python):
    sections = conform("ops", "--target", "torch-aot", "--python", torch_python, status=0).stdout.split(
        "\n## "
    )
    names = {section.partition("\n")[0]: section.split() for section in sections}
    assert "add_" in names["Modelled"]
    assert {"F.conv2d", "F.scaled_dot_product_attention", "linalg.solve(out=)"} <= set(names["Unmodelled"])
    assert "normal_" in names["Left out: it draws random numbers"]


def test_guessed_arguments_cause_no_out_of_bounds_read_or_unwritten_result(root, torch_python):
    script = """
import random
from conform_worker.arguments import Guess
from conform_worker.catalogue import Op, Parameter

def guesses(name, *parameters):
    op = Op(name, name, "pure", [list(parameters)])
    made = [Guess(op, random.Random(seed), None) for seed in range(100)]
    return [(guess, guess.arguments()) for guess in made]

x, y = Parameter("x", ("tensor",)), Parameter("y", ("tensor",))
mode = Parameter("interpolation_mode", ("int",))
print(*sorted({texts[1] for _, texts in guesses("grid_sampler", x, mode)}))
print(*{len({t.values.shape for t in guess.tensors}) for guess, _ in guesses("gammaincc", x, y)})
print(*{len({t.values.shape for t in guess.tensors}) for guess, _ in guesses("igamma", x, y)})
"""
    folder = root / "engine/targets/python"
    output = subprocess.check_output([torch_python, "-B", "-c", script], cwd=folder, text=True)
    assert output.splitlines() == ["0 1 2", "1", "1"]
