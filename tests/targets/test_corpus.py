"""The corpus, replayed on the frameworks at the versions that scripts/setup.sh installs."""

import json
from pathlib import Path

import pytest

CASES = {
    path: json.loads(path.read_text()) for path in sorted(Path(__file__).parents[2].glob("corpus/*/*.json"))
}


def expected(case, target):
    known = case.get("known", {}).get(target)
    if known is None:
        return case["notes"]["verdict"], []
    return ("agree", []) if known["status"] == "fixed" else ("diverge", known["kinds"])


@pytest.mark.framework
@pytest.mark.parametrize("target", ["paddle", "paddle-sot", "torch-aot", "torch-inductor", "torch-export"])
def test_each_case_has_its_recorded_verdict(run_on, target):
    cases = {p: c for p, c in CASES.items() if c["target"] == target or target in c.get("known", {})}
    lines = run_on(target, *cases, status=0)
    assert cases
    assert {line["case"]: (line["verdict"], line["kinds"]) for line in lines} == {
        str(path): expected(case, target) for path, case in cases.items()
    }
    assert [line["reference_gap"] for line in lines if "reference_gap" in line] == []


def test_the_built_in_compiler_gets_every_case_right(conform_json):
    verdicts = [line["verdict"] for line in conform_json("run", *CASES, "--target", "builtin", status=0)]
    assert verdicts == [
        "undefined" if case["notes"].get("verdict") == "undefined" else "agree" for case in CASES.values()
    ]
