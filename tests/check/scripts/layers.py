"""A helper module for compile_styles.py and the scripts in test_diagnosis.py."""

import torch
from torch import nn

calls = []


class Classifier(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(width, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.3))
        self.head = nn.Linear(16, 3)
        self.steps = 0

    def forward(self, x, scale=1.0):
        self.steps += 1
        hidden = self.body(x)
        return {"logits": self.head(hidden) * scale, "hidden": hidden}


def noted(x):
    calls.append(x.sum())
    return x


def every_third(x):
    x.mul_(2)
    return torch.as_strided_copy(x, (2,), (3,))
