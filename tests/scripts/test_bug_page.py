import json
import re
import shutil
import subprocess
import sys

import pytest


def test_the_page_and_the_readme_count_the_open_causes_of_the_corpus(root):
    causes = set()
    for path in root.glob("corpus/*/*.json"):
        case = json.loads(path.read_text())
        record = case.get("known", {}).get(case["target"], {})
        if record.get("status") == "open":
            causes.add((path.parent.name, record["cause"]["id"]))
    page = (root / "docs/bugs.md").read_text()
    assert len(re.findall(r"(?m)^### ", page)) == len(causes), "run scripts/bug_page.py >docs/bugs.md"
    assert f"{len(causes)} causes" in (root / "README.md").read_text()


@pytest.mark.framework
def test_an_entry_has_what_the_case_gives_today(root, binary, paddle_python, tmp_path):
    for name in ("contiguous-views-miss-setitem", "transpose-misses-setitem", "write-through-view-refused"):
        shutil.copy(root / f"corpus/paddle/{name}.json", tmp_path)
    script = [sys.executable, root / "scripts/bug_page.py", "--corpus", tmp_path, "--binary", binary]
    command = [*script, "--paddle-python", paddle_python]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    [entry] = page.split("\n### ")[1:]
    assert "#79146" in entry and "#79147" in entry and "\n! output" in entry
    assert entry in (root / "docs/bugs.md").read_text()

    for path in tmp_path.glob("*miss*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"program": []}))
    assert "not diverging as recorded" in subprocess.run(command, capture_output=True, text=True).stderr
