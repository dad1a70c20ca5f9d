#!/usr/bin/env python3
"""Prints docs/bugs.md: each open cause of the corpus, with what its shortest case gives today.

It fails if such a case no longer diverges as recorded.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FRAMEWORKS = {"paddle": "Paddle", "torch": "PyTorch"}
CLASSES = ("wrong result", "wrong sharing", "crash", "illegal program accepted", "valid program rejected")
INTRODUCTION = """# Bugs

These {total} causes reproduce on the versions named below. No upstream report was found for {unreported} of
them, {on_paddle} of those on Paddle.

The triage is model-labelled: which findings are bugs, which are one bug, and which report is theirs. "No
report found" means none in a search of a stored copy of the framework's tracker, which may lag behind it.
None has been filed from here.

Paddle's `dynamic-` causes share a habit: the mark of an unknown size, -1, is used as a size. They are counted
apart because each is in another op's code, and needs its own fix.

`conform-diff repro CASE` prints a case's script, and `scripts/bug_page.py` this page.
"""


@dataclass
class Bug:
    path: Path
    case: Any
    issues: list[str]

    @property
    def target(self) -> str:
        return str(self.case["target"])

    @property
    def framework(self) -> str:
        return self.target.split("-")[0]

    @property
    def cause(self) -> Any:
        return self.case["known"][self.target]["cause"]

    @property
    def harm(self) -> str:
        kinds = self.case["known"][self.target]["kinds"]
        if kinds == ["legality"]:
            return CLASSES[3 if self.cause["showings"][0]["symptom"] == "accepted" else 4]
        return CLASSES[2 if "crash" in kinds else 1 if kinds == ["alias"] else 0]

    @property
    def blame(self) -> str:
        stage, passes = self.cause["stage"], " or ".join(f"`{name}`" for name in self.cause["passes"])
        whole = "to_static" if self.framework == "paddle" else self.target
        return ", pass ".join(filter(None, [f"`{stage or whole}`", passes]))

    @property
    def reports(self) -> str:
        return ", ".join(f"[#{url.rsplit('/', 1)[1]}]({url})" for url in self.issues) or "no report found"


def open_bugs(corpus: Path) -> list[Bug]:
    cases = {path: json.loads(path.read_text()) for path in sorted(corpus.rglob("*.json"))}
    bugs: dict[tuple[str, str], Bug] = {}
    for path, case in sorted(cases.items(), key=lambda entry: len(entry[1]["program"])):
        record = case.get("known", {}).get(case["target"], {})
        if record.get("status") != "open":
            continue
        bug = Bug(path, case, [])
        bug = bugs.setdefault((bug.framework, bug.cause["id"]), bug)
        bug.issues = sorted({*bug.issues, record.get("issue", "")} - {""})
    return sorted(bugs.values(), key=lambda bug: (bug.framework, CLASSES.index(bug.harm), bug.path.name))


def replay(bugs: list[Bug], framework: str, options: argparse.Namespace) -> tuple[str, dict[Path, str]]:
    """The framework's version, and each case's program and results as `run` shows them."""

    def output(*words: str | Path) -> str:
        python = f"--python={getattr(options, framework + '_python')}"
        return subprocess.run([options.binary, *words, python], stdout=subprocess.PIPE, text=True).stdout

    text = output("run", "--verbose", *(bug.path for bug in bugs))
    shown = dict(re.findall(r"(?m)^(\S.*): diverge: .* \(known\)\n((?:  .*\n|\n)*)", text))
    if stale := [str(bug.path) for bug in bugs if str(bug.path) not in shown]:
        sys.exit(f"bug_page.py: not diverging as recorded: {', '.join(stale)}")
    version = output("targets", bugs[0].target).partition("works: ")[2].splitlines()[0]
    return version, {Path(path): textwrap.dedent(block).rstrip() for path, block in shown.items()}


def section(bugs: list[Bug], version: str, shown: dict[Path, str]) -> str:
    framework = bugs[0].framework
    text = (
        f"\n## {FRAMEWORKS[framework]}\n\n| cause | harm | to blame | upstream |\n| --- | --- | --- | --- |\n"
    )
    for bug in bugs:
        text += f"| [{bug.path.stem}](#{bug.path.stem}) | {bug.harm} | {bug.blame} | {bug.reports} |\n"
    for bug in bugs:
        text += (
            f"\n### {bug.path.stem}\n\n{textwrap.fill(bug.case.get('notes', {}).get('about', ''), 120)}\n\n"
        )
        text += f"```\n{shown[bug.path]}\n```\n\n"
        text += f"[Case](../corpus/{framework}/{bug.path.name}) for `{bug.target}`, on {version}. "
        text += f"To blame: {bug.blame}. Upstream: {bug.reports}.\n"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    for framework in FRAMEWORKS:
        parser.add_argument(f"--{framework}-python", default=ROOT / ".envs" / framework / "bin/python")
    options = parser.parse_args()
    bugs = open_bugs(options.corpus)
    unreported = [bug.framework for bug in bugs if not bug.issues]
    page = INTRODUCTION.format(
        total=len(bugs), unreported=len(unreported), on_paddle=unreported.count("paddle")
    )
    for framework in FRAMEWORKS:
        if own := [bug for bug in bugs if bug.framework == framework]:
            page += section(own, *replay(own, framework, options))
    print(page, end="")


if __name__ == "__main__":
    main()
