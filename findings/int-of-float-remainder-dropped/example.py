import torch


def minutes_and_seconds(durations):
    total = durations.sum().item()
    return int(total // 60), int(total % 60)


durations = torch.tensor([60.0, 65.5])
eager = minutes_and_seconds(durations)
compiled = torch.compile(minutes_and_seconds, fullgraph=True)(durations)
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
