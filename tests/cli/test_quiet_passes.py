"""No silent passes: status 0 must mean that the intended comparison ran and found nothing new."""

import json
import signal
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

PLAIN = ["y = x + 1", "return y"]
UNDEFINED = ["y = x * 1e30", "z = y.to(int32)", "return z"]
UNMODELLED = ["n = x.to(int8)", "y = n + 256", "return y"]
FIXED = {"status": "fixed", "kinds": ["value"]}


def errors_in(folder):
    return [error.text for error in ElementTree.parse(folder / "junit.xml").iter("error")]


@pytest.mark.parametrize("flags", [["--python", "python3"], ["--device", "cuda"], ["--rules", "r.json"]])
def test_framework_flags_without_a_target_do_not_fall_back_to_builtin(conform, write_case, tmp_path, flags):
    for command in (["fuzz", "--programs", 5, "--out", tmp_path / "o"], ["run", write_case(PLAIN)]):
        assert "add --target" in conform(*command, *flags, status=2).stderr


@pytest.mark.parametrize("keys", [{"target": "paddle"}, {"known": {"paddle": FIXED, "paddle-sot": FIXED}}])
def test_a_corpus_of_a_framework_needs_its_target(conform, write_case, tmp_path, keys):
    write_case(PLAIN, "corpus/anywhere.json")
    corpus = write_case(PLAIN, "corpus/a.json", **keys).parent
    command = ["fuzz", "--programs", 5, "--corpus", corpus, "--out", tmp_path / "o"]
    assert "--target paddle" in conform(*command, status=2).stderr
    conform(*command, "--target", "builtin", status=0)


@pytest.mark.parametrize(("old", "new"), [("python3", "python3"), ("bin/python", "./link/python")])
def test_compare_needs_two_interpreters(conform, write_case, tmp_path, old, new):
    (tmp_path / "bin").mkdir()
    (tmp_path / "link").symlink_to("bin")
    case = write_case(PLAIN, target="paddle")
    done = conform("compare", case, "--old", old, "--new", new, cwd=tmp_path, status=2)
    assert "the same interpreter" in done.stderr


def test_a_case_runs_on_the_target_of_its_record(conform, conform_json, write_case):
    one = write_case(PLAIN, known={"torch-aot": FIXED})
    assert conform_json("run", one, "--python", "no-such-python", status=3)[0]["target"] == "torch-aot"
    two = write_case(PLAIN, known={"torch-aot": FIXED, "paddle": FIXED})
    assert "paddle, torch-aot" in conform("run", two, status=2).stderr


def test_a_recorded_case_that_is_no_longer_compared_fails(conform, write_case, tmp_path, summary_in):
    case = write_case(UNDEFINED, known={"builtin": {"status": "open", "kinds": ["mutation"]}})
    assert "no longer be compared" in conform("run", case, status=2).stderr
    conform("explain", case, status=2)
    conform("fuzz", "--programs", 20, "--corpus", case, "--out", tmp_path / "o", status=2)
    assert "no longer be compared" in summary_in(tmp_path / "o")["shortfalls"][0]
    conform("merge", tmp_path / "o", "--out", tmp_path / "m", status=2)
    assert all("no longer be compared" in errors_in(tmp_path / name)[0] for name in "om")


def test_a_folder_fails_if_too_few_cases_are_compared(conform, write_case, tmp_path):
    named = write_case(UNDEFINED, "cases/a.json")
    conform("run", named, status=0)
    conform("run", named, "--out", tmp_path / "named", status=2)
    conform("run", write_case(UNMODELLED), status=2)
    assert "only 0 of 1 case" in conform("run", named.parent, "--out", tmp_path / "o", status=2).stderr
    assert "only 0 of 1 case" in (tmp_path / "o/summary.md").read_text()
    done = conform("fuzz", "--programs", 20, "--corpus", named.parent, "--out", tmp_path / "f", status=2)
    assert "no case of the corpus" in done.stderr
    write_case(PLAIN, "cases/b.json")
    conform("run", named.parent, status=0)


def test_what_could_not_be_read_is_an_error_in_the_reports(conform, write_case, tmp_path):
    (tmp_path / "empty").mkdir()
    conform("run", write_case(PLAIN), tmp_path / "empty", "--out", tmp_path / "replay", status=2)
    assert "has no case files" in errors_in(tmp_path / "replay")[0]

    conform("fuzz", "--programs", 5, "--out", tmp_path / "shard", status=0)
    (tmp_path / "empty/bad.json").write_text("{")
    flags = ["--corpus", tmp_path / "empty", "--shortfall", "one is missing", "--out", tmp_path / "night"]
    conform("merge", tmp_path / "shard", *flags, status=2)
    missing, unreadable = errors_in(tmp_path / "night")
    assert missing == "one is missing"
    assert "bad.json" in unreadable


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_a_merge_fails_if_a_shard_was_stopped_early(conform, binary, tmp_path, wait_until, summary_in, end):
    out = tmp_path / "cut"
    with subprocess.Popen([binary, "fuzz", "--time", "1h", "--out", out], stdout=subprocess.DEVNULL) as shard:
        wait_until(lambda: (out / "summary.json").exists() and summary_in(out)["programs"] > 0)
        shard.send_signal(end)
    assert shard.returncode == (2 if end == signal.SIGTERM else -end)
    conform("fuzz", "--programs", 20, "--out", tmp_path / "whole", status=0)
    done = conform("merge", tmp_path / "whole", out, "--out", tmp_path / "night", status=2)
    assert f"{out}: it was stopped" in done.stderr
    conform("merge", tmp_path / "night", "--out", tmp_path / "week", status=2)
    assert "it was stopped" in conform("merge", tmp_path / "whole", "--out", out, status=2).stderr


def test_a_carried_finding_that_cannot_be_read_fails(conform, tmp_path):
    conform(
        "fuzz", "--fault", "drop-inplace", "--programs", 30, "--seed", 1, "--out", tmp_path / "a", status=1
    )
    next(tmp_path.glob("a/findings/*/record.jsonl")).write_text("{")
    done = conform("fuzz", "--programs", 5, "--carry", tmp_path / "a", "--out", tmp_path / "b", status=2)
    assert "record.jsonl" in done.stderr


def test_a_known_case_is_new_when_another_tensor_is_wrong(conform, write_case, tmp_path):
    tensor = {"dtype": "float32", "shape": [2], "data": [3, 4]}
    inputs = {"p": tensor, "q": tensor | {"data": [7, 9]}}
    case = write_case(["p.copy_(q)", "q.mul_(2)"], name="late.json", inputs=inputs, faults=["late-copy"])
    conform("accept", case, "--corpus", tmp_path / "known", status=0)
    record = json.loads((tmp_path / "known/late.json").read_text())["known"]["builtin"]
    assert record["differences"] == ["mutation: p"]
    conform("run", tmp_path / "known", status=0)
    conform("run", tmp_path / "known", "--fault", "drop-inplace", status=1)


def test_reduced_and_accepted_cases_keep_comparing_strides(conform, conform_json, write_case, tmp_path):
    lines = [
        "row = x[0]",
        "v = row.expand(1, 2)",
        "w = v.as_strided([2, 1], [0, 1])",
        "t = w.tril()",
        "return t",
    ]
    case = write_case(lines, faults=["expanded-result"])
    conform("run", case, status=0)
    conform("reduce", case, "--strides", "-o", tmp_path / "small.json", status=0)
    assert conform_json("run", tmp_path / "small.json", status=1)[0]["kinds"] == ["stride"]
    conform("accept", case, "--strides", "--corpus", tmp_path / "known", status=0)
    assert conform_json("run", tmp_path / "known", status=0)[0]["status"] == "known"


def test_linked_folders_are_read_once_and_a_dead_link_fails(conform, conform_json, write_case, tmp_path):
    write_case(PLAIN, "corpus/a.json")
    write_case(PLAIN, "elsewhere/b.json")
    (tmp_path / "corpus/more").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../corpus")
    assert len(conform_json("run", tmp_path / "corpus", status=0)) == 2
    (tmp_path / "corpus/gone").symlink_to("../nowhere")
    assert "gone" in conform("run", tmp_path / "corpus", status=2).stderr


@pytest.mark.parametrize("name", ["model.py", "model"])
def test_import_refuses_source_code(conform, tmp_path, name):
    (tmp_path / name).write_bytes(b"def f(x):\r\n    return x * 2\r\n")
    assert "source code" in conform("import", tmp_path / name, "--out", tmp_path / "o", status=2).stderr
    assert not list(tmp_path.glob("o/*"))


def test_import_refuses_a_saved_model(conform, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}.")
    assert "a model" in conform("import", tmp_path / "model.pt", "--out", tmp_path / "o", status=2).stderr


@pytest.mark.framework
def test_a_recorded_case_that_is_now_refused_fails(conform, conform_json, write_case, paddle_python):
    """Paddle's static mode has no `fill_`."""
    healthy = write_case(PLAIN, "cases/healthy.json", target="paddle")
    write_case(["x.fill_(2)"], "cases/a.json", known={"paddle": {"status": "open", "kinds": ["mutation"]}})
    done = conform("run", healthy.parent, "--python", paddle_python, status=2)
    assert "can no longer be compared: refused" in done.stderr
    write_case(["x.fill_(2)"], "cases/a.json", known={"paddle": {"status": "refused"}})
    lines = conform_json("run", healthy.parent, "--python", paddle_python, status=0)
    assert [line["verdict"] for line in lines] == ["refused", "agree"]


@pytest.mark.framework
def test_a_campaign_that_compiles_almost_nothing_fails(conform, paddle_python, tmp_path):
    """Paddle refuses `view` on purpose."""
    flags = [
        "--target",
        "paddle",
        "--python",
        paddle_python,
        "--op",
        "view",
        "--illegal",
        0,
        "--statements",
        6,
    ]
    done = conform("fuzz", *flags, "--no-reduce", "--programs", 20, "--seed", 1, "--out", tmp_path, status=2)
    assert "could be compared, and half must be" in done.stderr


@pytest.mark.framework
def test_subtle_paddle_bugs_diverge_and_healthy_cases_agree(
    conform, conform_json, write_case, paddle_python, tmp_path
):
    wide = {"x": {"dtype": "float64", "shape": [2], "data": [35, 700]}}
    narrowed = write_case(["y = x / 7", "return y"], "narrowed.json", inputs=wide, target="paddle")
    healthy = write_case(["y = x.sqrt()", "return y"], "healthy.json", inputs=wide, target="paddle")
    unmodelled = write_case(["e = x[0:0]", "y = cat([e, x], 0)", "return y"], target="paddle")
    assert conform_json("eval", unmodelled)[0]["verdict"] == "unsupported"
    mistraced = write_case(["t = x.all(dim=1)", "u = t.bitwise_not()", "return u"], "t.json", target="paddle")
    lines = conform_json("run", narrowed, healthy, unmodelled, mistraced, "--python", paddle_python, status=1)
    assert [line["verdict"] for line in lines] == ["diverge", "agree", "agree", "diverge"]
    conform("repro", narrowed, "-o", tmp_path / "repro.py", status=0)
    assert subprocess.run([paddle_python, tmp_path / "repro.py"], check=False).returncode == 1
