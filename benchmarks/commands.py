"""Times each command on a small and a large input, on one core.

The inputs are generated from the seed, so a new seed gives inputs that nothing was tuned to. The cases for
`explain` and `reduce` are unreduced findings of short and of long programs.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from processes import ROOT, target_flags


class Size(NamedTuple):
    statements: int
    cases: int
    programs: int  # For a campaign.
    campaigns: int  # For a merge.


SIZES = {"small": Size(8, 4, 24, 2), "large": Size(100, 40, 12, 64)}


class Timer:
    def __init__(self, options: argparse.Namespace, target: str, size: str) -> None:
        self.binary = options.binary
        self.folder = options.out / target / size
        self.folder.mkdir(parents=True)
        self.seconds: dict[str, float] = {}

    def run(self, name: str, *words: str | Path) -> None:
        log = self.folder / f"{name}.log"
        start = time.monotonic()
        with log.open("w") as output:
            done = subprocess.run([self.binary, *words], stdout=output, stderr=output, check=False)
        # A short campaign on a runtime that lacks many ops compares too few programs. Its time still counts.
        if done.returncode not in (0, 1) and "and half must be" not in log.read_text():
            raise RuntimeError(f"conform-diff failed: see {log}")
        self.seconds[name] = time.monotonic() - start


def first_case(campaign: Path) -> Path | None:
    findings = json.loads((campaign / "summary.json").read_text())["findings"]
    return campaign / "findings" / findings[0]["id"] / "case.json" if findings else None


def measure(target: str, size_name: str, options: argparse.Namespace) -> dict[str, float]:
    size, timer = SIZES[size_name], Timer(options, target, size_name)
    flags, folder = target_flags(target), timer.folder
    drawn = [f"--seed={options.seed}", f"--statements={size.statements}"]
    dialect = "paddle" if target.startswith("paddle") else "torch"
    cases, campaign = folder / "cases", folder / "campaign"

    generate = [f"--out={cases}", f"--count={size.cases}", f"--dialect={dialect}", "--illegal=0"]
    timer.run("generate", "generate", drawn[0], *generate)
    timer.run("run", "run", cases, *flags)
    compare = ["fuzz", *flags, f"--programs={size.programs}", "--no-reduce"]
    timer.run("fuzz", *compare, *drawn, f"--out={campaign}")
    if options.only_compare:
        return timer.seconds
    if case := first_case(campaign):
        timer.run("explain", "explain", case, *flags)
        timer.run("reduce", "reduce", case, *flags, f"--output={folder / 'reduced.json'}")
        timer.run("around", *compare, drawn[0], f"--around={case}", f"--out={folder / 'around'}")
    shards = [shutil.copytree(campaign, folder / f"shards/{i}") for i in range(size.campaigns)]
    timer.run("merge", "merge", *shards, f"--out={folder / 'merged'}")
    return timer.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", metavar="TARGET")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only-compare", action="store_true", help="time only `run` and `fuzz`")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    columns = ["run", "fuzz", "around", "explain", "reduce", "merge"]
    print("| target | input |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 2))
    for target in options.targets:
        for size in options.sizes:
            seconds = measure(target, size, options)
            cells = [f"{seconds[column]:.1f}" if column in seconds else "-" for column in columns]
            print(f"| `{target}` | {size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
