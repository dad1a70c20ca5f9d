import torch


class InitialState(torch.nn.Module):
    def forward(self, batch, initial):
        state = torch.empty_like(batch)
        state.copy_(initial.relu())
        return state


model, args = InitialState().eval(), (torch.zeros(2, 3), torch.tensor([1.0, 2.0, 3.0]))
eager = model(*args)
(exported,) = torch.onnx.export(model, args, dynamo=True, verbose=False)(*args)
print(f"eager:    {eager.tolist()}\nexported: {exported.tolist()}")
torch.testing.assert_close(exported, eager)
