"""Counts the false alarms of `conform-diff check` on healthy models, and the planted errors that it misses.

The models are those of models/zoo.py. They need torchvision, transformers and peft.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from typing import Any

from processes import ROOT

TRAINING = ("mlp", "resnet", "vit", "gpt2", "llama", "lora", "unet", "vae", "moe")
MODELS = (*TRAINING, "distilgpt2")


def check(options: argparse.Namespace, words: list[str]) -> tuple[int, dict[str, Any]]:
    script = str(ROOT / "benchmarks/models/run.py")
    command = [options.binary, "check", script, "--python", options.python, "--no-reduce", "--json"]
    start = time.monotonic()
    done = subprocess.run([*command, "--", *words], capture_output=True, text=True, check=False)
    line = json.loads(done.stdout or "{}")
    said = [line.get("title"), line.get("rule"), *line.get("notes", [])] if line else [done.stderr]
    seconds = time.monotonic() - start
    print(f"{' '.join(words)}: status {done.returncode}, {seconds:.0f} s: {'; '.join(filter(None, said))}")
    sys.stdout.flush()
    return done.returncode, line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--python", type=os.path.abspath, default=str(ROOT / ".envs/torch/bin/python"))
    parser.add_argument("--binary", type=os.path.abspath, default=str(ROOT / "build/conform-diff"))
    parser.add_argument("--seeds", type=int, nargs="*", default=range(5), help="seeds for the healthy runs")
    parser.add_argument("--no-planted", action="store_true")
    options = parser.parse_args()
    passed, found = [], []
    for model in options.models:
        for precision in ([], ["--autocast"]):
            for seed in options.seeds:
                passed.append(check(options, [model, *precision, "--seed", str(seed)])[0] == 0)
            if model in TRAINING and not options.no_planted:
                status, line = check(options, [model, *precision, "--planted"])
                found.append(status == 1 and line["kinds"] == ["gradient"])
    print(f"{sum(passed)} of {len(passed)} healthy runs pass")
    print(f"{sum(found)} of {len(found)} planted errors are found")
    sys.exit(0 if all(passed + found) else 1)


if __name__ == "__main__":
    main()
