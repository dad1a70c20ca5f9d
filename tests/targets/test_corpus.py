"""Replays the corpus on the installed frameworks, and expects the verdicts recorded for their versions."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
CASES = {path: json.loads(path.read_text()) for path in sorted(ROOT.glob("corpus/*/*.json"))}


def release(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def expected(case: dict[str, Any], target: str, version: str) -> tuple[str, list[str]]:
    record = case.get("known", {}).get(target)
    if record is None:
        return case["notes"]["verdict"], []
    starts = [start for start in record.get("since", {}) if release(start) <= release(version)]
    if starts:
        record = record | record["since"][max(starts, key=release)]
    verdict = {"fixed": "agree", "refused": "refused"}.get(record["status"], "diverge")
    return verdict, record["kinds"] if verdict == "diverge" else []


@pytest.fixture(scope="module")
def version_of(conform, python_of):
    def ask(target: str) -> str:
        listing = conform("targets", target, "--python", python_of(target), status=0)
        return re.findall(r"works: \S+ (\d+\.\d+\.\d+)", listing.stdout)[0]

    return ask


@pytest.mark.framework
@pytest.mark.parametrize(
    "target",
    [
        "paddle",
        "paddle-sot",
        "torch-aot",
        "torch-inductor",
        "torch-inductor-triton",
        "torch-export",
        pytest.param("torch-aotinductor", marks=pytest.mark.extra_runtime),
        "paddle-inference",
        pytest.param("torch-executorch", marks=pytest.mark.extra_runtime),
        pytest.param("torch-openvino", marks=pytest.mark.extra_runtime),
        "torch-onnx",
    ],
)
def test_each_case_has_its_recorded_verdict(run_on, version_of, target):
    cases = {p: c for p, c in CASES.items() if c["target"] == target or target in c.get("known", {})}
    version = version_of(target)
    lines = run_on(target, *cases, status=0)
    # A race may not show in a given run. If it does, exit status 0 has confirmed that it is known.
    races = {str(path) for path, case in cases.items() if case.get("race")}
    lines = [line for line in lines if line["case"] not in races]
    cases = {path: case for path, case in cases.items() if str(path) not in races}
    assert cases
    assert {line["case"]: (line["verdict"], line["kinds"]) for line in lines} == {
        str(path): expected(case, target, version) for path, case in cases.items()
    }
    assert [line["reference_gap"] for line in lines if "reference_gap" in line] == []


def test_each_divergence_is_recorded_with_what_differs():
    vague = [
        (path.name, target)
        for path, case in CASES.items()
        for target, record in case.get("known", {}).items()
        if record["status"] in ("open", "wontfix") and not record.get("differences")
    ]
    assert vague == []


@pytest.mark.framework
def test_accept_records_the_release_in_which_a_case_changed(
    conform, version_of, python_of, write_case, root, tmp_path
):
    version = version_of("paddle")
    statuses = {
        "agrees": ("open", "fixed"),
        "write-through-view-refused": ("open", "refused"),
        "result-overwrites-input-after-setitem": ("fixed", "open"),
    }
    for name, (before, _) in statuses.items():
        path = tmp_path / f"{name}.json"
        if name == "agrees":
            case = json.loads(write_case(["y = x * 2", "return y"], path.name, target="paddle").read_text())
        else:
            case = CASES[root / "corpus/paddle" / path.name]
        path.write_text(json.dumps(case | {"known": {"paddle": {"status": before, "kinds": ["mutation"]}}}))

    python = ["--python", python_of("paddle")]
    conform("run", tmp_path, *python, status=2)
    conform("accept", tmp_path, "--corpus", tmp_path, *python, status=0)
    for name, (before, after) in statuses.items():
        record = json.loads((tmp_path / f"{name}.json").read_text())["known"]["paddle"]
        assert record["status"] == before
        assert {start: later["status"] for start, later in record["since"].items()} == {version: after}
    conform("run", tmp_path, *python, status=0)
    again = conform("accept", tmp_path / "agrees.json", "--corpus", tmp_path, *python, status=2)
    assert "nothing to accept" in again.stderr


def test_the_built_in_compiler_gets_every_case_of_its_ops_right(conform_json):
    cases = {path: case for path, case in CASES.items() if case["format"] == 1}
    # These cases use ops in ways that the engine doesn't model.
    for name in (
        "torch/addcmul-of-integers-keeps-fraction-of-value",
        "torch/clone-ignores-lazy-negation",
        "torch/export-addcmul-of-integers-with-float-value",
        "torch/foreach-division-of-complex",
        "torch/imag-of-written-conjugate",
        "torch/take-of-scalar-index-is-a-view",
        "paddle/assign-of-other-dtype-corrupts-argument",
        "paddle/bitwise-op-with-out",
        "paddle/float64-constant-made-through-float32",
        "paddle/negative-slice-beside-traced-index",
        "paddle/split-into-more-pieces-than-elements",
    ):
        del cases[ROOT / f"corpus/{name}.json"]
    verdicts = [line["verdict"] for line in conform_json("run", *cases, "--target", "builtin", status=0)]
    assert verdicts == [
        "undefined" if case["notes"].get("verdict") == "undefined" else "agree" for case in cases.values()
    ]
