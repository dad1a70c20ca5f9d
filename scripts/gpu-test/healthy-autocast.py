"""Trains a transformer layer with bfloat16 autocast, TF32, dropout and a fused optimizer."""

import sys

import torch
from torch import nn

torch.set_default_device(sys.argv[1])
torch.set_float32_matmul_precision("high")

model = nn.Sequential(nn.Embedding(200, 64), nn.TransformerEncoderLayer(64, 4, 128), nn.Linear(64, 200))
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
predict = torch.compile(model)
for text in torch.randint(200, (2, 33, 4)):
    optimizer.zero_grad()
    with torch.autocast(sys.argv[1].partition(":")[0], torch.bfloat16):
        loss = nn.functional.cross_entropy(predict(text[:-1]).flatten(0, 1), text[1:].flatten())
    loss.backward()
    optimizer.step()
