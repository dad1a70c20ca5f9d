#!/usr/bin/env python3
"""Checks that Paddle campaigns rediscovered the three reported bugs, and that their repros work.

A finding matches a bug if the planted fault that simulates the bug gives the same kinds of difference on
`builtin`, and the finding has at most 4 statements and 8 elements per tensor. Every repro.py must exit with
1, and with 0 when the compile step is removed. This script exits with 1 if a campaign fails these checks.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MOST_STATEMENTS = 4
MOST_ELEMENTS = 8


def json_line(binary: Path, *args: str | Path) -> Any:
    return json.loads(subprocess.run([binary, *args, "--json"], capture_output=True, check=False).stdout)


def bug_of(binary: Path, case: Path, kinds: list[str]) -> str | None:
    def planted(fault: str) -> Any:
        return json_line(binary, "run", case, "--target=builtin", "--dialect=paddle", f"--fault={fault}")

    if kinds == ["legality"]:
        return "illegal write accepted" if planted("accept-illegal").get("side") == "eager" else None
    if not {"value", "shape", "mutation"} & set(kinds):
        return None

    def explains(fault: str) -> bool:
        return set(planted(fault)["kinds"]) - {"alias"} == set(kinds) - {"alias"}

    if explains("drop-inplace"):
        return "dropped update"
    # stale-view also loses a write through a view. That is another bug, which shows as a wrong input.
    return "stale view" if "mutation" not in kinds and explains("stale-view") else None


def size_of(binary: Path, path: Path, scratch: Path) -> tuple[int, int]:
    """Returns the number of statements, and the number of elements in the largest input or named tensor."""
    case = json.loads(path.read_text())
    lines = case.get("setup", []) + [line for line in case["program"] if not line.startswith("return")]
    shapes = [value["shape"] for value in case["inputs"].values()]
    for end, line in enumerate(lines, 1):
        if results := re.match(r"(\w+(?:, \w+)*),? = ", line):
            prefix = {
                "format": 1,
                "inputs": case["inputs"],
                "program": [*lines[:end], f"return {results[1]}"],
            }
            (scratch / "prefix.json").write_text(json.dumps(prefix))
            reference = json_line(binary, "eval", scratch / "prefix.json", "--dialect=paddle")["reference"]
            shapes += [value["shape"] for value in reference.get("outputs", [])]
    return len(lines), max(map(math.prod, shapes), default=0)


def repro_statuses(python: Path, repro: Path, scratch: Path) -> tuple[int, ...]:
    uncompiled = scratch / "uncompiled.py"
    uncompiled.write_text(re.sub(r"(?m)^compiled = .*$", "compiled = f", repro.read_text()))
    scripts = (repro, uncompiled)
    return tuple(
        subprocess.run([python, path], capture_output=True, check=False).returncode for path in scripts
    )


def check(campaign: Path, binary: Path, python: Path, scratch: Path) -> bool:
    summary = json.loads((campaign / "summary.json").read_text())
    print(f"{campaign}: seed {summary['seed']}, {summary['programs']} programs in {summary['seconds']:.0f} s")
    missing = {"dropped update", "stale view", "illegal write accepted"}
    repros_work = True
    for finding in summary["findings"]:
        folder = campaign / "findings" / finding["id"]
        bug = bug_of(binary, folder / "case.json", finding["kinds"])
        statements, elements = size_of(binary, folder / "case.json", scratch)
        if bug and statements <= MOST_STATEMENTS and elements <= MOST_ELEMENTS:
            missing.discard(bug)
        statuses = repro_statuses(python, folder / "repro.py", scratch)
        repros_work = repros_work and statuses == (1, 0)
        print(
            f"  {finding['id']:36} {bug or 'other':23} at {finding['first_seen_seconds']:5.1f} s,"
            f" {statements} statements, {elements} elements, repro exits {statuses[0]} and {statuses[1]}"
        )
    for bug in sorted(missing):
        print(f"  FAILED: no small finding for: {bug}")
    if not repros_work:
        print("  FAILED: a repro does not exit 1, and 0 without the compile step")
    return repros_work and not missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaigns", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    parser.add_argument("--python", type=Path, default=ROOT / ".envs/paddle/bin/python")
    options = parser.parse_args()
    for path in (options.binary, *(campaign / "summary.json" for campaign in options.campaigns)):
        if not path.is_file():
            parser.error(f"{path} does not exist")
    with tempfile.TemporaryDirectory() as scratch:
        passed = [
            check(folder, options.binary, options.python, Path(scratch)) for folder in options.campaigns
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
