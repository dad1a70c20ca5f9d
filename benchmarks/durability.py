#!/usr/bin/env python3
"""Kills a campaign, and its workers, at random moments, and checks that nothing is lost or left behind."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from processes import ROOT, marked_processes, target_flags


class Trial:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.out: Path = options.out / "campaign"
        self.scratch: Path = options.out.absolute() / "scratch"
        self.scratch.mkdir(parents=True)
        self.seen: set[str] = set()
        self.pending: dict[str, str] = {}
        self.problems: list[str] = []

    def start(self) -> subprocess.Popen[bytes]:
        command = [self.options.binary, "fuzz", *target_flags(self.options.target), "--time=1d", "--seed=1"]
        with (self.options.out / "log.txt").open("a") as log:
            env = os.environ | {"TMPDIR": str(self.scratch)}
            return subprocess.Popen([*command, "--out", self.out], stdout=log, stderr=log, env=env)

    def listed(self) -> set[str]:
        summary = self.out / "summary.json"
        return (
            {found["id"] for found in json.loads(summary.read_text())["findings"]}
            if summary.exists()
            else set()
        )

    def check(self) -> None:
        deadline = time.monotonic() + 10
        while marked_processes(self.scratch) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.problems += [f"stray process {pid}" for pid in marked_processes(self.scratch)]
        folders = {path.parent.name for path in self.out.glob("findings/*/case.json")}
        retired = {path.name for path in self.out.glob("retired/unreduced-*")}
        self.problems += [f"lost {name}" for name in (self.seen | self.listed()) - folders - retired]
        self.seen |= folders
        self.pending |= {path.name: path.read_text() for path in self.out.glob("pending/*.json")}
        for path in self.out.rglob("*"):
            try:
                if path.suffix in (".json", ".jsonl"):
                    json.loads(path.read_text())
                elif path.suffix == ".xml":
                    ElementTree.parse(path)
                elif path.suffix == ".py":
                    compile(path.read_text(), path, "exec")
                elif path.suffix == ".html" and not path.read_text().endswith("</html>\n"):
                    raise ValueError("cut short")
            except (ValueError, SyntaxError) as error:
                self.problems.append(f"unreadable {path}: {error}")

    def check_pending(self) -> None:
        """Checks that every divergence that has left pending/ belongs to a cause that the campaign lists."""
        taken, again = self.options.out / "taken", self.options.out / "again"
        taken.mkdir()
        for name, text in self.pending.items():
            if not (self.out / "pending" / name).exists():
                (taken / name).write_text(text)
        command = [
            self.options.binary,
            "fuzz",
            *target_flags(self.options.target),
            "--programs=1",
            "--seed=1",
        ]
        command += ["--statements=1", "--op=abs", f"--corpus={taken}", f"--carry={again}-0", f"--out={again}"]
        shutil.copytree(self.out, f"{again}-0", ignore=shutil.ignore_patterns("pending", "corpus"))
        subprocess.run(command, capture_output=True, check=False)
        found = {finding["id"] for finding in json.loads((again / "summary.json").read_text())["findings"]}
        self.problems += [f"a pending divergence of {name} was lost" for name in found - self.listed()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument(
        "--kills", type=int, default=50, help="kills of the campaign, and of workers (default: 50)"
    )
    parser.add_argument("--longest", type=float, default=6, help="most seconds before a kill (default: 6)")
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/conform-diff")
    options = parser.parse_args()
    trial, rng = Trial(options), random.Random(1)

    for _ in range(options.kills):
        with trial.start() as campaign:
            time.sleep(rng.uniform(0, options.longest))
            campaign.kill()
        trial.check()

    killed = 0
    with trial.start() as campaign:
        time.sleep(options.longest)
        while killed < options.kills and options.target != "builtin" and campaign.poll() is None:
            time.sleep(rng.uniform(0, options.longest / 4))
            # The two oldest processes are the guard and the fork server. Every tenth kill hits one of them.
            others = [pid for pid in marked_processes(trial.scratch) if pid != campaign.pid]
            if len(others) > 2:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rng.choice(others[:2] if killed % 10 == 9 else others[2:]), signal.SIGKILL)
                    killed += 1
        if campaign.poll() is not None:
            trial.problems.append(f"the campaign ended with status {campaign.returncode}")
        campaign.terminate()
    trial.check()
    trial.check_pending()
    trial.problems += [
        f"not listed: {name}" for name in trial.seen - trial.listed() if "unreduced" not in name
    ]
    for case in trial.out.glob("findings/*/report.md"):
        if "SIGKILL" in case.read_text():
            trial.problems.append(f"a kill became the finding {case.parent.name}")

    print(
        f"{options.kills} kills of the campaign and {killed} of its workers: {len(trial.listed())} findings"
    )
    print(f"{len(trial.pending)} divergences were saved while they waited to be reduced")
    print(f"{len(list(trial.scratch.iterdir()))} scratch folders are left")
    print("\n".join(trial.problems) or "nothing lost, unreadable or still running")
    return 1 if trial.problems else 0


if __name__ == "__main__":
    sys.exit(main())
