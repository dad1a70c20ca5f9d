"""Plants a bug in one layer of a pretrained model, and sees whether and when `check` names that layer.

It needs transformers, and downloads the models.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import time
from typing import NamedTuple

from processes import ROOT


class Plant(NamedTuple):
    model: str
    op: str
    occurrence: int
    place: str
    module: str  # Where that call of the op is, worked out from the model's architecture.


PLANTS = [
    Plant("distilbert/distilgpt2", "addmm", 6, "inductor-pass", "h.1.mlp.c_fc"),
    Plant("distilbert/distilgpt2", "tanh", 4, "hidden", "h.4.mlp.act"),
    Plant(
        "distilbert/distilbert-base-uncased", "addmm", 21, "graph", "transformer.layer.3.attention.out_lin"
    ),
    Plant("HuggingFaceTB/SmolLM2-135M-Instruct", "silu", 17, "graph", "layers.17.mlp.act_fn"),
    Plant("HuggingFaceTB/SmolLM2-135M-Instruct", "rsqrt", 57, "hidden", "layers.28.post_attention_layernorm"),
    Plant("microsoft/resnet-50", "convolution", 0, "graph", "embedder.embedder.convolution"),
    Plant("microsoft/resnet-50", "relu", 48, "hidden", "encoder.stages.3.layers.2.activation"),
    Plant("facebook/dinov2-small", "addmm", 47, "hidden", "encoder.layer.7.mlp.fc2"),
    Plant("openai/whisper-tiny", "gelu", 7, "graph", "decoder.layers.1.activation_fn"),
    Plant("facebook/wav2vec2-base-960h", "convolution", 3, "hidden", "feature_extractor.conv_layers.3.conv"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="*", type=int, default=range(len(PLANTS)), help="indexes into PLANTS")
    parser.add_argument("--python", type=os.path.abspath, default=str(ROOT / ".envs/torch/bin/python"))
    options = parser.parse_args()
    check = [str(ROOT / "build/conform-diff"), "check", str(ROOT / "benchmarks/models/pretrained.py")]
    right = 0
    for plant in (PLANTS[index] for index in options.plants):
        command = [*check, "--python", options.python, "--json", "--", *map(str, plant[:4])]
        start, seconds = time.monotonic(), []
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            assert process.stdout and process.stderr
            # The first step after the verdict looks for the origin. The bug depends on a count of ops, so the
            # reduction that follows would be in vain.
            for _ in zip(range(2), process.stderr):
                seconds.append(time.monotonic() - start)
            process.send_signal(signal.SIGINT)
            origin = json.loads(process.communicate()[0] or "{}").get("origin") or {}
        right += origin.get("module") == plant.module
        times = f"verdict {seconds[0]:.0f} s, origin {seconds[1] / seconds[0]:.2f} x" if seconds[1:] else ""
        print(
            f"{plant.model} ({plant.place}): {plant.module}: found {origin.get('module')}; {times}",
            flush=True,
        )
    print(f"{right} of {len(options.plants)} modules are right")


if __name__ == "__main__":
    main()
