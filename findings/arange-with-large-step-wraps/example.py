import torch


def timestamps(start_ns):
    return start_ns + torch.arange(32) * 1_000_000_000


start_ns = torch.tensor(0)
eager = timestamps(start_ns)
compiled = torch.compile(timestamps)(start_ns)
print(f"eager:    {eager[:5].tolist()}\ncompiled: {compiled[:5].tolist()}")
torch.testing.assert_close(compiled, eager)
