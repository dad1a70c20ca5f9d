import torch


def add_hour_of_day(x, hours):
    return x + int(hours % 24)


x = torch.zeros(1)
times = [1.5, 26.5, 51.25]
fast = torch.compile(add_hour_of_day)
eager = torch.cat([add_hour_of_day(x, hours) for hours in times])
compiled = torch.cat([fast(x, hours) for hours in times])
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
