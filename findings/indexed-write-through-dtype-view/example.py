import torch


def store(cache, slots, bits):
    cache.view(torch.int16)[slots] = bits


slots = torch.tensor([0, 2])
bits = torch.tensor([1.5, -2.0], dtype=torch.float16).view(torch.int16)
eager, compiled = torch.zeros(4, dtype=torch.float16), torch.zeros(4, dtype=torch.float16)
store(eager, slots, bits)
torch.compile(store)(compiled, slots, bits)
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
