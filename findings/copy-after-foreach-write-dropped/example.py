import torch


def decay_and_sync(online, target):
    torch._foreach_mul_([online, target], 0.5)
    target.copy_(online)


eager, compiled = torch.full([3], 100.0), torch.full([3], 100.0)
decay_and_sync(torch.ones(3), eager)
torch.compile(decay_and_sync)(torch.ones(3), compiled)
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
