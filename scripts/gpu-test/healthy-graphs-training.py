"""Trains with CUDA graphs, which overwrite each step's results in the next."""

import sys

import torch
from torch import nn

torch.set_default_device(sys.argv[1])

model = nn.Sequential(nn.Linear(32, 64), nn.BatchNorm1d(64), nn.SiLU(), nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
predict = torch.compile(model, mode="reduce-overhead")
for batch in torch.randn(5, 16, 32):
    optimizer.zero_grad()
    (predict(batch) - batch[:, :1]).square().mean().backward()
    optimizer.step()
