#!/usr/bin/env python3
"""Runs a campaign on a Dask cluster, as shards in rounds, with no shared disk.

Each shard gets the corpus and the findings so far, and sends its folder back to be merged into --out. Every
worker needs conform-diff and the framework. Flags after `--` go to `conform-diff fuzz`. The exit status is
that of the last merge, or 2 or 3 if a shard failed.
"""

from __future__ import annotations

import argparse
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

try:
    from distributed import Client, as_completed, get_worker
except ImportError as missing:
    print(f"cluster.py: {missing}: run `pip install distributed`", file=sys.stderr)
    sys.exit(2)


class Result(NamedTuple):
    status: int
    errors: str
    folder: bytes  # Empty if the campaign never began.


def pack(folder: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        return Path(shutil.make_archive(f"{scratch}/folder", "zip", folder)).read_bytes()


def unpack(archive: bytes, folder: Path) -> None:
    with tempfile.NamedTemporaryFile() as file:
        file.write(archive)
        file.flush()
        shutil.unpack_archive(file.name, folder, "zip")


def run_shard(command: list[str], luggage: bytes) -> Result:
    """Runs on a worker. If that dies the campaign dies with it, and Dask runs the shard elsewhere."""
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        unpack(luggage, Path(scratch))
        flags = [f"--{name}={scratch}/{name}" for name in ("corpus", "carry") if Path(scratch, name).exists()]
        out = Path(scratch, "out")
        done = subprocess.run(
            ["setpriv", "--pdeathsig", "KILL", "--", *command, *flags, f"--out={out}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            check=False,
        )
        status = done.returncode if 0 <= done.returncode <= 3 else 3
        return Result(status, done.stderr[-2000:], pack(out) if (out / "summary.json").exists() else b"")


def pack_luggage(corpus: Path | None, out: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        if corpus:
            shutil.copytree(corpus, Path(scratch, "corpus"))
        if (out / "summary.json").exists():
            shutil.copytree(out / "findings", Path(scratch, "carry/findings"))
            shutil.copy(out / "summary.json", Path(scratch, "carry"))
        if (out / "pending").exists():
            shutil.copytree(out / "pending", Path(scratch, "carry/pending"))
        return pack(Path(scratch))


def merge(folder: bytes, options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        unpack(folder, Path(scratch))
        command = [options.binary, "merge", scratch, f"--out={options.out}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, errors="replace", check=False)
    print("".join(done.stdout.splitlines(keepends=True)[-2:-1]), end="", flush=True)
    return done.returncode if 0 <= done.returncode <= 3 else 2


def run_rounds(client: Client, options: argparse.Namespace, fuzz_flags: list[str]) -> int:
    failure = verdict = 0
    for number in range(1, options.rounds + 1):
        client.wait_for_workers(1)
        shards = options.shards or sum(client.nthreads().values())
        print(f"round {number} of {options.rounds}: {shards} shards", flush=True)
        command = [options.worker_binary or options.binary, "fuzz", f"--time={options.time}", *fuzz_flags]
        luggage = pack_luggage(options.corpus, options.out)
        handed_out = list(options.out.glob("pending/*.json"))
        seeds = [options.seed + (number << 16) + shard for shard in range(shards)]
        tasks = [
            client.submit(run_shard, [*command, f"--seed={seed}"], luggage, pure=False) for seed in seeds
        ]
        merged = 0
        for task in as_completed(tasks):
            try:
                result = task.result()
            except Exception as error:
                result = Result(3, f"{type(error).__name__}: {error}", b"")
            if result.status > 1:
                print(f"cluster.py: a shard failed: {result.errors.strip()}", file=sys.stderr)
                failure = max(failure, result.status)
            if result.folder:
                verdict = merge(result.folder, options)
                failure = max(failure, verdict if verdict > 1 else 0)
                merged += 1
        if merged == 0:
            return max(failure, 2)
        # Those that the shards had no time for have come back under other names.
        for path in handed_out:
            path.unlink()
    print(f"report: {options.out / 'index.html'}")
    return max(failure, verdict)


def count(word: str) -> int:
    if int(word) < 1:
        raise ValueError(word)
    return int(word)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--scheduler", metavar="ADDRESS", help="such as tcp://HOST:8786")
    where.add_argument("--scheduler-file", metavar="FILE", help="as `dask scheduler` writes it")
    parser.add_argument("--out", type=Path, required=True, help="the merged campaign; a later run adds to it")
    parser.add_argument("--rounds", type=count, default=6, help="default: 6")
    parser.add_argument("--time", default="10m", help="of each shard (default: 10m)")
    parser.add_argument("--shards", type=count, help="in each round (default: the cluster's threads)")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32) << 20, help="default: a new one")
    parser.add_argument("--corpus", type=Path, help="the known causes (default: those installed on a worker)")
    parser.add_argument("--binary", default="conform-diff", help="on this machine (default: conform-diff)")
    parser.add_argument("--worker-binary", help="on the workers (default: the same)")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    if not shutil.which(options.binary):
        parser.error(f"--binary: cannot run {options.binary}")
    if "/" in options.binary:
        options.binary = str(Path(options.binary).absolute())
    if options.corpus and not options.corpus.is_dir():
        parser.error(f"--corpus: {options.corpus} is no folder")
    try:
        with Client(options.scheduler, scheduler_file=options.scheduler_file) as client:
            return run_rounds(client, options, words[split + 1 :])
    except (OSError, ValueError) as error:
        print(f"cluster.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
