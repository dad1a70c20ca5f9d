"""A checkpoint recomputes another dropout mask: https://github.com/pytorch/pytorch/issues/198333"""

import sys

import torch
from torch.utils.checkpoint import checkpoint

torch.set_default_device(sys.argv[1])


def drop(x):
    return torch.nn.functional.dropout(x.mT.contiguous(), 0.25)


@torch.compile
def checkpointed(x):
    return checkpoint(drop, x, use_reentrant=False)


checkpointed(torch.ones(8, 64, 4096, requires_grad=True)).sum().backward()
