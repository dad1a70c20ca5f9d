"""An int64 range times a constant is computed in 32 bits: https://github.com/pytorch/pytorch/issues/175966"""

import sys

import torch

torch.set_default_device(sys.argv[1])


@torch.compile
def timestamps(start):
    return start + torch.arange(9) * 1_500_000_000


timestamps(torch.zeros(9, dtype=torch.int64))
