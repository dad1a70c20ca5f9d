"""Measures `conform-diff check`: its cost on a healthy script, and its results against PyTorch's tools."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from processes import ROOT, marked_processes, memory_of

CHECK = [str(ROOT / "build/conform-diff"), "check"]


class Measured(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: int  # The peak of all its processes together.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.megabytes} MB"


def busy_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(command: list[str], folder: Path, limit: float, **environment: str) -> Measured:
    start, peak, busy = time.monotonic(), 0, 0.0
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = os.environ | environment | {"TMPDIR": str(folder)}
    with (folder / "output").open("w+") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True
        )
        while process.poll() is None:
            pids = marked_processes(folder)
            peak = max(peak, memory_of(pids))
            # getrusage misses the checker's server, which is killed and never waited for, so sample CPU time
            # too.
            with contextlib.suppress(OSError):
                busy = max(busy, sum(map(busy_seconds, pids)))
            if time.monotonic() - start > limit:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        waited = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        log.seek(0)
        return Measured(log.read(), time.monotonic() - start, max(busy, waited), peak >> 20)


def length_of(path: Path) -> str:
    return f"{sum(bool(line.strip()) for line in path.read_text().splitlines())} lines"


def cost(options: argparse.Namespace, model: str, folder: Path) -> None:
    """Each command has its own copy of the cache, so none finds what another has compiled."""
    script = str(ROOT / "benchmarks/models/run.py")
    checking = ["check", script, "--python", options.python, "--no-reduce", "--", model]
    commands = {"compiled": [options.python, script, model], "check": [CHECK[0], *checking]}
    if options.other:
        commands["other"] = [options.other, *checking]
    for name in commands:
        subprocess.run(["cp", "-a", os.environ["TORCHINDUCTOR_CACHE_DIR"], folder / name], check=True)
    eager = measure([*commands["compiled"], "--eager"], folder, options.limit)
    print(f"  eager: {eager}", flush=True)
    for state in ("cold", *["warm"] * options.repeats):
        runs = {
            name: measure(command, folder, options.limit, TORCHINDUCTOR_CACHE_DIR=str(folder / name))
            for name, command in commands.items()
        }
        checked = runs["check"]
        ratios = f"{checked.seconds / (eager.seconds + runs['compiled'].seconds):.2f} x eager and compiled"
        if options.other:
            ratios += f", {checked.seconds / runs['other'].seconds:.2f} x the other"
        print(f"  {state}: {'; '.join(f'{name}: {run}' for name, run in runs.items())}; {ratios}")
        print(f"  {checked.output.splitlines()[0]}", flush=True)


def seconds_to_results(output: str) -> dict[str, int]:
    """Reads from the progress messages when the verdict, the origin and the repro were ready."""
    steps = re.findall(r"^(\d+):(\d\d)  (.*)", output, re.M)
    texts = [text for _, _, text in steps]
    times = [60 * int(minutes) + int(seconds) for minutes, seconds, _ in steps]
    if "looking for the origin" not in texts or "looking for the passes to blame" not in texts:
        return {}
    verdict, repro = texts.index("looking for the origin"), texts.index("looking for the passes to blame")
    return {"verdict": times[verdict], "origin": times[verdict + 1], "repro": times[repro]}


def diagnose(options: argparse.Namespace, script: str, folder: Path) -> None:
    done = measure(
        [*CHECK, script, "--python", options.python, "--json", "--out", "out"], folder, options.limit
    )
    line = json.loads(next(text for text in done.output.splitlines() if text.startswith("{")))
    repro = folder / "out/repro.py"
    facts = {key: line.get(key) for key in ("verdict", "stage", "passes", "known", "workaround")}
    lines = [place["line"] for place in line.get("lines", [])]
    facts |= {"origin": line.get("origin"), "seconds": seconds_to_results(done.output)}
    print(f"  {done}; lines {lines}; repro: {length_of(repro) if repro.exists() else 'none'}; {facts}")
    print(repro.read_text() if options.verbose and repro.exists() else "", end="", flush=True)


def minify(options: argparse.Namespace, script: str, folder: Path) -> None:
    """Runs PyTorch's minifier on the graph after AOTAutograd, and if that agrees, on the graph after Dynamo.

    Caches are off, since a cached graph would bypass the minifier.
    """
    asking = {
        "TORCHDYNAMO_REPRO_LEVEL": "4",
        "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
        "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
    }
    runs: list[Measured] = []
    verdict = "agree"
    for after in ("aot", "dynamo"):
        runs.append(
            measure([options.python, script], folder, options.limit, TORCHDYNAMO_REPRO_AFTER=after, **asking)
        )
        if launcher := next(folder.rglob("minifier_launcher.py"), None):
            runs.append(measure([options.python, str(launcher)], folder, options.limit))
            verdict = f"diverge after {after}"
            break
    repros = [length_of(path) for path in folder.glob("repro.py")]
    seconds, cpu_seconds = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
    print(f"  {verdict}; {seconds:.1f} s ({cpu_seconds:.1f} s of CPU); repro: {repros or 'none'}")
    print(runs[-1].output[-600:] if options.verbose else "", flush=True)


def bisect(options: argparse.Namespace, script: str, folder: Path) -> None:
    """Runs PyTorch's compiler bisector. It can't detect a divergence itself, so its test is `check`."""
    test = [*CHECK, script, "--python", options.python, "--no-reduce"]
    command = [options.python, "-m", "torch._inductor.compiler_bisector", "run", *test]
    # The bisector controls every process that shares its cache, and deletes the cache at the end, so give it
    # a copy.
    subprocess.run(["cp", "-a", os.environ["TORCHINDUCTOR_CACHE_DIR"], folder / "cache"], check=True)
    done = measure(command, folder, options.limit, TORCHINDUCTOR_CACHE_DIR=str(folder / "cache"))
    print(
        f"  {done}; {re.findall('Bisection complete: (.*)', done.output) or 'no result'}",
        flush=True,
    )


def main() -> None:
    measures = {function.__name__: function for function in (cost, diagnose, minify, bisect)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("scripts", nargs="+", help="for cost, names of models in models/zoo.py")
    parser.add_argument("--python", type=os.path.abspath, default=str(ROOT / ".envs/torch/bin/python"))
    parser.add_argument(
        "--other", type=os.path.abspath, help="cost: another release's binary, to compare with"
    )
    parser.add_argument("--repeats", type=int, default=1, help="cost: runs with a warm cache")
    parser.add_argument("--limit", type=float, default=900, help="time limit for one command, in seconds")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    if "TORCHINDUCTOR_CACHE_DIR" not in os.environ:
        parser.error("set TORCHINDUCTOR_CACHE_DIR to a folder that the runs may share")
    for script in options.scripts:
        print(os.path.basename(script), flush=True)
        with tempfile.TemporaryDirectory() as folder:
            subject = script if options.measure == "cost" else os.path.abspath(script)
            measures[options.measure](options, subject, Path(folder))


if __name__ == "__main__":
    main()
