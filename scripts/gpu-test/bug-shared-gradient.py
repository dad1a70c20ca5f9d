"""Part of a shared table's gradient is never written: https://github.com/pytorch/pytorch/issues/193061"""

import sys

import torch

torch.set_default_device(sys.argv[1])


@torch.compile
def modulate_twice(x, table):
    shift_1, scale_1, shift_2, scale_2 = table.chunk(4, dim=1)
    x = torch.layer_norm(x, [1024]) * (1 + scale_1) + shift_1
    return torch.layer_norm(x, [1024]) * (1 + scale_2) + shift_2


x, table = (torch.randn(1, rows, 1024, requires_grad=True) for rows in (32768, 4))
modulate_twice(x, table).backward(torch.randn_like(x))
