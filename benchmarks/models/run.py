"""Runs one of the healthy models for a few steps, as a script for `conform-diff check`."""

from __future__ import annotations

import argparse
from typing import Any

import torch
from zoo import MODELS

STEPS = 3
PLANTED_FACTOR = 1.02


class WrongGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(_context: Any, tensor: Any) -> Any:
        return tensor.view_as(tensor)

    @staticmethod
    def backward(_context: Any, gradient: Any) -> Any:
        return gradient * PLANTED_FACTOR


def planted_backend(parameters: list[Any]) -> Any:
    """Inductor with a planted fault: the gradients of those parameters are 2% too large."""

    def backend(graph: Any, inputs: Any) -> Any:
        compiled = torch._dynamo.lookup_backend("inductor")(graph, inputs)
        return lambda *args: compiled(
            *(WrongGradient.apply(arg) if any(arg is p for p in parameters) else arg for arg in args)
        )

    return backend


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--autocast", action="store_true", help="run the model under bfloat16 autocast")
    parser.add_argument("--planted", action="store_true", help="plant an error in one weight's gradient")
    parser.add_argument("--eager", action="store_true", help="compile nothing, for the baseline")
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    make, trains = MODELS[options.model]
    model, step = make()
    model.train(trains)
    parameters = [p for p in model.parameters() if p.requires_grad]
    weights = [p for p in parameters if p.dim() > 1]
    backend = planted_backend([weights[len(weights) // 2]]) if options.planted else "inductor"
    compiled = model if options.eager else torch.compile(model, backend=backend)
    optimizer = torch.optim.AdamW(parameters)
    for _ in range(STEPS):
        with torch.set_grad_enabled(trains), torch.autocast("cpu", enabled=options.autocast):
            loss = step(compiled)
        if trains:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()


if __name__ == "__main__":
    main()
