"""A backend with a planted fault, which makes one gradient 1% too large."""

import sys

import torch
from torch._dynamo.backends.common import aot_autograd

torch.set_default_device(sys.argv[1])


def too_large(graph, _inputs):
    return lambda *arguments: [gradient * 1.01 for gradient in graph(*arguments)]


@torch.compile(backend=aot_autograd(fw_compiler=lambda graph, _: graph.forward, bw_compiler=too_large))
def energy(x):
    return x.sin().sum()


energy(torch.randn(100, requires_grad=True)).backward()
