"""Tests `check` on a case file, and on bad usage. None of these tests needs a framework."""

import sys

import pytest

STALE = ["unused = x * 3", "row = x[0]", "x.add_(1)", "y = row * 2", "return y"]


def test_checking_a_case_finds_its_lines_and_writes_reports(conform_json, write_case, tmp_path):
    path = write_case(STALE, name="<i>.json", faults=["stale-view"])
    [line] = conform_json("check", path, "--out", tmp_path / "out", status=1)
    assert line["verdict"] == "diverge"
    assert {2, 3} <= {place["line"] for place in line["lines"]} <= {2, 3, 4}
    assert line["known"] is None
    assert "<i>" not in (tmp_path / "out/index.html").read_text()
    assert conform_json(tmp_path / "out/case.json", status=1)[0]["verdict"] == "diverge"


def test_a_known_bug_fails_a_case_only_with_ignore_known(conform, conform_json, write_case, tmp_path):
    corpus = tmp_path / "corpus"
    issue = "https://example.org/1"
    first = write_case(STALE[1:], name="first.json", faults=["stale-view"])
    conform("accept", first, "--corpus", corpus, "--diagnose", "--issue", issue, status=0)
    path = write_case(STALE, faults=["stale-view"])
    assert conform_json("check", path, "--corpus", corpus, status=0)[0]["known"]["issue"] == issue
    conform("check", path, "--corpus", corpus, "--ignore-known", status=1)


def test_a_healthy_case_agrees(conform_json, write_case):
    assert conform_json("check", write_case(STALE), status=0)[0]["verdict"] == "agree"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.py"], "missing.py: no such file"),
        (["compile_styles.py", "--steps", "3"], "unknown flag '--steps'"),
        (["compile_styles.py", "--target", "paddle"], "a script chooses its own compiler"),
        (["repro.py", "--out", "."], "would be replaced"),
        (["--exec"], "--exec: COMMAND is missing"),
        (["--exec", "-m", "layers", "--", "true"], "-m and --exec can't be used together"),
        (["-m", "layers.py"], "expected a module such as package.train, found the path 'layers.py'"),
        (["--exec", "--out", ".", "--", "python", "repro.py"], "would be replaced"),
    ],
)
def test_bad_usage(conform, project, words, message):
    (project / "repro.py").touch()
    assert message in conform("check", *words, status=2, cwd=project).stderr


def test_a_missing_interpreter_or_framework_is_status_3(conform, project):
    assert (
        "cannot run 'no-python'"
        in conform("check", "layers.py", "--python", "no-python", status=3, cwd=project).stderr
    )
    assert (
        "No module named"
        in conform("check", "layers.py", "--python", sys.executable, status=3, cwd=project).stderr
    )


def test_a_known_bugs_details_are_shown_with_it(conform, write_case, tmp_path):
    notes = {"about": "A view misses a write.", "details": "The view is copied too early."}
    first = write_case(STALE[1:], name="first.json", faults=["stale-view"], notes=notes)
    conform("accept", first, "--corpus", tmp_path / "corpus", "--diagnose", status=0)
    other = write_case(STALE, faults=["stale-view"])
    for command in (
        ["check", other, "--corpus", tmp_path / "corpus"],
        ["check", first],
        ["run", first],
        ["explain", first],
        ["repro", first, "--report"],
    ):
        assert conform(*command).stdout.count(notes["details"]) == 1, command
