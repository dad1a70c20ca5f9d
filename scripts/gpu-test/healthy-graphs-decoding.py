"""Decodes with CUDA graphs, and a cache that each step writes in place."""

import sys

import torch
from torch import nn

torch.set_default_device(sys.argv[1])


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(32, 96)
        self.register_buffer("cache", torch.zeros(2, 8, 32))

    def forward(self, token, place):
        query, key, value = self.project(token).chunk(3, dim=1)
        self.cache[:, place] = torch.stack([key, value])
        scores = (query @ self.cache[0].T).masked_fill(torch.arange(8) > place, -torch.inf)
        return scores.softmax(dim=1) @ self.cache[1]


step = torch.compile(Attention(), mode="reduce-overhead")
token = torch.randn(1, 32)
with torch.no_grad():
    for place in range(6):
        token = step(token, torch.tensor([place])).clone()
