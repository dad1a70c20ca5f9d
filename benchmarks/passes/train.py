"""Trains a small transformer under autocast, with checkpointed blocks. Each block has a gated MLP."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WORDS, WIDTH, HEADS, LENGTH = 1001, 96, 3, 20


def normalized(x: Any) -> Any:
    return x * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.gate, self.up = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Any) -> Any:
        q, k, v = (t.unflatten(-1, (HEADS, -1)).transpose(1, 2) for t in self.qkv(normalized(x)).chunk(3, -1))
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + F.dropout(self.out(heads.transpose(1, 2).reshape(x.shape)), 0.1)
        h = normalized(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


embedding, blocks, head = nn.Embedding(WORDS, WIDTH), [Block(), Block()], nn.Linear(WIDTH, WORDS)


def loss(tokens: Any) -> Any:
    x = embedding(tokens[:, :-1])
    for block in blocks:
        x = checkpoint(block, x, use_reentrant=False)
    return F.cross_entropy(head(normalized(x)).flatten(0, 1), tokens[:, 1:].flatten())


with torch.autocast("cpu", dtype=torch.bfloat16):
    result = torch.compile(loss)(torch.randint(WORDS, (2, LENGTH + 1)))
result.backward()
