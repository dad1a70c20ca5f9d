import torch


@torch.library.custom_op("demo::advance_", mutates_args=["state"])
def advance_(state: torch.Tensor) -> None:
    state.add_(10)


def step(previous, state):
    previous.copy_(state)
    advance_(state)


eager, compiled = torch.zeros(3), torch.zeros(3)
step(eager, torch.arange(3.0))
torch.compile(step)(compiled, torch.arange(3.0))
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
