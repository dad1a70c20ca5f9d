"""Compares conform-diff with NNSmith on torch.compile with Inductor, on the CPU.

Each tool has its default settings and no corpus, and is pinned to its own core. A short campaign with another
seed runs first and is not timed. It builds Inductor's precompiled headers, and lets NNSmith probe which
dtypes each op supports.

A report is not a bug. conform-diff writes one report for each cause that it can tell apart, and NNSmith
writes one for each program that fails, so read the reports before you compare their numbers.
"""

from __future__ import annotations

import argparse
import faulthandler
import importlib
import itertools
import json
import os
import queue
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causes import print_table
from processes import ROOT

# NumPy is left out, so that NNSmith uses the same one as PyTorch.
NNSMITH_PACKAGES = ("z3-solver", "hydra-core>=1.2", "hydra-colorlog>=1.2", "multipledispatch", "appdirs")
NNSMITH_WARM_UP_SECONDS = 15
NNSMITH_HANG_SECONDS = 120
WARM_UP_SEED_OFFSET = 1_000_000
ERROR_HARMS = ("crash", "hang", "loud rejection")


@dataclass
class Run:
    folder: Path
    core: int
    kernel_cache: str

    def call(self, command: list[str], log: Path, **variables: str) -> int:
        environment = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": self.kernel_cache, **variables}
        with log.open("w") as output:
            return subprocess.call(
                ["taskset", "-c", str(self.core), *command],
                cwd=log.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )


@dataclass
class Result:
    seconds: float
    compared: int
    not_compared: int
    wrong_results: int
    errors: int
    other_reports: int
    reports: Path

    def row(self) -> dict[str, str]:
        return {
            "seconds": f"{self.seconds:.0f}",
            "programs compared": str(self.compared),
            "not compared": str(self.not_compared),
            "reports": str(self.wrong_results + self.errors + self.other_reports),
            "wrong results": str(self.wrong_results),
            "errors": str(self.errors),
            "other": str(self.other_reports),
        }


def measure_conform_diff(run: Run, options: argparse.Namespace) -> Result:
    # Without --corpus, an installed conform-diff would use its own.
    corpus = run.folder / "empty-corpus"
    corpus.mkdir()

    def campaign(name: str, *flags: str) -> None:
        command = [str(options.binary), "fuzz", "--target=torch-inductor", f"--python={options.python}"]
        command += [f"--corpus={corpus}", f"--out={run.folder / name}", *flags]
        log = run.folder / f"{name}.log"
        if run.call(command, log) not in (0, 1):
            raise RuntimeError(f"a campaign failed: see {log}")

    campaign("warm-up", f"--seed={options.seed + WARM_UP_SEED_OFFSET}", "--programs=8", "--no-reduce")
    campaign("campaign", f"--seed={options.seed}", f"--time={options.time}")
    summary = json.loads((run.folder / "campaign/summary.json").read_text())
    compared = summary["verdicts"]["agree"] + summary["verdicts"]["diverge"]
    harms = [finding["harm"] for finding in summary["findings"]]
    wrong_results = harms.count("wrong result")
    errors = sum(harm in ERROR_HARMS for harm in harms)
    return Result(
        seconds=summary["seconds"],
        compared=compared,
        not_compared=sum(summary["verdicts"].values()) - compared,
        wrong_results=wrong_results,
        errors=errors,
        other_reports=len(harms) - wrong_results - errors,
        reports=run.folder / "campaign/findings",
    )


def watch_nnsmith() -> None:
    """Runs NNSmith's fuzzer in this process, and appends the outcome of each program to outcomes.txt.

    A program that passes counts as compared only if Inductor received a graph for it. Each program is saved
    in bug-crash while it is tested, so that folder remains only if the process crashes or hangs.
    """
    fuzzer = importlib.import_module("nnsmith.cli.fuzz")
    counters = importlib.import_module("torch._dynamo.utils").counters
    generate, test = fuzzer.FuzzingLoop.make_testcase, fuzzer.FuzzingLoop.validate_and_report

    def record(outcome: str) -> None:
        with open("outcomes.txt", "a") as outcomes:
            print(outcome, file=outcomes)

    def inductor_graphs() -> int:
        return sum(counters["inductor"][f"fxgraph_cache_{event}"] for event in ("hit", "miss", "bypass"))

    def watched_generate(loop: Any, seed: int) -> Any:
        faulthandler.dump_traceback_later(NNSMITH_HANG_SECONDS, exit=True)
        try:
            return generate(loop, seed)
        except Exception:
            record("not-generated")
            raise

    def watched_test(loop: Any, case: Any) -> bool:
        saved = loop.status.root / "bug-crash"
        saved.mkdir()
        case.dump(str(saved))
        graphs_before = inductor_graphs()
        passed: bool = test(loop, case)
        shutil.rmtree(saved)
        record("not-compiled" if passed and inductor_graphs() == graphs_before else "compared")
        return passed

    fuzzer.FuzzingLoop.make_testcase = watched_generate
    fuzzer.FuzzingLoop.validate_and_report = watched_test
    faulthandler.enable()
    fuzzer.main()


def measure_nnsmith(run: Run, options: argparse.Namespace) -> Result:
    packages = run.folder / "packages"
    install = [str(options.python), "-m", "pip", "install", f"--target={packages}", *NNSMITH_PACKAGES]
    if run.call(install, run.folder / "pip.log") != 0:
        raise RuntimeError(f"NNSmith's dependencies could not be installed: see {run.folder / 'pip.log'}")
    search_path = os.pathsep.join(map(str, (options.nnsmith, packages, ROOT / "benchmarks")))

    def campaign(folder: Path, seed: int, seconds: int) -> bool:
        """Returns whether the campaign ran until its time was up."""
        folder.mkdir(parents=True)
        command = [str(options.python), "-c", "import peers; peers.watch_nnsmith()"]
        command += ["model.type=torch", "backend.type=pt2", "fuzz.root=reports", "hydra.run.dir=."]
        command += [f"fuzz.seed={seed}", f"fuzz.time={seconds}", *options.nnsmith_settings]
        log = folder / "log.txt"
        status = run.call(command, log, PYTHONPATH=search_path, XDG_CACHE_HOME=str(options.cache))
        if status != 0 and not (folder / "reports").is_dir():
            raise RuntimeError(f"NNSmith did not start: see {log}")
        return status == 0

    warm_up = run.folder / "warm-up"
    campaign(warm_up, options.seed + WARM_UP_SEED_OFFSET, NNSMITH_WARM_UP_SECONDS)
    if not any((warm_up / name).exists() for name in ("outcomes.txt", "reports/bug-crash")):
        raise RuntimeError(f"NNSmith tested no program: see {warm_up / 'log.txt'}")

    # NNSmith runs compiled code in its own process, so a crash ends it. It is restarted with another seed.
    campaigns = run.folder / "campaign"
    started = time.monotonic()
    for restarts in itertools.count():
        left = options.time - int(time.monotonic() - started)
        if left <= 0 or campaign(campaigns / str(restarts), options.seed + 1000 * restarts, left):
            break
    seconds = time.monotonic() - started

    outcomes = [word for path in campaigns.glob("*/outcomes.txt") for word in path.read_text().split()]
    reports = [path.name for path in campaigns.glob("*/reports/bug-*")]
    wrong_results = sum("inconsistency" in name.lower() for name in reports)
    return Result(
        seconds=seconds,
        compared=outcomes.count("compared") + reports.count("bug-crash"),
        not_compared=len(outcomes) - outcomes.count("compared"),
        wrong_results=wrong_results,
        errors=len(reports) - wrong_results,
        other_reports=0,
        reports=campaigns / "*/reports",
    )


TOOLS = {"conform-diff": measure_conform_diff, "nnsmith": measure_nnsmith}


def measure_all(tools: list[str], options: argparse.Namespace) -> dict[str, Result]:
    cores: queue.Queue[int] = queue.Queue()
    for core in sorted(os.sched_getaffinity(0)):
        cores.put(core)

    def measure(tool: str) -> Result:
        folder = options.out / tool
        folder.mkdir(parents=True)
        core = cores.get()
        try:
            # The kernel cache starts empty, or a repeated seed would have nothing to compile.
            with tempfile.TemporaryDirectory(prefix="inductor-", dir=folder) as kernel_cache:
                return TOOLS[tool](Run(folder, core, kernel_cache), options)
        finally:
            cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        return dict(zip(tools, pool.map(measure, tools)))


def duration(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d*)([smh]?)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected a time such as 90s, 30m or 2h, but found '{text}'")
    return int(match[1]) * {"": 1, "s": 1, "m": 60, "h": 3600}[match[2]]


def absolute(text: str) -> Path:
    """Does not follow links, because a virtual environment's interpreter is one."""
    return Path(text).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="+", choices=TOOLS, metavar="TOOL", help=" or ".join(TOOLS))
    parser.add_argument("--time", type=duration, default="30m", help="length of each campaign (default: 30m)")
    parser.add_argument("--seed", type=int, default=1, help="a positive number (default: 1)")
    parser.add_argument("--out", type=absolute, required=True, help="a new folder for the campaigns")
    parser.add_argument("--binary", type=absolute, default=ROOT / "build/conform-diff")
    parser.add_argument("--python", type=absolute, default=ROOT / ".envs/torch/bin/python")
    parser.add_argument("--nnsmith", type=absolute, metavar="DIR", help="a checkout with the pt2 backend")
    parser.add_argument(
        "--nnsmith-setting",
        dest="nnsmith_settings",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an extra setting for NNSmith, such as mgen.max_nodes=10",
    )
    parser.add_argument(
        "--cache",
        type=absolute,
        default=ROOT / "out/peers-cache",
        metavar="DIR",
        help="keeps the results of NNSmith's dtype probing, which takes minutes; "
        "use one folder for each version of PyTorch (default: out/peers-cache)",
    )
    options = parser.parse_args()
    tools = list(dict.fromkeys(options.tools))
    if options.seed < 1:
        parser.error("--seed must be positive, because NNSmith takes 0 to mean a random seed")
    if "nnsmith" in tools and not (
        options.nnsmith and (options.nnsmith / "nnsmith/backends/pt2.py").exists()
    ):
        parser.error("--nnsmith must name a checkout of NNSmith that has the pt2 backend, which 0.1.0 lacks")
    if options.out.exists():
        parser.error(f"{options.out} exists: name a new folder")

    results = measure_all(tools, options)
    print_table({tool: result.row() for tool, result in results.items()})
    for tool, result in results.items():
        print(f"The reports of {tool} are in {result.reports}.")


if __name__ == "__main__":
    main()
