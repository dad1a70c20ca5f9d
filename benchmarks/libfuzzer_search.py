"""For each planted fault alone: how many programs and CPU seconds libFuzzer needs to find it from an empty
corpus, and how many statements the crash reduces to. Exits 1 if a search runs out of time or a
finding stays large."""

from __future__ import annotations

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

MOST_STATEMENTS = 6


class Find(NamedTuple):
    programs: int
    seconds: float
    statements: int


def cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def all_faults(binary: Path) -> list[str]:
    listing = subprocess.run([binary, "targets", "builtin"], check=True, capture_output=True, text=True)
    return re.findall(r"^  (\S+) .*\n +https://", listing.stdout, flags=re.MULTILINE)


def reduced_size(binary: Path, crash: Path, fault: str) -> int:
    folder = crash.parent
    case, reduced = folder / f"{crash.name}.json", folder / "reduced.json"
    subprocess.run(
        [binary, "import", crash, "--fault", fault, "--out", folder], check=True, capture_output=True
    )
    done = subprocess.run(
        [binary, "reduce", case, "-o", reduced], check=False, capture_output=True, text=True
    )
    if not reduced.exists():
        sys.exit(f"{fault}: the crash is not a divergence: {done.stderr}")
    return sum(not line.startswith("return") for line in json.loads(reduced.read_text())["program"])


def search(options: argparse.Namespace, fault: str, seed: int) -> Find | None:
    with tempfile.TemporaryDirectory() as folder:
        crash = Path(folder) / "crash"
        command = [
            options.fuzzer,
            f"--fault={fault}",
            f"-seed={seed}",
            f"-max_total_time={options.seconds}",
            f"-exact_artifact_path={crash}",
            "-print_final_stats=1",
            *(["--bytewise"] if options.bytewise else []),
        ]
        start = cpu_time()
        # Stack traces are of no use here, and would be timed too.
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env={"ASAN_OPTIONS": "symbolize=0:malloc_context_size=0"},
            check=False,
        )
        seconds = cpu_time() - start
        runs = re.search(r"stat::number_of_executed_units: (\d+)", done.stderr)
        if runs is None:
            sys.exit(done.stderr)
        if not crash.exists():
            return None
        return Find(int(runs[1]), seconds, reduced_size(options.binary, crash, fault))


def row(fault: str, finds: list[Find], seeds: int) -> str:
    if not finds:
        return f"| {fault} | 0/{seeds} | | | | | |"
    programs, seconds, statements = zip(*finds)
    return (
        f"| {fault} | {len(finds)}/{seeds} | {median_high(programs)} | {max(programs)} "
        f"| {median_high(seconds):.2f} | {max(seconds):.2f} | {min(statements)} to {max(statements)} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help="default: all")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=int, default=30, help="the limit for one search")
    parser.add_argument("--bytewise", action="store_true", help="use only libFuzzer's own mutations")
    parser.add_argument("--fuzzer", type=Path, default="build-fuzz/fuzz-differential")
    parser.add_argument("--binary", type=Path, default="build/conform-diff")
    options = parser.parse_args()

    print(
        "| planted fault | found | programs, median | worst | seconds, median | worst | reduced statements |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    missed = False
    for fault in options.faults or all_faults(options.binary):
        finds = [find for seed in range(1, options.seeds + 1) if (find := search(options, fault, seed))]
        print(row(fault, finds, options.seeds), flush=True)
        missed |= len(finds) < options.seeds or any(find.statements > MOST_STATEMENTS for find in finds)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
