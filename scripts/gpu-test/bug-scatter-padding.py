"""A scatter also adds its padding lanes: https://github.com/pytorch/pytorch/issues/178871"""

import sys

import torch

torch.set_default_device(sys.argv[1])


@torch.compile(dynamic=False)
def total_by_group(values, bias, groups):
    return torch.zeros(1, 1).scatter_reduce(0, groups.unsqueeze(1), values + bias, "sum")


total_by_group(torch.rand(21, 1), torch.ones(1), torch.zeros(21, dtype=torch.int64))
