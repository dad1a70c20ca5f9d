#!/usr/bin/env python3
"""Runs a campaign on a Dask cluster, as shards in rounds, with no shared disk.

Each shard gets the corpus and the findings so far, and sends its folder back to be merged into --out. Every
worker needs conform-diff and the framework. Flags after `--` go to `conform-diff fuzz`. The exit status is
that of the last merge, or 2 or 3 if a shard failed or the cluster has no worker.
"""

from __future__ import annotations

import argparse
import io
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

try:
    from distributed import Client, get_worker
except ImportError as missing:
    print(f"cluster.py: {missing}: run `pip install distributed`", file=sys.stderr)
    sys.exit(2)

POLL_SECONDS = 0.2
MOST_FAILURES_LISTED = 20

# A launcher that executes a command, and has it killed when its parent dies. `setpriv --pdeathsig` does the
# same, but RHEL 8's setpriv is too old, and preexec_fn is not safe in a multithreaded worker.
DIE_WITH_PARENT = """
import ctypes, os, signal, sys
PR_SET_PDEATHSIG = 1
failed = ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
if failed or os.getppid() != int(sys.argv[1]):
    sys.exit("cannot tie the campaign to its worker")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
try:
    os.execvp(sys.argv[2], sys.argv[2:])
except OSError as error:
    sys.exit(f"cannot run {sys.argv[2]}: {error.strerror}")
"""


class Result(NamedTuple):
    status: int
    errors: str
    folder: bytes  # A zip of the campaign's folder. Empty if the campaign wrote no summary.


def zip_folder(folder: Path) -> bytes:
    """Avoids shutil.make_archive, which before Python 3.10.6 changes the working directory of all threads."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as files:
        for path in sorted(folder.rglob("*")):
            files.write(path, path.relative_to(folder))
    return archive.getvalue()


def unzip(archive: bytes, folder: Path) -> None:
    """Avoids shutil.unpack_archive, which skips any name that contains ".."."""
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)


def run_shard(command: list[str], inputs: bytes) -> Result:
    """Runs on a worker. If the worker dies, so does the campaign, and Dask reruns the shard elsewhere."""
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        unzip(inputs, Path(scratch))
        flags = [f"--{name}={scratch}/{name}" for name in ("corpus", "carry") if Path(scratch, name).exists()]
        out = Path(scratch, "out")
        done = subprocess.run(
            [sys.executable, "-Ic", DIE_WITH_PARENT, str(os.getpid()), *command, *flags, f"--out={out}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
            check=False,
        )
        status = done.returncode if 0 <= done.returncode <= 3 else 3
        errors = done.stderr[-2000:]
        if done.returncode < 0:
            errors += f"it was killed by signal {-done.returncode}\n"
        if not (out / "summary.json").exists():
            return Result(max(status, 2), errors + "it wrote no summary", b"")
        return Result(status, errors, zip_folder(out))


def zip_inputs(corpus: Path | None, out: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        if corpus:
            shutil.copytree(corpus, Path(scratch, "corpus"))
        if (out / "summary.json").exists():
            Path(scratch, "carry").mkdir()
            shutil.copy(out / "summary.json", Path(scratch, "carry"))
            for name in ("findings", "pending"):
                if (out / name).exists():
                    shutil.copytree(out / name, Path(scratch, "carry", name))
        return zip_folder(Path(scratch))


def run_merge(options: argparse.Namespace, *words: str) -> int:
    command = [options.binary, "merge", *words, f"--out={options.out}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, errors="replace", check=False)
    print("".join(done.stdout.splitlines(keepends=True)[-2:-1]), end="", flush=True)
    return done.returncode if 0 <= done.returncode <= 3 else 2


def merge(folder: bytes, options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        unzip(folder, Path(scratch))
        return run_merge(options, scratch)


def note_failures(failures: list[str], options: argparse.Namespace) -> None:
    """Writes all failures into the final reports.

    Each merge reports only its own shard's, so the last may look clean.
    """
    if failures and (options.out / "summary.json").exists():
        flags = ["--shortfall=" + failure.replace("\0", "?") for failure in failures[:MOST_FAILURES_LISTED]]
        run_merge(options, str(options.out.absolute()), *flags)


def wait_for(look: Callable[[], int], seconds: int, otherwise: str) -> int:
    """Polls `look` until it returns a nonzero value, and returns that value."""
    deadline = time.monotonic() + seconds
    while not (answer := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{otherwise} after {seconds} s; --wait sets that time")
        time.sleep(POLL_SECONDS)
    return answer


def run_round(
    client: Client, options: argparse.Namespace, number: int, command: list[str]
) -> Iterator[Result]:
    """Yields the result of each shard in one round.

    A batch system starts workers one by one, so shards are added for new workers until the first shard
    finishes.
    """
    inputs = zip_inputs(options.corpus, options.out)
    running: list[Any] = []
    started = 0
    while running or not started:
        threads = wait_for(lambda: sum(client.nthreads().values()), options.wait, "the cluster has no worker")
        shards = options.shards or threads
        if len(running) == started < shards:
            print(f"round {number} of {options.rounds}: {shards} shards", flush=True)
            for shard in range(started, shards):
                seed = options.seed + (number << 16) + shard
                running.append(client.submit(run_shard, [*command, f"--seed={seed}"], inputs, pure=False))
            started = shards
        time.sleep(POLL_SECONDS)
        for task in [task for task in running if task.done()]:
            running.remove(task)
            try:
                result = task.result()
            except Exception as error:
                result = Result(3, f"{type(error).__name__}: {error}", b"")
            yield result


def run_rounds(
    client: Client, options: argparse.Namespace, fuzz_flags: list[str], failures: list[str]
) -> int:
    """Adds a sentence to `failures` for each shard that fails."""
    command = [options.worker_binary or options.binary, "fuzz", f"--time={options.time}", *fuzz_flags]
    failure = verdict = 0
    for number in range(1, options.rounds + 1):
        handed_out = list(options.out.glob("pending/*.json"))
        merged = 0
        for result in run_round(client, options, number, command):
            if result.status > 1:
                failures.append(f"a shard failed: {result.errors.strip()}")
                print(f"cluster.py: {failures[-1]}", file=sys.stderr)
                failure = max(failure, result.status)
            if result.folder:
                verdict = merge(result.folder, options)
                if verdict > 1 and result.status <= 1:
                    failures.append("a shard could be merged only in part")
                failure = max(failure, verdict if verdict > 1 else 0)
                merged += 1
        if merged == 0:
            return max(failure, 2)
        # The pending divergences that the shards did not reduce have been merged back under new names.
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
    parser.add_argument("--time", default="10m", help="how long each shard fuzzes (default: 10m)")
    parser.add_argument("--shards", type=count, help="shards per round (default: one per worker thread)")
    parser.add_argument(
        "--wait",
        type=count,
        default=1800,
        metavar="SECONDS",
        help="how long to wait for a worker (default: 1800)",
    )
    parser.add_argument("--seed", type=int, default=secrets.randbits(32) << 20, help="default: a random seed")
    parser.add_argument("--corpus", type=Path, help="the known causes (default: those installed on a worker)")
    parser.add_argument(
        "--binary", default="conform-diff", help="the binary on this machine (default: conform-diff)"
    )
    parser.add_argument("--worker-binary", help="the binary on the workers (default: the same as --binary)")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    if not shutil.which(options.binary):
        parser.error(f"--binary: cannot run {options.binary}")
    if "/" in options.binary:
        options.binary = str(Path(options.binary).absolute())
    if options.corpus and not options.corpus.is_dir():
        parser.error(f"--corpus: {options.corpus} is not a folder")
    failures: list[str] = []
    try:
        if options.scheduler_file:
            wait_for(
                Path(options.scheduler_file).exists, options.wait, f"there is no {options.scheduler_file}"
            )
        with Client(options.scheduler, scheduler_file=options.scheduler_file) as client:
            status = run_rounds(client, options, words[split + 1 :], failures)
    except Exception as error:  # An uncaught exception would exit with 1, which means "new cause".
        failures.append(str(error) or type(error).__name__)
        print(f"cluster.py: {failures[-1]}", file=sys.stderr)
        status = 2
    note_failures(failures, options)
    return status


if __name__ == "__main__":
    sys.exit(main())
