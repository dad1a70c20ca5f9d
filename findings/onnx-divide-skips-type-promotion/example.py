import torch


class Normalize(torch.nn.Module):
    def forward(self, pixels):
        return torch.divide(pixels, 255)


model, pixels = Normalize().eval(), torch.tensor([0, 51, 204, 255], dtype=torch.uint8)
eager = model(pixels)
(exported,) = torch.onnx.export(model, (pixels,), dynamo=True, verbose=False)(pixels)
print(f"eager:    {eager!r}\nexported: {exported!r}")
torch.testing.assert_close(exported, eager)
