#!/usr/bin/env python3
"""Prints docs/bugs.md: the causes of the corpus, and what each gives on the newest release.

Harm, versions and links come from the cases' records, and the judgements from their notes. It fails if a
case that it shows no longer diverges as recorded.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FRAMEWORKS = {"torch": "PyTorch", "paddle": "Paddle"}
# The releases on which the records were measured, oldest first.
VERSIONS = {"torch": ("2.14.1", "2.16.0"), "paddle": ("3.3.1",)}
ORIGINS = {"fuzzer": "fuzzer", "report": "public report"}
WRONG_RESULT = "wrong result"
HARMS = {
    WRONG_RESULT: "A result, an argument or a gradient is wrong, and nothing raises.",
    "wrong sharing": "The values are right, but other tensors share memory than in eager mode.",
    "wrong autograd state": "A tensor needs a gradient, or may be written, on one side only.",
    "crash": "The process dies or hangs.",
    "illegal accepted": "Eager mode raises, and the compiled function returns.",
    "loud rejection": "Eager mode returns, and the compiler raises an error that is no deliberate refusal.",
}
READING = """\
A cause is live on a release if one of its cases diverges there, on any target.

A cause is debatable if a maintainer could fairly answer that it works as intended; its entry says why. Its
origin is the fuzzer if a campaign found it, whether or not someone had reported it, and a public report if
its case was written from one. Cases of one cause count once, with their worst harm.

The triage is model-labelled: which findings are bugs, which are one bug, and which report is theirs. "None
found" means none in a search of a stored copy of the framework's tracker, which may lag behind it. Paddle's
loud rejections and accepted programs were not searched one by one. Nothing has been filed from here.

Most of Paddle's `dynamic-` causes share a habit: the mark of an unknown size, -1, is used as a size. They are
counted apart because each is in another op's code, and needs its own fix.

A place in the source that starts with "Probably" was only read, and not tried.

`conform-diff repro CASE --report` prints a report that is ready to file, and `scripts/bug_page.py` this page.
"""
NOTES = """\
```sh
conform-diff accept out/findings/ID --corpus corpus/torch --issue URL   # then write the file's notes
scripts/bug_page.py >docs/bugs.md                                       # then copy the headline to README.md
```

A case's [records](case-files.md#records) give its harm, versions and link. A new record holds for every
release, so [check it on the others](versions.md#records-by-release). The `notes` give the rest:

| note | meaning |
| --- | --- |
| `about` | what goes wrong |
| `origin` | `fuzzer` or `report` |
| `same_as` | the name of the case under whose cause this one is listed |
| `place` | where the framework's source goes wrong; `conform-diff repro CASE --report` quotes it |
| `debatable` | why it may be no bug |
| `not_a_bug` | why it is none; its records are `wontfix`, so that campaigns still know it |
| `verdict`, `source` | for a case with no record: that it is undefined, and the report that it is from |

A case that a release has fixed stays in the corpus, and is new if it diverges again.
"""


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def in_force(record: dict[str, Any], version: str) -> dict[str, Any]:
    """What a record says of one release."""
    starts = [start for start in record.get("since", {}) if release(start) <= release(version)]
    return {**record, **record["since"][max(starts, key=release)]} if starts else record


def harm_of(record: dict[str, Any]) -> str:
    kinds = set(record["kinds"])
    differences = record.get("differences", [])
    if differences == ["legality: eager: stale"] or any(name.endswith(".grad") for name in differences):
        return WRONG_RESULT
    if kinds == {"gradient"}:
        return "wrong autograd state"
    if kinds == {"legality"}:
        return "illegal accepted" if record["differences"] == ["legality: eager"] else "loud rejection"
    if kinds & {"crash", "timeout"}:
        return "crash"
    return "wrong sharing" if kinds - {"gradient"} == {"alias"} else WRONG_RESULT


@dataclass
class Case:
    path: Path
    target: str
    known: dict[str, Any]
    notes: dict[str, str]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def framework(self) -> str:
        return self.target.split("-")[0]

    @property
    def link(self) -> str:
        return f"[{self.name}](../corpus/{self.framework}/{self.path.name})"

    def open_on(self, version: str) -> list[str]:
        """The targets that have the bug in this release, the case's own first."""
        targets = sorted(self.known, key=lambda target: target != self.target)
        return [target for target in targets if in_force(self.known[target], version)["status"] == "open"]

    def record(self, version: str) -> dict[str, Any]:
        target = next(iter(self.open_on(version)), self.target)
        return in_force(self.known.get(target, {}), version)

    def is_open(self, version: str) -> bool:
        return bool(self.open_on(version))


@dataclass
class Cause:
    cases: list[Case]  # The first gives its name, and the others are `same_as` that one.

    @property
    def head(self) -> Case:
        return self.cases[0]

    @property
    def versions(self) -> list[str]:
        return [v for v in VERSIONS[self.head.framework] if any(case.is_open(v) for case in self.cases)]

    @property
    def is_live(self) -> bool:
        return VERSIONS[self.head.framework][-1] in self.versions

    @property
    def worst(self) -> Case:
        """The case that does most harm on the last release that has the bug."""
        version = self.versions[-1]
        cases = [case for case in self.cases if case.is_open(version)]
        return min(cases, key=lambda case: list(HARMS).index(harm_of(case.record(version))))

    @property
    def harm(self) -> str:
        return harm_of(self.worst.record(self.versions[-1]))

    @property
    def origin(self) -> str:
        return ORIGINS[self.head.notes["origin"]]

    @property
    def doubt(self) -> str:
        return self.head.notes.get("debatable", "")

    @property
    def issues(self) -> list[str]:
        return sorted({case.record(self.versions[-1]).get("issue", "") for case in self.cases} - {""})

    @property
    def reports(self) -> str:
        return ", ".join(f"[#{url.rsplit('/', 1)[1]}]({url})" for url in self.issues) or "none found"

    @property
    def blame(self) -> str:
        case = self.worst
        cause = case.record(self.versions[-1]).get("cause")
        if not cause:
            return "not diagnosed"
        stage = cause["stage"] or (
            "to_static" if case.framework == "paddle" else case.open_on(self.versions[-1])[0]
        )
        passes = " or ".join(f"`{name}`" for name in cause["passes"])
        return f"`{stage}`, pass {passes}" if passes else f"`{stage}`"


def read_cases(corpus: Path) -> list[Case]:
    files = {path: json.loads(path.read_text()) for path in sorted(corpus.rglob("*.json"))}
    return [
        Case(p, file["target"], file.get("known", {}), file.get("notes", {})) for p, file in files.items()
    ]


def check(case: Case) -> None:
    """Exits if the case is open and the page could not say what it should of it."""
    for version in filter(case.is_open, VERSIONS[case.framework]):
        if not case.record(version).get("differences"):
            sys.exit(f"{case.path}: its record has no differences: run conform-diff accept on it")
        if not case.notes.get("about"):
            sys.exit(f"{case.path}: notes: about: expected a sentence on what goes wrong")
        if "not_a_bug" in case.notes:
            sys.exit(f"{case.path}: notes: not_a_bug: expected a record that is wontfix, found an open one")


def causes_of(cases: list[Case]) -> list[Cause]:
    """Those that are open on a measured release, the most harmful first."""
    heads = {(case.framework, case.name): Cause([case]) for case in cases if "same_as" not in case.notes}
    for case in cases:
        check(case)
        if name := case.notes.get("same_as"):
            if (case.framework, name) not in heads:
                sys.exit(f"{case.path}: notes: same_as: '{name}' is no case, or has a same_as itself")
            heads[case.framework, name].cases.append(case)
    causes = [cause for cause in heads.values() if cause.versions]
    for cause in causes:
        if cause.head.notes.get("origin") not in ORIGINS:
            sys.exit(f"{cause.head.path}: notes: origin: expected one of {', '.join(ORIGINS)}")
    return sorted(
        causes,
        key=lambda c: (list(HARMS).index(c.harm), list(FRAMEWORKS).index(c.head.framework), c.head.name),
    )


def newest(framework: str) -> str:
    return f"{FRAMEWORKS[framework]} {VERSIONS[framework][-1]}"


def headline(causes: list[Cause]) -> str:
    """The README says this too."""
    live = [cause for cause in causes if cause.is_live]
    wrong = [cause for cause in live if cause.harm == WRONG_RESULT]
    found = [cause for cause in wrong if cause.origin == "fuzzer"]
    return (
        f"{len(wrong)} causes of wrong results are live on {' or '.join(map(newest, FRAMEWORKS))}. "
        f"The fuzzer found {len(found)} of them, and no upstream report was found for "
        f"{sum(not cause.issues for cause in found)} of those. Another {len(live) - len(wrong)} causes do "
        f"less harm. Of all {len(live)}, {sum(bool(cause.doubt) for cause in live)} are debatable."
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def counts(live: list[Cause]) -> str:
    def row(label: str, causes: list[Cause]) -> list[object]:
        return [
            label,
            len(causes),
            *(sum(cause.head.framework == framework for cause in causes) for framework in FRAMEWORKS),
            sum(cause.origin == "fuzzer" for cause in causes),
            sum(not cause.issues for cause in causes),
            sum(bool(cause.doubt) for cause in causes),
        ]

    header = ["harm", "causes", *map(newest, FRAMEWORKS), "from the fuzzer", "no report found", "debatable"]
    rows = [row(harm, [cause for cause in live if cause.harm == harm]) for harm in HARMS]
    return table(header, [*rows, row("all", live)])


def listing(causes: list[Cause]) -> str:
    def row(cause: Cause) -> list[str]:
        head = cause.head
        return [
            f"[{head.name}](#{head.name})" if cause.is_live else ", ".join(c.link for c in cause.cases),
            cause.harm,
            f"{FRAMEWORKS[head.framework]} {', '.join(cause.versions)}",
            cause.origin,
            cause.reports,
            "yes" if cause.doubt else "no",
        ]

    return table(["cause", "harm", "live on", "origin", "upstream", "debatable"], map(row, causes))


def overview(cases: list[Case]) -> str:
    """The part of the page that needs no framework."""
    causes = causes_of(cases)
    live = [cause for cause in causes if cause.is_live]
    gone = [cause for cause in causes if not cause.is_live]
    excused = [(case.link, case.notes["not_a_bug"]) for case in cases if "not_a_bug" in case.notes]
    parts = [
        "# Bugs",
        textwrap.fill(headline(causes), 110),
        counts(live),
        table(["harm", "meaning"], HARMS.items()),
        READING,
        "## Live causes",
        listing(live),
        "## Gone from the newest release",
        f"The cases of these {len(gone)} now agree, or are refused on purpose. They are not counted above.",
        listing(gone),
        "## Not bugs",
        "These diverge, and are not counted.",
        table(["case", "why it is no bug"], excused),
        "## Adding a case",
        NOTES,
        "## What each live cause gives",
    ]
    return "\n".join(part.rstrip("\n") + "\n" for part in parts)


def replay(cases: list[Case], framework: str, options: argparse.Namespace) -> dict[Path, str]:
    """Each case's program and results, as `run` shows them."""

    def output(*words: str | Path) -> str:
        python = f"--python={getattr(options, framework + '_python')}"
        return subprocess.run([options.binary, *words, python], stdout=subprocess.PIPE, text=True).stdout

    installed = re.search(r"works: \S+ ([^\s+]+)", output("targets", cases[0].target))
    if not installed or installed[1] != VERSIONS[framework][-1]:
        found = installed[1] if installed else "none"
        sys.exit(f"bug_page.py: the page is about {newest(framework)}, and --{framework}-python has {found}")
    paths: dict[str, list[Path]] = {}
    for case in cases:
        paths.setdefault(case.open_on(VERSIONS[framework][-1])[0], []).append(case.path)
    text = "".join(output("run", "--verbose", f"--target={target}", *own) for target, own in paths.items())
    shown = dict(re.findall(r"(?m)^(\S.*): diverge: .* \(known\)\n((?:  .*\n|\n)*)", text))
    if stale := [str(case.path) for case in cases if str(case.path) not in shown]:
        sys.exit(f"bug_page.py: not diverging as recorded: {', '.join(stale)}")
    return {Path(path): textwrap.dedent(block).rstrip() for path, block in shown.items()}


def entry(cause: Cause, shown: str) -> str:
    def paragraph(text: str) -> str:
        return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)

    case, version = cause.worst, cause.versions[-1]
    parts = [f"### {cause.head.name}", paragraph(case.notes["about"])]
    if cause.doubt:
        parts.append(paragraph(f"Debatable: {cause.doubt}"))
    if place := cause.head.notes.get("place"):
        parts.append(paragraph(f"In the source: {place}"))
    parts.append(f"```\n{shown}\n```")
    targets = ", ".join(f"`{target}`" for target in case.open_on(version))
    parts.append(f"Case: {case.link}, on {targets}. To blame: {cause.blame}.")
    others = [
        f"- {other.link}{'' if other.is_open(version) else f' (not on {version})'}: {other.notes['about']}"
        for other in cause.cases
        if other is not case
    ]
    if others:
        parts += ["The same cause:", "\n".join(others)]
    return "".join(f"\n{part}\n" for part in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    for framework in FRAMEWORKS:
        parser.add_argument(f"--{framework}-python", default=ROOT / ".envs" / framework / "bin/python")
    options = parser.parse_args()
    cases = read_cases(options.corpus)
    live = [cause for cause in causes_of(cases) if cause.is_live]
    shown: dict[Path, str] = {}
    for framework in FRAMEWORKS:
        if own := [cause.worst for cause in live if cause.head.framework == framework]:
            shown |= replay(own, framework, options)
    print(overview(cases) + "".join(entry(cause, shown[cause.worst.path]) for cause in live), end="")


if __name__ == "__main__":
    main()
