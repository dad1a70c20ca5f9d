"""A repro exits with 1 on the real bug, with 0 without the compile step, and with 125 if it can't run."""

import json
import re
import sys

import pytest

pytestmark = pytest.mark.framework


def without_compiling(script):
    plain, count = re.subn(r"^compiled = .*$", "compiled = f", script, flags=re.MULTILINE)
    assert count == 1
    return plain


def script_in(report):
    return re.search(r"```python\n(.*?)```", report, re.DOTALL)[1]


@pytest.fixture
def report_on(conform, python_of):
    def run(target, case, *flags, env=None):
        flags = ["--target", target, "--python", python_of(target), *flags]
        return conform("repro", case, "--report", *flags, env=env, status=0).stdout

    return run


@pytest.fixture
def check(run_script, python_of):
    def run(target, script, env=None):
        with_bug = run_script(python_of(target), script, env)
        assert with_bug.returncode == 1, script + with_bug.stderr
        assert "eager: " in with_bug.stdout
        plain = run_script(python_of(target), without_compiling(script), env)
        assert plain.returncode == 0, script + plain.stderr
        return with_bug.stdout

    return run


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("paddle", "paddle/in-place-calls-dropped"),
        ("paddle", "paddle/self-comparison-in-place"),
        ("paddle-sot", "paddle/transpose-misses-setitem"),
        ("torch-aot", "torch/write-through-expand-of-bool"),
        ("torch-export", "torch/unfold-write-zeroes-gaps"),
    ],
)
def test_the_script_of_a_case_that_was_not_run(conform, check, root, target, name):
    script = conform("repro", root / f"corpus/{name}.json", "--target", target, status=0).stdout
    assert "compiled:" in check(target, script)


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (["v = x.transpose(0, 1)", "return v"], "transpose of x loses the memory that a result and x share"),
        (["y = x.sin()", "y.add_(x)", "return y"], "further from the float64 reference"),
        (["abs_(input=x)"], "abs_ on x raises only when compiled"),
    ],
)
def test_a_paddle_report(report_on, check, write_case, program, words):
    report = report_on("paddle", write_case(program))
    assert words in report
    assert "Describe the Bug" in report
    assert "Paddle version: 3.3.1" in report
    check("paddle", script_in(report))


def test_a_pytorch_report_follows_the_rules_for_fuzzers(report_on, check, root):
    report = report_on("torch-aot", root / "corpus/torch/overlap-after-disjoint-call.json")
    assert "| `eager` | agrees |" in report
    assert "| `aot_eager` | silently returns different values" in report
    assert "| `inductor` |" in report
    assert "computed in float64" in report
    assert re.search(r"PyTorch version: \d+\.\d+", report)
    assert "rtol" not in report
    check("torch-aot", script_in(report))


def test_a_planted_crash(report_on, check, write_case, planted):
    report = report_on("paddle", write_case(["y = sin(x)", "return y"]), env=planted)
    assert "killed by SIGSEGV" in report
    check("paddle", script_in(report), planted)


def test_a_result_that_crashes_the_process_when_it_is_read(report_on, check, root):
    report = report_on("paddle", root / "corpus/paddle/empty-tensor-through-branch-aborts.json")
    check("paddle", script_in(report))


def test_a_repro_exits_0_on_a_refusal(conform, run_script, paddle_python, root):
    script = conform("repro", root / "corpus/paddle/write-through-view-refused.json", status=0).stdout
    done = run_script(paddle_python, script)
    assert done.returncode == 0
    assert "viewed Tensor" in done.stdout


def test_a_missing_framework_gives_125(conform, run_script, root, tmp_path):
    script = conform("repro", root / "corpus/paddle/in-place-calls-dropped.json", status=0).stdout
    (tmp_path / "paddle.py").write_text("raise ImportError('a broken build')\n")
    assert run_script(sys.executable, script).returncode == 125


@pytest.mark.parametrize("returned", ["t", "t, x"])
def test_none_in_place_of_a_tensor(report_on, check, write_case, returned):
    inputs = {"x": {"dtype": "int64", "shape": [1], "data": [4]}}
    case = write_case(["t = x.gcd_(x)", f"return {returned}"], inputs=inputs)
    check("paddle", script_in(report_on("paddle", case)))


@pytest.mark.parametrize(
    ("program", "keys"),
    [(["v[0] = 0"], {"setup": ["v = x[:, 1:]"], "args": ["v"]}), (["t = x.detach()", "x.add_(1)"], {})],
)
def test_a_script_whose_ops_may_race_tries_again(report_on, check, write_case, program, keys):
    script = script_in(report_on("paddle", write_case(program, **keys)))
    assert "for attempt in range(50)" in script
    check("paddle", script)


@pytest.mark.framework
def test_the_report_of_a_known_case_names_its_pass_and_source_location(conform, root, paddle_python):
    case = root / "corpus/paddle/reads-merged-across-write.json"
    report = conform("repro", case, "--report", "--python", paddle_python, status=0).stdout
    assert "The bug goes away when `cse` is switched off." in report
    assert f"in the source: {json.loads(case.read_text())['notes']['place']}" in report


def test_a_repro_tells_an_int_from_a_float(conform, root, torch_python, run_script):
    script = conform("repro", root / "corpus/torch/int-of-float-remainder-dropped.json", status=0).stdout
    as_float = re.sub(r"(?m)^compiled = .*$", "compiled = lambda *args: float(f(*args))", script)
    assert run_script(torch_python, as_float).returncode == 1
    assert run_script(torch_python, without_compiling(script)).returncode == 0
