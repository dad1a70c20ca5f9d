"""A small GPT-2 of `transformers`, with random weights: decoding with a cache, or three training steps."""

import argparse

import torch
from transformers import GPT2Config, GPT2LMHeadModel

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--train", action="store_true")
parser.add_argument("--eager", action="store_true", help="compile nothing, for the baseline")
options = parser.parse_args()

config = GPT2Config(vocab_size=500, n_positions=64, n_embd=64, n_layer=2, n_head=4)
model = GPT2LMHeadModel(config).train(options.train)
model = model if options.eager else torch.compile(model)
tokens, cache = torch.randint(500, (2, 12)), None
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(3):
    if options.train:
        optimizer.zero_grad()
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
    else:
        with torch.no_grad():
            result = model(tokens, past_key_values=cache, use_cache=True)
        tokens, cache = result.logits[:, -1:].argmax(-1), result.past_key_values
