import torch


def probabilities(quantized_logits):
    return torch.softmax(quantized_logits / 16, dim=-1)


logits = torch.tensor([-100, 20, 100], dtype=torch.int8)
eager = probabilities(logits)
compiled = torch.compile(probabilities)(logits)
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
