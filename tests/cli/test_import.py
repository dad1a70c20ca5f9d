"""`import` turns libFuzzer's inputs, which are any bytes, into case files."""

import json
import random

import pytest


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus"
    folder.mkdir()
    for seed in range(30):
        (folder / f"input-{seed}").write_bytes(random.Random(seed).randbytes(seed * 20))
    return folder


@pytest.mark.parametrize("dialect", ["torch", "paddle"])
def test_a_corpus_becomes_cases_that_replay(conform, conform_json, corpus, tmp_path, dialect):
    out = tmp_path / "cases"
    assert "wrote 30 cases" in conform("import", corpus, "--out", out, "--dialect", dialect, status=0).stdout
    cases = [json.loads((out / f"input-{seed}.json").read_text()) for seed in range(30)]
    assert {case["dialect"] for case in cases} == {dialect}
    assert len({json.dumps(case["program"]) for case in cases}) > 20
    assert [line["verdict"] for line in conform_json(out, status=0)] == ["agree"] * 30


def test_a_crash_keeps_its_fault_and_reduces(conform, conform_json, corpus, tmp_path):
    conform("import", corpus, "--out", tmp_path / "cases", "--fault", "drop-inplace", status=0)
    crash = next(line for line in conform_json(tmp_path / "cases", status=1) if line["verdict"] == "diverge")
    conform("reduce", crash["case"], "-o", tmp_path / "small.json", status=0)
    small = json.loads((tmp_path / "small.json").read_text())
    assert small["faults"] == ["drop-inplace"]
    assert len(small["program"]) <= 3


def test_bad_paths_are_named_and_the_rest_is_imported(conform, corpus, tmp_path, write_case):
    (tmp_path / "empty").mkdir()
    paths = [tmp_path / "missing", tmp_path / "empty", write_case(["x.neg_()"]), corpus / "input-3"]
    done = conform("import", *paths, "--out", tmp_path / "cases", status=2)
    assert "missing: cannot read it" in done.stderr
    assert "empty: the folder has no libFuzzer inputs" in done.stderr
    assert "case.json: this is a case file already" in done.stderr
    assert [path.name for path in (tmp_path / "cases").iterdir()] == ["input-3.json"]


def test_one_input_never_overwrites_another_of_its_name(conform, corpus, tmp_path):
    out = tmp_path / "cases"
    assert "wrote 30 cases" in conform("import", corpus, corpus, "--out", out, status=0).stdout
    before = (out / "input-9.json").read_text()
    (tmp_path / "input-9").write_bytes(b"other bytes")
    assert "which differs" in conform("import", corpus, tmp_path / "input-9", "--out", out, status=2).stderr
    assert (out / "input-9.json").read_text() == before


def test_an_unknown_fault_writes_nothing(conform, corpus, tmp_path):
    done = conform("import", corpus, "--out", tmp_path / "cases", "--fault", "stale", status=2)
    assert "unknown fault 'stale'" in done.stderr
    assert not (tmp_path / "cases").exists()
