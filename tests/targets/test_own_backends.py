"""A user's own compiler on real PyTorch. The bugs of backends/planted_backends.py are planted."""

import json
import re
import subprocess

import pytest

pytestmark = pytest.mark.framework

VALUE = ["y = x.sub(1, alpha=2)", "return y"]
HEALTHY = ["y = x + x", "return y"]


@pytest.fixture(scope="module")
def env(root, torch_python):
    return {"PYTHONPATH": str(root / "tests/targets/backends"), "CONFORM_PYTHON": str(torch_python)}


@pytest.fixture
def target_file(tmp_path):
    def write(**keys):
        path = tmp_path / "ours.json"
        path.write_text(json.dumps({"format": 1, "cold_seconds": 10} | keys))
        return path

    return write


def test_the_manual_from_nothing_to_a_nightly_job(root, binary, torch_python, tmp_path, summary_in):
    """Writes each file that the page shows, and runs each of its commands on fewer programs."""
    page = (root / "docs/own-backend.md").read_text()
    commands = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "sh":
            commands += re.findall(r"^(.*?) +# status (\d)", text.replace("\\\n", ""), re.MULTILINE)
    for name, text in re.findall(r"`([\w.]+)`:\n\n```(?:python|json)\n(.*?)^```", page, re.M | re.DOTALL):
        (tmp_path / name).write_text(text)
    assert len(commands) >= 6
    for command, status in commands:
        short = re.sub(r"--time \w+", "--programs 40 --seed 1 --op add --op sub", command)
        done = subprocess.run(
            ["bash", "-c", short],
            cwd=tmp_path,
            env={"PATH": f"{binary.parent}:{torch_python.parent}:/usr/bin:/bin", "HOME": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == int(status), f"{short}\n{done.stdout}{done.stderr}"
    [finding] = summary_in(tmp_path / "out/first")["findings"]
    assert finding["cause"]["stage"] == "mychip:backend"
    [known] = summary_in(tmp_path / "out/night")["findings"]
    assert known["status"] == "known"


def test_a_case_diverges_only_if_the_baseline_gets_it_right(conform_json, write_case, root, env):
    theirs = root / "corpus/torch/unfold-write-zeroes-gaps.json"
    cases = [write_case(VALUE), write_case(HEALTHY, "healthy.json"), theirs]
    flags = ["--backend", "planted_backends:wrong_value", "--baseline", "torch-aot"]
    lines = conform_json("run", *cases, *flags, env=env, status=1)
    assert [line["verdict"] for line in lines] == ["diverge", "agree", "inherited"]


def test_a_cause_stays_known_though_the_baseline_goes_wrong_on_its_case(
    conform, write_case, root, env, tmp_path, summary_in
):
    """The baseline shares the `unfold` bug.

    It refuses `transpose_`, which doesn't make that bug inherited.
    """
    names = ["transpose-input-in-place", "unfold-write-zeroes-gaps"]
    other_form = write_case(["as_strided_(x, [1, 1], [1, 1])"], dialect="torch")
    flags = ["--target", "torch-export", "--baseline", "torch-aot", "--programs", "1", "--op", "abs"]
    corpus = [
        f"--corpus={path}" for path in [*(root / f"corpus/torch/{name}.json" for name in names), other_form]
    ]
    conform("fuzz", *flags, *corpus, "--seed", "1", "--out", tmp_path / "out", env=env, status=0)
    summary = summary_in(tmp_path / "out")
    assert (summary["verdicts"]["inherited"], summary["verdicts"]["diverge"]) == (1, 2)
    assert sorted((found["id"], found["status"]) for found in summary["findings"]) == [
        (name, "known") for name in names
    ]


def test_the_baseline_can_use_another_interpreter(
    conform_json, write_case, target_file, torch_python, tmp_path, env
):
    """A sitecustomize that breaks aot_eager stands for a development branch.

    The baseline's interpreter stands for the release, and doesn't load it.
    """
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'python' in sys.orig_argv[1]:\n"
        "    import torch._dynamo.backends.debugging as d, planted_backends as p\n"
        "    d.boxed_nop = lambda m, i: p.wrong_value.kwargs['fw_compiler'](m, i)\n"
    )
    release = tmp_path / "release"
    release.write_text(f'#!/bin/sh\nexec {torch_python} -E "$@"\n')
    release.chmod(0o755)
    baseline = target_file(extends="torch-aot", python="./release")
    branch = env | {"PYTHONPATH": f"{tmp_path}:{env['PYTHONPATH']}", "CUDA_VISIBLE_DEVICES": ""}
    flags = ["--target", "torch-aot", "--baseline", baseline]
    [line] = conform_json("run", write_case(VALUE), *flags, env=branch, status=1)
    assert line["kinds"] == ["value"]


def test_an_option_is_kept_with_a_finding_through_a_merge(
    conform, write_case, tmp_path, env, run_script, torch_python
):
    write_case(VALUE, "corpus/case.json")
    flags = ["--backend", "planted_backends:with_options", "--option", "fast=True"]
    budget = ["--corpus", tmp_path / "corpus", "--programs", 1, "--seed", 1]
    conform("fuzz", *flags, *budget, "--out", tmp_path / "out", env=env, status=1)
    conform("merge", tmp_path / "out", "--out", tmp_path / "merged", status=1)
    [folder] = (tmp_path / "merged/findings").iterdir()
    assert json.loads((folder / "case.json").read_text())["options"] == {"fast": True}
    assert (
        "case.json --backend planted_backends:with_options --option fast=true"
        in (folder / "report.md").read_text()
    )
    assert run_script(torch_python, (folder / "repro.py").read_text()).returncode == 1


def test_varied_options_are_reduced_and_a_switch_is_blamed(conform, target_file, tmp_path, env, summary_in):
    target = target_file(
        extends="torch-aot",
        backend="planted_backends:with_options",
        vary={"fast": [True], "a": [1, 2], "b": ["x"], "c": [None]},
        switches=[{"name": "alpha", "options": {"fast": False}}],
        ops=["sub"],
        dtypes=["float32"],
        pack=2,
    )
    flags = ["--target", target, "--vary-options", "--programs", 40, "--seed", 1, "--illegal", 0]
    conform("fuzz", *flags, "--baseline", "torch-aot", "--out", tmp_path / "out", env=env, status=1)
    [finding] = summary_in(tmp_path / "out")["findings"]
    assert finding["title"].startswith("with fast=true, sub")
    assert finding["cause"]["passes"] == ["alpha"]
    case = tmp_path / "out/findings" / finding["id"] / "case.json"
    assert json.loads(case.read_text())["options"] == {"fast": True}


@pytest.mark.parametrize(
    ("backend", "status", "message"),
    [
        ("planted_backends:crashes", 3, "crashes on a test program: killed by SIGSEGV"),
        ("planted_backends:hangs", 3, "hangs on a test program"),
        ("planted_backends:falls_back", 2, "fell back to eager mode on every program"),
        ("planted_backends:prints", 0, "printed output is discarded"),
        ("gone:backend", 3, "No module named 'gone'"),
    ],
)
def test_a_backend_that_misbehaves_gives_a_message(
    conform, target_file, tmp_path, env, backend, status, message
):
    target = target_file(extends="torch-aot", backend=backend, ops=["add"], dtypes=["float32"])
    flags = ["--target", target, "--timeout", "3s", "--programs", 5, "--seed", 1, "--illegal", 0]
    assert message in conform("fuzz", *flags, "--out", tmp_path / "out", env=env, status=status).stderr


def test_a_rule_can_make_a_missing_op_a_refusal(conform_json, write_case, target_file, env):
    """The backend also lacks an op of the startup probe, so a simpler probe has to be used."""
    rule = {"name": "no kernel", "errors": ["has no kernel for aten.mul"], "source": "our limits"}
    target = target_file(extends="torch-aot", backend="planted_backends:lacks_ops", refusals=[rule])
    cases = [
        write_case([f"y = x.{op}", "return y"], f"{i}.json") for i, op in enumerate(["mul(3)", "cumsum(0)"])
    ]
    refused, missing = conform_json("run", *cases, "--target", target, env=env, status=1)
    assert (refused["verdict"], refused["rule"]) == ("refused", "no kernel")
    assert missing["kinds"] == ["legality"]


def test_a_compile_function_that_needs_no_dynamo(conform, write_case, target_file, tmp_path, env):
    target = target_file(framework="torch", modules=["tracer"], compile="tracer.compile(f)")
    module = tmp_path / "tracer.py"
    module.write_text("import torch.fx\ndef compile(f): return torch.fx.symbolic_trace(f)\n")
    conform(write_case(HEALTHY), "--target", target, env=env, status=0)
    module.write_text("def compile(f): return lambda *args: f(*args)\n")
    assert "fell back to eager" in conform(write_case(HEALTHY), "--target", target, env=env, status=2).stderr


@pytest.mark.parametrize(
    "target", ["torch-aotinductor", "torch-inductor-cpp-wrapper", "torch-inductor-freezing"]
)
def test_the_other_forms_of_inductor(run_on, write_case, root, target):
    healthy = write_case(["x.add_(1)", "y = x * 2", "return y"])
    lines = run_on(
        target, healthy, root / "corpus/torch/unfold-write-zeroes-gaps.json", "--ignore-known", status=1
    )
    assert [line["verdict"] for line in lines] == ["agree", "diverge"]
