import torch


class SumPool(torch.nn.Module):
    def forward(self, tokens):
        return tokens.sum(dim=1)


model, tokens = SumPool().eval(), torch.ones(2, 3, dtype=torch.float16)
eager = model(tokens)
(exported,) = torch.onnx.export(model, (tokens,), dynamo=True, verbose=False)(tokens)
print(f"eager:    {eager.dtype}\nexported: {exported.dtype}")
torch.testing.assert_close(exported, eager)
