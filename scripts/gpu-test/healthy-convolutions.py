"""Trains channels-last convolutions, for which cuDNN may use TF32."""

import sys

import torch
from torch import nn

torch.set_default_device(sys.argv[1])

stem = [nn.Conv2d(3, 32, 5, stride=2), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)]
model = nn.Sequential(*stem, nn.Conv2d(32, 32, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())
optimizer = torch.optim.SGD(model.to(memory_format=torch.channels_last).parameters(), lr=0.05)
classify = torch.compile(model)
for images in torch.randn(2, 8, 3, 64, 64):
    optimizer.zero_grad()
    nn.functional.cross_entropy(classify(images), torch.randint(32, (8,))).backward()
    optimizer.step()
