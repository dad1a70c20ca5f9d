"""A correct script that calls torch.compile in every style, trains a model, and writes files."""

import argparse
import copy
import dataclasses
import os
import sys

import layers
import torch
from torch import compile, nn


@dataclasses.dataclass
class Statistics:
    mean: torch.Tensor
    count: int


@torch.compile(backend="aot_eager")
def statistics(x):
    print("a graph break")
    return Statistics(layers.noted(x).mean(), len(x))


class Shifted(nn.Module):
    @compile(backend="aot_eager")
    def forward(self, x):
        return x + statistics(x).mean if x.sum() > 0 else x - 1


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, required=True)
    steps = parser.parse_args().steps
    model = torch.compile(layers.Classifier(8), backend="aot_eager")
    stem = nn.Linear(8, 8)
    optimizer = torch.optim.Adam([*model.parameters(), *stem.parameters()])
    for _ in range(steps):
        optimizer.zero_grad()
        logits = model(stem(torch.randn(6, 8)), scale=2.0)["logits"]
        nn.functional.cross_entropy(logits, torch.randint(3, (6,))).backward()
        optimizer.step()
    os.mkdir("checkpoints")
    torch.save(model._orig_mod.state_dict(), "checkpoints/last.pt")
    with open("log.txt", "a") as log:
        log.write("trained\n")

    average = copy.deepcopy(model).eval()
    stem.compile(backend="aot_eager")
    with torch.inference_mode(), torch.autocast("cpu"):
        average(stem(torch.randn(6, 8)))
    statistics(Shifted()(torch.ones(4)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
