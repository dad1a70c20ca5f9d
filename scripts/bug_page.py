#!/usr/bin/env python3
"""Prints docs/bugs.md, the list of the framework bugs in the corpus.

Symptoms, releases and most links come from the cases' records, and the judgements from their notes. The
script runs no case: tests/targets/test_corpus.py checks that the records still hold.
"""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FRAMEWORKS = {"torch": "PyTorch", "paddle": "Paddle"}
# The releases on which the records were measured, oldest first.
VERSIONS = {"torch": ("2.14.1", "2.16.0"), "paddle": ("3.3.1",)}
ORIGINS = ("fuzzer", "report", "test")
# How likely real code is to hit a bug, in the order of the page.
LIKELIHOODS = ("plausible", "unusual", "contrived")


class Harm(Enum):
    WRONG_RESULT = "wrong result"
    WRONG_ALIASING = "right values, but different tensors share memory"
    WRONG_AUTOGRAD_STATE = "a tensor requires a gradient, or may be written, in only one mode"
    CRASH = "the process dies or hangs"
    INVALID_ACCEPTED = "the compiler accepts a program that eager mode rejects"
    COMPILE_ERROR = "compile error on a valid program, other than a deliberate refusal"


# A cause with several cases counts as the first of these that applies to any of them.
WORST_FIRST = (
    Harm.WRONG_RESULT,
    Harm.WRONG_ALIASING,
    Harm.WRONG_AUTOGRAD_STATE,
    Harm.CRASH,
    Harm.INVALID_ACCEPTED,
    Harm.COMPILE_ERROR,
)

PAGE = """\
# Bugs

{headline}

A wrong result means that an output, an argument or a gradient differs from eager mode, and nothing raises.
All judgements on this page are model-labelled: what is a bug, which cases share a fix, how likely real code
is to hit one, and which upstream report matches. Few bugs were tested for sharing a fix, so some duplicates
may remain. Nothing has been filed upstream. [The best findings](../findings/README.md) have reports that are
ready for a person to file.

Each row links to a case file, which holds a minimal program and notes on the bug. To see a bug happen, or to
get a standalone script or a full report with the compiler stage and source location at fault:

```sh
bug=corpus/paddle/returned-summand-overwritten.json
conform-diff run $bug --verbose --python .envs/paddle/bin/python    # both runs, side by side
conform-diff repro $bug -o repro.py                                 # needs only the framework
conform-diff repro $bug --report --python .envs/paddle/bin/python   # Markdown, ready to file
```

## Wrong results

The bugs that real code is most likely to hit come first. "Source" says whether the fuzzer found the bug or
the case was written from a public report. The target `paddle` is `to_static` with `full_graph=True`, and
`paddle-sot` is its default mode with `MIN_GRAPH_SIZE=0`. Most of the realistic Paddle programs that went
wrong needed one of these two settings.

{wrong_results}

{search}

## Other bugs

These are not in the count above. `scripts/bug_page.py --all` lists every bug with its case.

{other_counts}

A wrong result is debatable if a maintainer could fairly answer that it works as designed, or if eager mode's
own behaviour is doubtful. The other kinds were checked less closely, and Paddle's compile errors and accepted
programs were not looked up one by one. Most of Paddle's `dynamic-` bugs use -1, the marker of an unknown
size, as a size. They count separately because each is in a different op and needs its own fix.

{uncounted}

## Adding a case

```sh
conform-diff accept out/findings/ID --corpus corpus/torch --issue URL   # then write the file's notes
scripts/bug_page.py >docs/bugs.md                                       # then copy the headline to README.md
```

A new record applies to every release, so check the case on the older ones too. Its `notes` take these keys:

| note | meaning |
| --- | --- |
| `about`, `details` | one sentence on what goes wrong, which is the bug's title, and any explanation |
| `origin` | `fuzzer`, `report`, or `test` if one of our tests met it |
| `same_as` | the case that has the same fix; the two count as one bug, with the worse symptom |
| `likelihood` | for a wrong result: `plausible`, `unusual` or `contrived` |
| `place` | where the framework's source goes wrong; "Probably" means that this was read but not tested |
| `realistic_program`, `checked` | what a realistic program, a trial patch or a variant showed |
| `debatable`, `not_a_bug` | why it may not be a bug, or why it is not one (its records are then `wontfix`) |
| `invalid_program` | why eager mode rejects the program |
| `upstream`, `related` | URLs of reports of this bug besides the record's `issue`, and of similar bugs |
| `searched_twice` | `true` if the bug was in the random sample for the second search |
| `verdict`, `source` | for a case with no record: `undefined`, and the report that it comes from |
"""


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def in_force(record: dict[str, Any], version: str) -> dict[str, Any]:
    """What a record says of one release."""
    starts = [start for start in record.get("since", {}) if release(start) <= release(version)]
    return {**record, **record["since"][max(starts, key=release)]} if starts else record


def harm_of(record: dict[str, Any]) -> Harm:
    kinds = set(record["kinds"])
    differences = record.get("differences", [])
    # Eager mode raises in backward, so the program has no right gradient to compare with.
    if differences == ["legality: eager: stale"]:
        return Harm.INVALID_ACCEPTED
    if any(name.endswith(".grad") for name in differences):
        return Harm.WRONG_RESULT
    if kinds == {"gradient"}:
        return Harm.WRONG_AUTOGRAD_STATE
    if kinds == {"legality"}:
        return Harm.INVALID_ACCEPTED if differences == ["legality: eager"] else Harm.COMPILE_ERROR
    if kinds & {"crash", "timeout"}:
        return Harm.CRASH
    return Harm.WRONG_ALIASING if kinds - {"gradient"} == {"alias"} else Harm.WRONG_RESULT


@dataclass
class Case:
    path: Path
    target: str
    known: dict[str, Any]
    notes: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def framework(self) -> str:
        return self.target.split("-")[0]

    @property
    def link(self) -> str:
        return f"[{self.notes['about']}](../corpus/{self.path.parent.name}/{self.path.name})"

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
        return min(cases, key=lambda case: WORST_FIRST.index(harm_of(case.record(version))))

    @property
    def harm(self) -> Harm:
        return harm_of(self.worst.record(self.versions[-1]))

    @property
    def is_debatable(self) -> bool:
        return "debatable" in self.head.notes

    @property
    def is_listed(self) -> bool:
        """Whether the headline counts it and the page gives it a row."""
        return self.is_live and self.harm is Harm.WRONG_RESULT and not self.is_debatable

    @property
    def reports(self) -> list[str]:
        recorded = {case.record(self.versions[-1]).get("issue", "") for case in self.cases}
        noted = {url for case in self.cases for url in case.notes.get("upstream", [])}
        return sorted((recorded | noted) - {""})


def read_cases(corpus: Path) -> list[Case]:
    files = {path: json.loads(path.read_text()) for path in sorted(corpus.rglob("*.json"))}
    return [
        Case(p, file["target"], file.get("known", {}), file.get("notes", {})) for p, file in files.items()
    ]


def check(case: Case) -> None:
    """Exits if the case is open and lacks something that the page needs."""
    for version in filter(case.is_open, VERSIONS[case.framework]):
        if not case.record(version).get("differences"):
            sys.exit(f"{case.path}: its record has no differences: run conform-diff accept on it")
        if not case.notes.get("about"):
            sys.exit(f"{case.path}: notes: about: expected a sentence on what goes wrong")
        if "not_a_bug" in case.notes:
            sys.exit(f"{case.path}: notes: not_a_bug: expected a record that is wontfix, found an open one")


def causes_of(cases: list[Case]) -> list[Cause]:
    """The causes that are open on a measured release, the most harmful first."""
    heads = {(case.framework, case.name): Cause([case]) for case in cases if "same_as" not in case.notes}
    for case in cases:
        check(case)
        if name := case.notes.get("same_as"):
            if (case.framework, name) not in heads:
                sys.exit(f"{case.path}: notes: same_as: '{name}' is not a case, or has a same_as itself")
            heads[case.framework, name].cases.append(case)
    causes = [cause for cause in heads.values() if cause.versions]
    for cause in causes:
        if cause.head.notes.get("origin") not in ORIGINS:
            sys.exit(f"{cause.head.path}: notes: origin: expected one of {', '.join(ORIGINS)}")
        if cause.is_listed and cause.head.notes.get("likelihood") not in LIKELIHOODS:
            sys.exit(f"{cause.head.path}: notes: likelihood: expected one of {', '.join(LIKELIHOODS)}")
    return sorted(
        causes,
        key=lambda c: (WORST_FIRST.index(c.harm), list(FRAMEWORKS).index(c.head.framework), c.head.name),
    )


def newest(framework: str) -> str:
    return f"{FRAMEWORKS[framework]} {VERSIONS[framework][-1]}"


def found_by_fuzzer(causes: list[Cause]) -> list[Cause]:
    return [cause for cause in causes if cause.is_listed and cause.head.notes["origin"] == "fuzzer"]


@dataclass
class Search:
    """What the searches of the upstream trackers found for the fuzzer's listed bugs."""

    unmatched: int  # The bugs for which the first search found no report.
    sampled: int  # Those of them that were searched for again.
    matched_later: int  # Those of the sample for which the second search found a report.

    @classmethod
    def of(cls, causes: list[Cause]) -> Search:
        found = found_by_fuzzer(causes)
        sample = [cause for cause in found if cause.head.notes.get("searched_twice")]
        matched_later = sum(bool(cause.reports) for cause in sample)
        return cls(sum(not cause.reports for cause in found) + matched_later, len(sample), matched_later)

    @property
    def unreported(self) -> int:
        """An estimate, rounded down, that applies the sample's rate to all the unmatched bugs."""
        if not self.sampled:
            return self.unmatched
        return self.unmatched * (self.sampled - self.matched_later) // self.sampled


def headline(causes: list[Cause]) -> str:
    """The README says this too."""
    listed = [cause for cause in causes if cause.is_listed]
    plausible = sum(cause.head.notes["likelihood"] == "plausible" for cause in listed)
    return (
        f"The corpus holds {len(listed)} distinct bugs that silently give wrong results in "
        f"{', '.join(map(newest, FRAMEWORKS))} or a runtime for their exported models. "
        f"Real code could plausibly hit {plausible} of them. "
        f"The fuzzer found {len(found_by_fuzzer(causes))} of the {len(listed)}, and an estimated "
        f"{Search.of(causes).unreported} of those have no upstream report."
    )


def search_summary(causes: list[Cause]) -> str:
    search = Search.of(causes)
    return (
        "Reports were looked up in a stored copy of each tracker, which shows only excerpts and may be "
        f"out of date. The first search found none for {search.unmatched} of the fuzzer's bugs. A second "
        f"search, for a random {search.sampled} of those, found a report for {search.matched_later}. The "
        f"estimate of {search.unreported} applies that rate to all {search.unmatched}, so it is rough, and "
        'some rows that say "none found" probably have a report.'
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def upstream(cause: Cause) -> str:
    def links(urls: list[str]) -> str:
        return ", ".join(f"[#{url.rsplit('/', 1)[1]}]({url})" for url in urls)

    if cause.reports:
        return links(cause.reports)
    related = cause.head.notes.get("related")
    return f"none found; similar: {links(related)}" if related else "none found"


def wrong_results(causes: list[Cause]) -> str:
    def rank(cause: Cause) -> tuple[int, bool, int]:
        """Within a likelihood, bugs seen in a realistic program lead, and then those on more targets."""
        notes = cause.head.notes
        targets = cause.worst.open_on(cause.versions[-1])
        return LIKELIHOODS.index(notes["likelihood"]), "realistic_program" not in notes, -len(targets)

    def row(cause: Cause) -> list[str]:
        targets = ", ".join(f"`{target}`" for target in cause.worst.open_on(cause.versions[-1]))
        notes = cause.head.notes
        return [notes["likelihood"], cause.worst.link, targets, notes["origin"], upstream(cause)]

    listed = sorted((cause for cause in causes if cause.is_listed), key=rank)
    return table(["in real code", "bug", "targets", "source", "upstream"], map(row, listed))


def other_counts(causes: list[Cause]) -> str:
    def row(harm: Harm) -> list[object]:
        others = [cause for cause in causes if cause.is_live and cause.harm is harm and not cause.is_listed]
        return [
            "debatable wrong result" if harm is Harm.WRONG_RESULT else harm.value,
            *(sum(cause.head.framework == framework for cause in others) for framework in FRAMEWORKS),
            sum(cause.is_debatable for cause in others),
        ]

    return table(["kind", *map(newest, FRAMEWORKS), "of which debatable"], map(row, WORST_FIRST))


def uncounted(cases: list[Case], causes: list[Cause]) -> str:
    return (
        f"Another {sum(not cause.is_live for cause in causes)} bugs occur only in an older release; the "
        "newest one fixes them or refuses the program. Their cases stay in the corpus, so that a regression "
        f"is reported as new. Finally, {sum('not_a_bug' in case.notes for case in cases)} cases diverge but "
        "are not bugs, and their notes say why."
    )


def page(cases: list[Case]) -> str:
    def paragraph(text: str) -> str:
        return textwrap.fill(text, 110)

    causes = causes_of(cases)
    return PAGE.format(
        headline=paragraph(headline(causes)),
        wrong_results=wrong_results(causes).rstrip(),
        search=paragraph(search_summary(causes)),
        other_counts=other_counts(causes).rstrip(),
        uncounted=paragraph(uncounted(cases, causes)),
    )


def full_list(cases: list[Case]) -> str:
    def row(cause: Cause) -> list[str]:
        return [
            cause.worst.link,
            f"{cause.harm.value} (debatable)" if cause.is_debatable else cause.harm.value,
            f"{FRAMEWORKS[cause.head.framework]} {', '.join(cause.versions)}",
            cause.head.notes["origin"],
            upstream(cause),
        ]

    return table(["bug", "kind", "releases", "source", "upstream"], map(row, causes_of(cases)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus")
    parser.add_argument("--all", action="store_true", help="print a table of every bug instead of the page")
    options = parser.parse_args()
    cases = read_cases(options.corpus)
    print(full_list(cases) if options.all else page(cases), end="")


if __name__ == "__main__":
    main()
