#!/usr/bin/env python3
"""Measures which lines of a framework's Python a campaign runs, in the code that handles writes and aliases.

Only the bodies of functions count, since importing runs the rest. OUT/missed.txt has the source of each line
that never ran.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from processes import ROOT, target_flags

COVERAGE = "coverage==7.18.0"
AOT = "torch/_functorch/_aot_autograd/"
AREAS = {
    "torch": {
        "functionalization": [
            "torch/_subclasses/functional_tensor.py",
            AOT + "functional_utils.py",
            AOT + "collect_metadata_analysis.py",
        ],
        "aliasing": [AOT + "input_output_analysis.py", AOT + "runtime_wrappers.py"],
        "re-inplacing": ["torch/_inductor/fx_passes/reinplace.py"],
    },
    "paddle": {
        "dy2static": ["paddle/jit/dy2static/*.py"],
        "in-place calls and indexing": ["paddle/utils/inplace_utils.py", "paddle/base/variable_index.py"],
    },
}


def measure(options: argparse.Namespace, framework: str) -> Any:
    """Runs a campaign under coverage.py, and returns its report for each file."""
    out, python = options.out.absolute(), ROOT / ".envs" / framework / "bin/python"
    (out / "data").mkdir(parents=True)
    install = [sys.executable, "-m", "pip", f"--python={python}", "install", "--quiet", COVERAGE]
    subprocess.run([*install, f"--target={out / 'library'}"], check=True)
    files = ",".join(f"*/{file}" for files in AREAS[framework].values() for file in files)
    settings = out / "coveragerc"
    settings.write_text(f"[run]\nparallel = true\ndata_file = {out}/data/lines\ninclude = {files}\n")

    hooked = {"PYTHONPATH": f"{ROOT}/benchmarks/reach_hook:{out}/library", "REACH_SETTINGS": str(settings)}
    fuzz = [options.binary, "fuzz", *target_flags(options.target), "--seed=1", f"--time={options.time}"]
    with (out / "log.txt").open("w") as log:
        command = [*fuzz, f"--out={out / 'campaign'}", *options.flags]
        done = subprocess.run(command, env=os.environ | hooked, stdout=log, stderr=log, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"the campaign failed: see {out / 'log.txt'}")
    for words in (["combine"], ["json", "-o", str(out / "report.json")]):
        env = os.environ | {"PYTHONPATH": str(out / "library")}
        subprocess.run([python, "-m", "coverage", *words, "-q", f"--rcfile={settings}"], env=env, check=True)
    return json.loads((out / "report.json").read_text())["files"]


def functions_of(report: Any) -> dict[str, Any]:
    return {name: function for name, function in report["functions"].items() if name}


def missed_lines(path: str, report: Any) -> str:
    source, text = Path(path).read_text().splitlines(), ""
    for name, function in functions_of(report).items():
        if not function["executed_lines"]:
            text += f"{path}: {name}: never called\n"
        elif function["missing_lines"]:
            text += f"{path}: {name}:\n"
            text += "".join(f"{line:6} {source[line - 1]}\n" for line in function["missing_lines"])
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--time", default="5m", help="length of the campaign (default: 5m)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    parser.add_argument("--flag", dest="flags", action="append", default=[], help="an extra flag for `fuzz`")
    options = parser.parse_args()
    framework = options.target.split("-")[0]
    if framework not in AREAS or options.out.exists():
        parser.error("name a target of Paddle or PyTorch, and a new folder")
    reports = measure(options, framework)
    (options.out / "missed.txt").write_text("".join(missed_lines(*entry) for entry in reports.items()))

    print(
        "| code | lines run | lines in called functions | lines in all functions |\n| --- | --- | --- | --- |"
    )
    for area, patterns in AREAS[framework].items():
        counts = [
            (len(function["executed_lines"]), len(function["missing_lines"]))
            for path, report in reports.items()
            if any(fnmatch(path, f"*/{pattern}") for pattern in patterns)
            for function in functions_of(report).values()
        ]
        run, called = sum(ran for ran, _ in counts), sum(ran + missed for ran, missed in counts if ran)
        print(f"| {area} | {run} | {called} | {sum(map(sum, counts))} |")


if __name__ == "__main__":
    main()
