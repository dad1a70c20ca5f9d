"""Measures how long `fuzz --around` takes to find the planted bug of a fusion pass, on one core.

A run stops at its first finding. It meets its goal if that finding comes in time and is blamed on the pass,
and if a third of the programs near a case are reached. A pass without a bug has to give status 0.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from processes import ROOT

PASSES = ROOT / "benchmarks/passes"
SWITCH = {"name": "planted-fusion", "set": {"torch._inductor.config:post_grad_custom_post_pass": None}}


class Row(NamedTuple):
    fusion: str
    bug: str
    seconds: int = 300
    script: str = ""  # If it is empty, the seed is the fusion's case.


ROWS = {
    "strides": Row("swiglu", "strides", 120),
    "reuse": Row("swiglu", "reuse", 120),
    "healthy": Row("swiglu", ""),
    "script": Row("swiglu", "strides", script="train.py"),
    "attention": Row("attention", "mask"),
    "norm": Row("norm", "epsilon"),
    "epilogue": Row("epilogue", "bias"),
    "cache": Row("cache", "positions"),
}


def measure(row: Row, seed: int, out: Path, options: argparse.Namespace) -> tuple[bool, str]:
    """Returns whether the run meets its goal, and the other cells of its line in the table."""
    target = out.with_suffix(".json")
    keys = {"format": 1, "extends": "torch-inductor", "modules": ["planted_fusions"], "path": [str(PASSES)]}
    environment = {"PLANTED_PASS": row.fusion, "PLANTED_BUG": row.bug}
    target.write_text(json.dumps(keys | {"environment": environment, "switches": [SWITCH]}))
    command = ["taskset", "-c", str(options.core), str(options.binary), "fuzz", f"--target={target}"]
    command += ["--baseline=torch-inductor", f"--python={ROOT / '.envs/torch/bin/python'}", f"--out={out}"]
    command += [f"--around={PASSES / (row.script or row.fusion + '.json')}", f"--seed={seed}"]
    start = time.monotonic()
    with (
        out.with_suffix(".log").open("w") as log,
        subprocess.Popen([*command, f"--time={row.seconds}"], stdout=log, stderr=log) as campaign,
    ):
        while campaign.poll() is None and not any(out.glob("findings/*")):
            time.sleep(0.2)
        seconds = time.monotonic() - start
        campaign.terminate()
    if not (out / "summary.json").exists():
        return False, f"{seconds:.0f} | | it did not start: see {out.with_suffix('.log')}"
    summary = json.loads((out / "summary.json").read_text())
    reached, programs = summary.get("reached", 0), summary["programs"]
    wrong = [found for found in summary["findings"] if found["harm"] == "wrong result" and found["cause"]]
    passes = [name for found in wrong for name in found["cause"]["passes"]]
    is_met = SWITCH["name"] in passes and seconds <= row.seconds if row.bug else campaign.returncode == 0
    result = f"status {campaign.returncode}" + "".join(f", {f['signature']}" for f in summary["findings"][:1])
    is_met = is_met and (3 * reached >= programs or bool(row.script))
    return is_met, f"{seconds:.0f} | {reached} of {programs} | {result}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=", ".join(ROWS)
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5], metavar="SEED")
    parser.add_argument("--healthy", action="store_true", help="leave the bugs out, to look for false alarms")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the campaigns")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    parser.add_argument("--core", type=int, default=min(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    options.out.mkdir(parents=True)

    print("| run | seed | goal | seconds | reached | result |\n| --- | --- | --- | --- | --- | --- |")
    status = 0
    for name in options.rows:
        row = ROWS[name]._replace(bug="") if options.healthy else ROWS[name]
        for seed in options.seeds:
            is_met, cells = measure(row, seed, options.out / f"{name}-{seed}", options)
            print(f"| {name} | {seed} | {'met' if is_met else 'missed'} | {cells} |", flush=True)
            status |= not is_met
    return status


if __name__ == "__main__":
    sys.exit(main())
