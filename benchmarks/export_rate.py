"""Measures how many programs a second a campaign compares, against one export for each program.

The two campaigns run side by side, on one core each. They reduce nothing, and the time to start is not
counted.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import ROOT, target_flags

VARIANTS = {"packed": [], "one-by-one": ["--without=packing", "--without=shortcuts"]}


def rate_of(name: str, core: int, options: argparse.Namespace) -> float:
    out = options.out / name
    command = ["taskset", "-c", str(core), str(ROOT / "build/conform-diff"), "fuzz"]
    command += [*target_flags(options.target), *VARIANTS[name], "--no-reduce", f"--out={out}"]
    command += [f"--seed={options.seed}", f"--time={options.time}"]
    with out.with_suffix(".log").open("w") as log:
        if subprocess.run(command, stdout=log, stderr=log, check=False).returncode > 1:
            raise RuntimeError(f"a campaign failed: see {log.name}")
    summary = json.loads((out / "summary.json").read_text())
    verdicts, steps = summary["verdicts"], summary["steps"]
    compared = verdicts.get("agree", 0) + verdicts.get("diverge", 0)
    seconds = float(steps["generate"]["seconds"] + steps["compare"]["seconds"])
    print(
        f"{name}: {compared} of {summary['programs']} programs compared in {seconds:.0f} s, "
        f"{compared / seconds:.2f} a second; {verdicts.get('refused', 0) / summary['programs']:.0%} refused",
        flush=True,
    )
    return float(compared / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--time", default="10m", help="length of each campaign (default: 10m)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the campaigns")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < len(VARIANTS):
        parser.error("this needs two cores")
    options.out.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        packed, one_by_one = pool.map(functools.partial(rate_of, options=options), VARIANTS, cores)
    print(f"Packs and fast paths compare {packed / one_by_one:.1f} times as many programs.")


if __name__ == "__main__":
    main()
