#!/usr/bin/env python3
"""Measures how conform-diff scales: with a campaign's length, with a corpus's size, and with --jobs."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from processes import ROOT, bytes_in, marked_processes, memory_of, target_flags

MEGABYTE = 1e6


def watch(
    options: argparse.Namespace, words: list[str], interval: float
) -> list[tuple[float, int, int, int]]:
    """Runs conform-diff.

    Returns samples of the time, its own memory, all its processes' memory, and scratch size.
    """
    scratch = options.out.absolute() / "scratch"
    scratch.mkdir(parents=True, exist_ok=True)
    samples, start = [], time.monotonic()
    with (options.out / "log.txt").open("a") as log:
        env = os.environ | {"TMPDIR": str(scratch)}
        process = subprocess.Popen([options.binary, *words], stdout=log, stderr=log, env=env)
    while process.returncode is None:
        sample = (memory_of([process.pid]), memory_of(marked_processes(scratch)), bytes_in(scratch))
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(interval)
        samples.append((time.monotonic() - start, *sample))
    if process.returncode not in (0, 1):
        raise RuntimeError(f"conform-diff failed: see {options.out / 'log.txt'}")
    return samples


def length(options: argparse.Namespace) -> None:
    words = ["fuzz", *target_flags(options.target), "--seed=1", f"--time={options.time or '1h'}"]
    samples = watch(options, [*words, *options.flags, f"--out={options.out / 'campaign'}"], 5)
    print("| until | conform-diff, MB | with workers, median | most | scratch, median | most |")
    print("| --- | --- | --- | --- | --- | --- |")
    for part in range(6):
        seconds, own, every, scratch = zip(
            *samples[len(samples) * part // 6 : len(samples) * (part + 1) // 6]
        )
        sizes = [max(own), statistics.median(every), max(every), statistics.median(scratch), max(scratch)]
        print(f"| {seconds[-1] / 60:.0f} min |", " | ".join(f"{size / MEGABYTE:.1f}" for size in sizes), "|")


def replay(options: argparse.Namespace) -> None:
    print("| cases | seconds | most memory with workers, MB |\n| --- | --- | --- |")
    dialect = "paddle" if options.target.startswith("paddle") else "torch"
    for count in (options.cases, 10 * options.cases):
        cases = options.out / f"cases-{count}"
        generate = [options.binary, "generate", f"--out={cases}", f"--count={count}", f"--dialect={dialect}"]
        subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
        samples = watch(options, ["run", str(cases), *target_flags(options.target)], 0.2)
        print(f"| {count} | {samples[-1][0]:.1f} | {max(sample[2] for sample in samples) / MEGABYTE:.0f} |")


def jobs(options: argparse.Namespace) -> None:
    programs = []
    for count in (1, 2):
        out = options.out / f"jobs-{count}"
        words = ["fuzz", *target_flags(options.target), "--seed=1", f"--time={options.time or '2m'}"]
        watch(options, [*words, *options.flags, f"--jobs={count}", f"--out={out}"], 60)
        programs.append(json.loads((out / "summary.json").read_text())["programs"])
    one, two = programs
    print(f"{one} programs with one job and {two} with two: {two / one:.2f} times")


def main() -> None:
    measures = {"length": length, "replay": replay, "jobs": jobs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--time", help="length of each campaign (default: 1h for length, 2m for jobs)")
    parser.add_argument("--cases", type=int, default=200, help="cases in the smaller replay (default: 200)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    parser.add_argument("--flag", dest="flags", action="append", default=[], help="an extra flag for `fuzz`")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")
    measures[options.measure](options)


if __name__ == "__main__":
    main()
