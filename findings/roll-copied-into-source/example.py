import torch


def advance(ring):
    ring.copy_(ring.roll(1))


eager = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
compiled = eager.clone()
advance(eager)
torch.compile(advance)(compiled)
print(f"eager:    {eager.tolist()}\ncompiled: {compiled.tolist()}")
torch.testing.assert_close(compiled, eager)
