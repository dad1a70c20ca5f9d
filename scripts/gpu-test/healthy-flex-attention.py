"""Flex attention over a sliding window in float16. Its backward pass needs a GPU."""

import sys

import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

torch.set_default_device(sys.argv[1])


def is_near(_batch, _head, query, key):
    return (query - key).abs() < 100


window = create_block_mask(is_near, None, None, 256, 256, device=sys.argv[1])
trains = sys.argv[1] != "cpu"
operands = [torch.randn(1, 2, 256, 64, dtype=torch.float16, requires_grad=trains) for _ in range(3)]
attended = torch.compile(flex_attention)(*operands, block_mask=window)
if trains:
    attended.float().square().sum().backward()
