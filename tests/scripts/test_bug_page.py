import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest


@pytest.fixture
def bug_page(root: Path, monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    spec = importlib.util.spec_from_file_location("bug_page", root / "scripts/bug_page.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "bug_page", module)
    spec.loader.exec_module(module)
    return module


def add_case(folder: Path, name: str, difference: str, notes: dict[str, str], **record: Any) -> None:
    record = {"status": "open", "kinds": [difference.split(":")[0]], "differences": [difference]} | record
    case = {"target": "torch-aot", "known": {"torch-aot": record}, "notes": {"about": "Text."} | notes}
    (folder / f"{name}.json").write_text(json.dumps(case))


def test_the_page_and_the_readme_say_what_the_corpus_does(bug_page, root):
    cases = bug_page.read_cases(root / "corpus")
    causes = bug_page.causes_of(cases)
    page = (root / "docs/bugs.md").read_text()
    assert page.startswith(bug_page.overview(cases)), "run scripts/bug_page.py >docs/bugs.md"
    assert re.findall(r"(?m)^### (.*)", page) == [cause.head.name for cause in causes if cause.is_live]
    assert bug_page.headline(causes) in " ".join((root / "README.md").read_text().split())


def test_each_unreported_wrong_result_has_its_place_in_the_source(bug_page, root):
    causes = bug_page.causes_of(bug_page.read_cases(root / "corpus"))
    unreported = [c.head for c in causes if c.is_live and c.harm == bug_page.WRONG_RESULT and not c.issues]
    assert unreported
    assert [case.name for case in unreported if not case.notes.get("place")] == []


def test_a_cause_counts_once_with_its_worst_harm_on_the_newest_release(bug_page, tmp_path):
    newest = bug_page.VERSIONS["torch"][-1]
    fixed = {newest: {"status": "fixed"}}
    fuzzer, report = {"origin": "fuzzer"}, {"origin": "report"}
    add_case(tmp_path, "a-loud", "legality: static: no", fuzzer | {"debatable": "Why."})
    add_case(tmp_path, "a-was-wrong", "value: output 0", {"same_as": "a-loud"}, since=fixed)
    add_case(tmp_path, "b-accepted", "legality: eager", fuzzer)
    add_case(tmp_path, "c-crash", "crash: static", fuzzer)
    add_case(tmp_path, "d-shared", "alias: x and output 0", fuzzer)
    add_case(tmp_path, "e-loud", "legality: static: no", report, issue="https://example.org/1")
    add_case(tmp_path, "e-wrong", "mutation: x", fuzzer | {"same_as": "e-loud"})
    add_case(tmp_path, "f-gone", "value: output 0", fuzzer, since=fixed)
    add_case(tmp_path, "g-wrong", "dtype: output 0", fuzzer)
    add_case(tmp_path, "h-no-bug", "value: output 0", {"not_a_bug": "Why."}, status="wontfix")

    causes = bug_page.causes_of(bug_page.read_cases(tmp_path))
    assert [(cause.head.name, cause.harm) for cause in causes if cause.is_live] == [
        ("e-loud", "wrong result"),
        ("g-wrong", "wrong result"),
        ("d-shared", "wrong sharing"),
        ("c-crash", "crash"),
        ("b-accepted", "illegal accepted"),
        ("a-loud", "loud rejection"),
    ]
    assert [cause.head.name for cause in causes if not cause.is_live] == ["f-gone"]
    headline = bug_page.headline(causes)
    assert headline.startswith("2 causes of wrong results")
    assert "found 1 of them" in headline and "Of all 6, 1 are debatable" in headline


def test_a_cause_is_live_while_any_target_has_it(bug_page, tmp_path):
    newest = bug_page.VERSIONS["torch"][-1]
    add_case(tmp_path, "a", "value: output 0", {"origin": "fuzzer"}, since={newest: {"status": "refused"}})
    case = json.loads((tmp_path / "a.json").read_text())
    case["known"]["torch-export"] = {"status": "open", "kinds": ["crash"], "differences": ["crash: static"]}
    (tmp_path / "a.json").write_text(json.dumps(case))
    [cause] = bug_page.causes_of(bug_page.read_cases(tmp_path))
    assert (cause.is_live, cause.harm, cause.worst.open_on(newest)) == (True, "crash", ["torch-export"])


@pytest.mark.parametrize(
    ("notes", "record", "complaint"),
    [
        ({}, {}, "notes: origin"),
        ({"same_as": "nothing"}, {}, "'nothing' is no case"),
        ({"origin": "fuzzer"}, {"differences": []}, "differences"),
        ({"origin": "fuzzer", "about": ""}, {}, "notes: about"),
        ({"origin": "fuzzer", "not_a_bug": "Why."}, {}, "wontfix"),
    ],
)
def test_a_case_that_lacks_what_the_page_needs_is_named(bug_page, tmp_path, notes, record, complaint):
    add_case(tmp_path, "new", "legality: eager", notes, **record)
    with pytest.raises(SystemExit, match=f"new.json: .*{complaint}"):
        bug_page.overview(bug_page.read_cases(tmp_path))


@pytest.mark.framework
def test_an_entry_has_what_the_case_gives_today(root, binary, paddle_python, tmp_path):
    for name in ("contiguous-views-miss-setitem", "transpose-misses-setitem", "write-through-view-refused"):
        shutil.copy(root / f"corpus/paddle/{name}.json", tmp_path)
    script = [sys.executable, root / "scripts/bug_page.py", "--corpus", tmp_path, "--binary", binary]
    command = [*script, "--paddle-python", paddle_python]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    overview, entry = page.split("\n### ")
    assert "#79146" in overview and "#79147" in overview and "\n! output" in entry
    assert entry in (root / "docs/bugs.md").read_text()

    for path in tmp_path.glob("*miss*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"program": []}))
    assert "not diverging as recorded" in subprocess.run(command, capture_output=True, text=True).stderr
