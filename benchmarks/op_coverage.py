#!/usr/bin/env python3
"""Counts how many of a framework's tensor ops the given campaigns called, for each form of call."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("target")
    parser.add_argument("python")
    parser.add_argument("campaigns", nargs="+", type=Path)
    options = parser.parse_args()

    command = [options.binary, "ops", "--target", options.target, "--python", options.python]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    public: dict[str, set[str]] = defaultdict(set)
    left_out: set[str] = set()
    for section in listing.split("\n## ")[1:]:
        for form, names in re.findall(r"^- ([\w-]+) \(\d+\): (.*)", section, re.MULTILINE):
            public[form].update(names.split())
            left_out.update(names.split() if section.startswith("Left out") else ())
    called: set[str] = set()
    for folder in options.campaigns:
        called.update(json.loads((folder / "summary.json").read_text())["exercised"]["calls"])

    print("| form | public | called | left out | not reached |\n| --- | --- | --- | --- | --- |")
    for form, names in sorted(public.items()):
        missed = " ".join(sorted(names - called - left_out))
        print(
            f"| {form} | {len(names)} | {len(names & called)} | {len(left_out & names - called)} | {missed} |"
        )
    ops = {name.removesuffix("(out=)").removesuffix("_") for name in called & set().union(*public.values())}
    print(f"\n{len(ops)} ops were called, counting all forms of an op as one.")


if __name__ == "__main__":
    main()
