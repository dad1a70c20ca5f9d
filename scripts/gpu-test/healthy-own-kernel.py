"""A Triton kernel of the user's, which overwrites a tensor that the graph also reads. It needs a GPU."""

import sys

import torch
import triton
import triton.language as tl

torch.set_default_device(sys.argv[1])


@triton.jit
def negate(data, length, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(data + places, -tl.load(data + places, places < length), places < length)


@torch.compile
def old_minus_new(x):
    old = x.exp()
    negate[(triton.cdiv(len(x), 64),)](x, len(x), BLOCK=64)
    return old - x


for length in (500, 500, 900):
    old_minus_new(torch.randn(length))
