import torch


@torch.library.custom_op("demo::clear_", mutates_args=["t"])
def clear_(t: torch.Tensor) -> None:
    t.zero_()


def clear_header(message):
    clear_(message[:2])


eager, compiled = torch.arange(1, 9), torch.arange(1, 9)
clear_header(eager[3:])
torch.compile(clear_header)(compiled[3:])
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
