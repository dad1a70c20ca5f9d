"""The reports in findings/ match their sources, and their examples still show the bugs."""

import importlib
import json
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = sorted(path for path in (ROOT / "findings").iterdir() if path.is_dir())


@pytest.fixture
def findings(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("findings")


def test_every_folder_has_an_example_of_a_corpus_case(findings):
    cases = {path.stem for path in (ROOT / "corpus").glob("*/*.json")}
    assert FOLDERS
    assert [folder.name for folder in FOLDERS if folder.name not in cases] == []
    assert [finding.folder for finding in findings.all_findings()] == FOLDERS


def test_the_reports_are_up_to_date(findings):
    stale = [path for path, text in findings.pages().items() if not path.exists() or path.read_text() != text]
    assert stale == [], "run scripts/findings.py"


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("print('eager: 1')", "right"),
        ("print('eager: 1'); assert False", "wrong"),
        ("assert False, 'raised inside the compiler'", "error"),
        ("print('eager: 1'); raise TypeError", "error"),
    ],
)
def test_only_the_assertion_of_an_example_counts_as_a_wrong_result(findings, tmp_path, script, outcome):
    (tmp_path / "example.py").write_text(script)
    assert findings.run(sys.executable, tmp_path / "example.py")[0] == outcome


@pytest.mark.parametrize(
    ("newest", "complaint"),
    [({"example": "right"}, "nothing left to report"), ({"example": "wrong", "patch": "wrong"}, "patch.py")],
)
def test_a_report_claims_nothing_that_the_runs_deny(findings, tmp_path, newest, complaint):
    patched = next(folder for folder in FOLDERS if (folder / "patch.py").exists())
    finding = findings.Finding(tmp_path / patched.name)
    finding.folder.mkdir()
    for name in ("example.py", "patch.py", "notes.json"):
        (finding.folder / name).symlink_to(patched / name)
    runs = {"9.0.0": newest | {"output": "", "environment": {}}}
    (finding.folder / "runs.json").write_text(json.dumps(runs))
    with pytest.raises(SystemExit, match=complaint):
        findings.report(finding)


@pytest.mark.framework
@pytest.mark.extra_runtime
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_example_fails_and_its_patch_cures_it(findings, folder, request):
    finding = findings.Finding(folder)
    python = request.getfixturevalue(f"{finding.framework}_python")
    outcome, output = findings.run(python, folder / "example.py")
    assert outcome == "wrong", output
    if finding.patch.exists():
        outcome, output = findings.run(python, finding.patch)
        assert outcome == "right", output
        assert "eager:" in output
