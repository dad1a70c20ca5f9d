"""Sums by index, whose atomic additions round differently in each run."""

import sys

import torch

torch.set_default_device(sys.argv[1])


@torch.compile
def gather_messages(features, weight, senders, receivers):
    messages = (features @ weight)[senders]
    return torch.zeros_like(features).index_add(0, receivers, messages).tanh()


features = torch.randn(1000, 32, requires_grad=True)
senders, receivers = torch.randint(1000, (2, 50_000))
gather_messages(features, torch.randn(32, 32) / 40, senders, receivers).square().sum().backward()
