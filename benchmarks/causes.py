#!/usr/bin/env python3
"""Measures how many distinct causes a campaign finds over CPU time, starting from an empty corpus.

Each campaign, with its workers and C++ compilers, is pinned to its own core, so its seconds are CPU seconds.
The baseline uses packs and fast paths, but does not select among the generator's programs.
"""

from __future__ import annotations

import argparse
import json
import os
import queue
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SELECTION = ("observable", "novelty", "steering")
SEARCH = ("packing", "shortcuts", *SELECTION)
ATTRIBUTION = ("cheap-reduction", "models", "blame", "generalizing")
# These features only make compiling cheaper, which doesn't matter on builtin: its budget is a number of
# programs.
THROUGHPUT = ("packing", "shortcuts", "cheap-reduction")
# Paddle's three faults are left out: they would mask the others.
PLANTED = (
    "strided-write gapped-write lost-offset split-identity expanded-result reused-graph noop-alias late-copy "
    "cse-across-write dead-view-write clobbered-result copy-back-alias overlapping-read sunk-read "
    "dtype-view-read early-reuse"
)


@dataclass
class Run:
    label: str
    without: tuple[str, ...]
    seed: int
    folder: Path

    def summary(self) -> Any:
        return json.loads((self.folder / "summary.json").read_text())


def run_all(runs: list[Run], options: argparse.Namespace) -> None:
    cores: queue.Queue[int] = queue.Queue()
    for core in sorted(os.sched_getaffinity(0)):
        cores.put(core)
    if options.target == "builtin":
        budget = [f"--programs={options.programs}", *(f"--fault={fault}" for fault in PLANTED.split())]
    else:
        python = ROOT / ".envs" / options.target.split("-")[0] / "bin/python"
        budget = [f"--time={options.time}", f"--python={python}"]

    def campaign(run: Run) -> None:
        run.folder.mkdir(parents=True)
        command = [options.binary, "fuzz", f"--target={options.target}", f"--seed={run.seed}", *budget]
        command += ["--out", run.folder, *(f"--without={switch}" for switch in run.without), *options.flags]
        core = cores.get()
        try:
            with (run.folder / "log.txt").open("w") as log:
                done = subprocess.run(
                    ["taskset", "-c", str(core), *command], stdout=log, stderr=log, check=False
                )
        finally:
            cores.put(core)
        if done.returncode > 1:
            raise RuntimeError(f"a campaign failed: see {run.folder / 'log.txt'}")

    with ThreadPoolExecutor(cores.qsize()) as pool:
        list(pool.map(campaign, runs))


def planted_faults_shown(run: Run, binary: Path) -> int:
    """Counts the planted faults that were found: those that, planted alone, make a finding diverge."""
    replay: list[str | Path] = [binary, "run", run.folder / "findings"]
    return sum(
        subprocess.run([*replay, f"--fault={fault}"], capture_output=True, check=False).returncode == 1
        for fault in PLANTED.split()
    )


def median_compiles(summaries: list[Any], *keys: str) -> str:
    compiles = [
        sum(reduction[key] for key in keys) for summary in summaries for reduction in summary["reductions"]
    ]
    return f"{statistics.median(compiles):g}" if compiles else "-"


def figures(runs: list[Run], options: argparse.Namespace) -> dict[str, str]:
    summaries = [run.summary() for run in runs]
    programs, seconds, reducing = (
        sum(summary[key] for summary in summaries) for key in ("programs", "seconds", "reduction_seconds")
    )
    row = {"findings": ", ".join(str(len(summary["findings"])) for summary in summaries)}
    row["new findings"] = ", ".join(
        str(sum(finding["status"] == "new" for finding in summary["findings"])) for summary in summaries
    )
    if options.target == "builtin":
        row["planted faults found"] = ", ".join(
            str(planted_faults_shown(run, options.binary)) for run in runs
        )
    else:
        row["programs per second"] = f"{programs / seconds:.2f}"
        row["programs per second, excluding reduction"] = f"{programs / (seconds - reducing):.2f}"
        row["time spent reducing"] = f"{reducing / seconds:.1%}"
    row["unreduced"] = ", ".join(str(summary["unreduced"]) for summary in summaries)
    row["median compiles per reduction"] = median_compiles(summaries, "compiles")
    row["including diagnosis"] = median_compiles(summaries, "compiles", "diagnosis")
    return row


def curve(runs: list[Run]) -> dict[str, str]:
    summaries = [run.summary() for run in runs]
    length = round(summaries[0]["seconds"] / 60)

    def found(summary: Any, minutes: int) -> int:
        return sum(finding["found_seconds"] <= 60 * minutes for finding in summary["findings"])

    return {
        f"findings by {minutes} min": ", ".join(str(found(summary, minutes)) for summary in summaries)
        for minutes in (1, 2, 5, 10, 20, 30, 60, 120, 240)
        if minutes <= length
    }


def print_table(rows: dict[str, dict[str, str]]) -> None:
    columns = list(next(iter(rows.values())))
    print("|", " | ".join(["campaign", *columns]), "|")
    print("|", " | ".join(["---"] * (len(columns) + 1)), "|")
    for label, row in rows.items():
        print("|", " | ".join([label, *(row.get(column, "-") for column in columns)]), "|")
    print()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--ablate", action="store_true", help="also switch each feature off in turn")
    parser.add_argument("--time", default="30m", help="length of each campaign on a framework (default: 30m)")
    parser.add_argument(
        "--programs", type=int, default=200, help="programs per campaign on builtin (default: 200)"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], metavar="SEED")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the campaigns")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    parser.add_argument("--flag", dest="flags", action="append", default=[], help="an extra flag for `fuzz`")
    parser.add_argument(
        "--without",
        metavar="FEATURE",
        help="compare with a campaign without this feature, in place of the baseline",
    )
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")

    settings: dict[str, tuple[str, ...]] = {"all features": ()}
    settings |= (
        {f"without {options.without}": (options.without,)} if options.without else {"baseline": SELECTION}
    )
    for switch in SEARCH + ATTRIBUTION if options.ablate else ():
        if options.target != "builtin" or switch not in THROUGHPUT:
            settings[f"without {switch}"] = (switch,)
    runs = [
        Run(label, without, seed, options.out / f"{label.replace(' ', '-')}-{seed}")
        for seed in options.seeds
        for label, without in settings.items()
    ]
    run_all(runs, options)
    groups = {label: [run for run in runs if run.label == label] for label in settings}
    print_table({label: figures(group, options) for label, group in groups.items()})
    if options.target != "builtin" and not options.ablate:
        print_table({label: curve(group) for label, group in groups.items()})
    return 0


if __name__ == "__main__":
    sys.exit(main())
