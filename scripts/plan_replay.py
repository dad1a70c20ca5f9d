#!/usr/bin/env python3
"""Decides on which targets scripts/nightly.sh replays each case of a corpus.

It reads NUL-terminated paths from standard input, and writes lists in the same format into a folder. The list
FRAMEWORK has the cases that run on their own target, on-TARGET those that run on another target, and left-out
the rest. The status is 2 if a file is not a case.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path

FRAMEWORKS = {"builtin", "paddle", "torch"}
# These need more than their framework, so their cases run only if the target is asked for.
RUNTIMES = {"torch-executorch", "torch-onnx", "torch-openvino"}


def framework(target: str) -> str:
    return target.split("-")[0]


def lists_of(path: Path, corpus: Path, targets: list[str]) -> set[str]:
    case = json.loads(path.read_bytes())
    own, recorded = case.get("target"), list(case.get("known", {}))
    for name in [own] if own else recorded:
        if framework(name) not in FRAMEWORKS or "/" in name:
            raise ValueError(f"unknown target '{name}'")
    frameworks = set(map(framework, targets))
    asked = [name for name in recorded if name in targets]
    if own in RUNTIMES:
        return {f"on-{name}" for name in [own, *asked] if name in targets}
    if own:
        return ({framework(own)} & frameworks) | {f"on-{name}" for name in asked if name != own}
    if recorded:
        return {f"on-{name}" for name in asked or set(recorded) - RUNTIMES if framework(name) in frameworks}

    meant = {framework(folder) for folder in path.relative_to(corpus).parts[:-1]} & FRAMEWORKS
    if case.get("faults"):
        meant = {"builtin"}
    elif not meant:
        meant = {"builtin", case["dialect"]} if case.get("dialect") else FRAMEWORKS
    return {f"on-{name}" for name in targets if framework(name) in meant}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, help="the folder for the lists")
    parser.add_argument("corpus", type=Path, help="the folder that contains the cases")
    parser.add_argument("targets", nargs="+")
    options = parser.parse_args()

    status = 0
    for name in sys.stdin.buffer.read().split(b"\0")[:-1]:
        path = Path(os.fsdecode(name))
        try:
            chosen = lists_of(path, options.corpus, options.targets) or {"left-out"}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            print(f"nightly.sh: {path}: cannot tell what to replay it on: {error}", file=sys.stderr)
            status = 2
            continue
        for each in chosen:
            with (options.lists / each).open("ab") as file:
                file.write(name + b"\0")
    return status


if __name__ == "__main__":
    sys.exit(main())
