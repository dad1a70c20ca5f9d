"""Measures how many programs a campaign compares, against a campaign of another release.

Each campaign is pinned to its own core, and uses the corpus of its own checkout.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any

from processes import ROOT, target_flags


def start(
    checkout: Path, core: int, seed: int, out: Path, options: argparse.Namespace
) -> subprocess.Popen[bytes]:
    command = [str(checkout / "build/conform-diff"), "fuzz", *target_flags(options.target)]
    command += [f"--seed={seed}", f"--time={options.time}", f"--out={out}"]
    command += [f"--corpus={checkout / 'corpus' / options.target.split('-')[0]}"]
    with out.with_suffix(".log").open("w") as log:
        return subprocess.Popen(["taskset", "-c", str(core), *command], stdout=log, stderr=log)


def finish(campaign: subprocess.Popen[bytes], out: Path) -> Any:
    if campaign.wait() > 1:
        raise RuntimeError(f"a campaign failed: see {out.with_suffix('.log')}")
    summary = json.loads((out / "summary.json").read_text())
    new = sum(finding["status"] == "new" for finding in summary["findings"])
    triage = summary["reduction_seconds"] / summary["seconds"]
    print(
        f"{out.name}: {summary['programs']} programs, {triage:.0%} of the time on triage, {new} new findings",
        flush=True,
    )
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--other", type=Path, required=True, help="the other release's checkout, built")
    parser.add_argument("--time", default="15m", help="length of each campaign (default: 15m)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="SEED")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the campaigns")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("this needs two cores")
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    options.out.mkdir(parents=True)

    ratios = []
    for seed in options.seeds:
        folders = [options.out / f"{name}-{seed}" for name in ("this", "other")]
        campaigns = [
            start(checkout, core, seed, out, options)
            for checkout, core, out in zip((ROOT, options.other), cores, folders)
        ]
        ours, theirs = map(finish, campaigns, folders)
        ratios.append(ours["programs"] / theirs["programs"])
    print(f"This checkout compares {statistics.median(ratios):.2f} times as many programs (median).")


if __name__ == "__main__":
    main()
