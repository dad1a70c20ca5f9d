import importlib
import json
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest


@pytest.fixture
def bug_page(root: Path, monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    monkeypatch.syspath_prepend(root / "scripts")
    return importlib.import_module("bug_page")


def add_case(folder: Path, name: str, difference: str, notes: dict[str, Any], **record: Any) -> None:
    record = {"status": "open", "kinds": [difference.split(":")[0]], "differences": [difference]} | record
    notes = {"about": "Text.", "likelihood": "unusual"} | notes
    case = {"target": "torch-aot", "known": {"torch-aot": record}, "notes": notes}
    (folder / f"{name}.json").write_text(json.dumps(case))


def test_the_page_is_up_to_date(root):
    script = [sys.executable, root / "scripts/bug_page.py"]
    page = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert page == (root / "docs/bugs.md").read_text(), "run scripts/bug_page.py >docs/bugs.md"


def test_the_readme_has_the_headline(bug_page, root):
    causes = bug_page.causes_of(bug_page.read_cases(root / "corpus"))
    assert bug_page.headline(causes) in " ".join((root / "README.md").read_text().split())


def test_each_unreported_wrong_result_has_its_place_in_the_source(bug_page, root):
    causes = bug_page.causes_of(bug_page.read_cases(root / "corpus"))
    wrong = [cause for cause in causes if cause.is_live and cause.harm is bug_page.Harm.WRONG_RESULT]
    unreported = [cause.head for cause in wrong if not cause.reports]
    assert unreported
    assert [case.name for case in unreported if not case.notes.get("place")] == []


def test_each_title_is_one_short_sentence(bug_page, root):
    titles = [case.notes["about"] for case in bug_page.read_cases(root / "corpus")]
    assert [title for title in titles if ". " in title or "|" in title or len(title) > 140] == []


def test_a_cause_counts_once_with_its_worst_harm_on_the_newest_release(bug_page, tmp_path):
    newest = bug_page.VERSIONS["torch"][-1]
    fixed = {newest: {"status": "fixed"}}
    fuzzer, report = {"origin": "fuzzer"}, {"origin": "report"}
    add_case(tmp_path, "a-error", "legality: static: no", fuzzer | {"debatable": "Why."})
    add_case(tmp_path, "a-was-wrong", "value: output 0", {"same_as": "a-error"}, since=fixed)
    add_case(tmp_path, "b-accepted", "legality: eager", fuzzer)
    add_case(tmp_path, "c-crash", "crash: static", fuzzer)
    add_case(tmp_path, "d-shared", "alias: x and output 0", fuzzer)
    add_case(tmp_path, "e-error", "legality: static: no", report, issue="https://example.org/1")
    add_case(tmp_path, "e-wrong", "mutation: x", fuzzer | {"same_as": "e-error"})
    add_case(tmp_path, "f-gone", "value: output 0", fuzzer, since=fixed)
    add_case(tmp_path, "g-wrong", "dtype: output 0", fuzzer)
    add_case(tmp_path, "h-no-bug", "value: output 0", {"not_a_bug": "Why."}, status="wontfix")

    causes = bug_page.causes_of(bug_page.read_cases(tmp_path))
    assert [(cause.head.name, cause.harm.name) for cause in causes if cause.is_live] == [
        ("e-error", "WRONG_RESULT"),
        ("g-wrong", "WRONG_RESULT"),
        ("d-shared", "WRONG_ALIASING"),
        ("c-crash", "CRASH"),
        ("b-accepted", "INVALID_ACCEPTED"),
        ("a-error", "COMPILE_ERROR"),
    ]
    assert [cause.head.name for cause in causes if not cause.is_live] == ["f-gone"]
    assert "holds 2 distinct bugs" in bug_page.headline(causes)
    assert "found 1 of the 2" in bug_page.headline(causes)


def test_the_page_lists_only_wrong_results_beyond_doubt_and_the_likely_ones_first(bug_page, tmp_path):
    tmp_path = tmp_path / "torch"  # A link names the folder of its case.
    tmp_path.mkdir()
    fuzzer = {"origin": "fuzzer"}
    add_case(tmp_path, "a-contrived", "value: output 0", fuzzer | {"likelihood": "contrived"})
    add_case(tmp_path, "b-unusual", "value: output 0", fuzzer)
    add_case(tmp_path, "c-plausible", "value: output 0", fuzzer | {"likelihood": "plausible"})
    add_case(tmp_path, "d-debatable", "value: output 0", fuzzer | {"debatable": "Why."})
    add_case(tmp_path, "e-invalid", "legality: eager: stale", fuzzer)
    add_case(tmp_path, "f-invalid", "legality: eager: stale", fuzzer)
    add_case(tmp_path, "f-valid", "gradient: x.grad", {"same_as": "f-invalid"})

    def linked(text: str) -> list[str]:
        return re.findall(r"\(\.\./corpus/torch/(.*?)\.json\)", text)

    cases = bug_page.read_cases(tmp_path)
    page = bug_page.page(cases)
    assert linked(page) == ["c-plausible", "b-unusual", "f-valid", "a-contrived"]
    assert "holds 4 distinct bugs" in page
    assert "| debatable wrong result | 1 | 0 | 1 |" in page
    assert set(linked(bug_page.full_list(cases))) - set(linked(page)) == {"d-debatable", "e-invalid"}


def test_the_unreported_count_is_scaled_by_what_the_second_search_found(bug_page, tmp_path):
    fuzzer = {"origin": "fuzzer"}
    sampled = fuzzer | {"searched_twice": True}
    add_case(tmp_path, "reported", "value: output 0", fuzzer, issue="https://example.org/1")
    add_case(tmp_path, "found-later", "value: output 0", sampled | {"upstream": ["https://example.org/2"]})
    add_case(tmp_path, "only-similar", "value: output 0", sampled | {"related": ["https://example.org/3"]})
    for number in range(4):
        add_case(tmp_path, f"searched-once-{number}", "value: output 0", fuzzer)

    search = bug_page.Search.of(bug_page.causes_of(bug_page.read_cases(tmp_path)))
    assert (search.unmatched, search.sampled, search.matched_later, search.unreported) == (6, 2, 1, 3)


def test_a_cause_is_live_while_any_target_has_it(bug_page, tmp_path):
    newest = bug_page.VERSIONS["torch"][-1]
    add_case(tmp_path, "a", "value: output 0", {"origin": "fuzzer"}, since={newest: {"status": "refused"}})
    case = json.loads((tmp_path / "a.json").read_text())
    case["known"]["torch-export"] = {"status": "open", "kinds": ["crash"], "differences": ["crash: static"]}
    (tmp_path / "a.json").write_text(json.dumps(case))
    [cause] = bug_page.causes_of(bug_page.read_cases(tmp_path))
    assert (cause.is_live, cause.harm.name, cause.worst.open_on(newest)) == (True, "CRASH", ["torch-export"])


@pytest.mark.parametrize(
    ("notes", "record", "complaint"),
    [
        ({}, {}, "notes: origin"),
        ({"same_as": "nothing"}, {}, "'nothing' is not a case"),
        ({"origin": "fuzzer"}, {"differences": []}, "differences"),
        ({"origin": "fuzzer", "about": ""}, {}, "notes: about"),
        ({"origin": "fuzzer", "likelihood": "rare"}, {}, "notes: likelihood"),
        ({"origin": "fuzzer", "not_a_bug": "Why."}, {}, "wontfix"),
    ],
)
def test_a_case_that_lacks_what_the_page_needs_is_named(bug_page, tmp_path, notes, record, complaint):
    add_case(tmp_path, "new", "value: output 0", notes, **record)
    with pytest.raises(SystemExit, match=f"new.json: .*{complaint}"):
        bug_page.page(bug_page.read_cases(tmp_path))
