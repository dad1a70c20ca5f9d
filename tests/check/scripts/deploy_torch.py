"""Healthy uses of torch.export and ONNX. The script fails if the check disturbs it."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import torch

calls = []
gain = 2.0


class Decoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(4, 4)
        self.register_buffer("total", torch.zeros(4))

    def forward(self, batch, *, shift, scale):
        calls.append(1)
        self.total.add_(batch["x"].sum(0))
        batch["written"].mul_(2)
        return {"y": self.project(batch["x"]) * scale * gain + self.total - shift, "none": None}


def batch(rows):
    return {"x": torch.randn(rows, 4), "written": torch.ones(2)}


model, example, keywords = Decoder(), batch(3), {"scale": torch.randn(4), "shift": torch.randn(4)}
sizes = {"batch": {"x": {0: torch.export.Dim("rows")}, "written": None}, "scale": None, "shift": None}
random_state = torch.get_rng_state()
program = torch.export.export(model, (example,), keywords, dynamic_shapes=sizes)
assert len(calls) == 1 and not model.total.any() and example["written"].eq(1).all()
assert torch.equal(torch.get_rng_state(), random_state)

# The program shares its weights with the model, but the global's value is part of its graph.
gain = 3.0
model.load_state_dict(Decoder().state_dict())
for rows in (2, 5):
    program.module()(batch(rows), shift=torch.ones(4), scale=torch.randn(4))

buffer = io.BytesIO()
torch.export.save(program.run_decompositions(), buffer)
model.project.weight.data.zero_()
loaded = torch.export.load(io.BytesIO(buffer.getvalue())).module()
with torch.inference_mode():
    loaded(batch(2), **keywords)
del globals()["gain"]
loaded(batch(4), **keywords)
assert "gain" not in globals()


class Head(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.Dropout())

    def forward(self, x, unused, offset, factor=2):
        x.clamp_(min=0)
        return self.layers(x) * factor + offset, x.argmax(1)


# These weights and inputs differ from run to run.
system = np.random.default_rng()
head = Head()
head.layers[0].weight.data = torch.from_numpy(system.standard_normal((2, 4), "float32"))
examples = torch.randn(3, 4), torch.ones(1), torch.randn(2)
names = {"input_names": ["x", "unused", "offset"], "output_names": ["y", "best"]}
torch.onnx.export(head, examples, "legacy.onnx", dynamo=False, dynamic_axes={"x": [0]}, **names)
session = onnxruntime.InferenceSession(shutil.move("legacy.onnx", "moved.onnx"))
feed = {"x": system.standard_normal((5, 4), "float32"), "offset": np.ones(2, "float32")}
session.run(["y"], feed | {value.name: np.array(2) for value in session.get_inputs()[2:]})
feed |= {value.name: np.array(3) for value in session.get_inputs()[2:]}
with ThreadPoolExecutor(3) as pool:
    list(pool.map(lambda rows: session.run(None, feed | {"x": np.ones((rows, 4), "float32")}), range(1, 7)))

onnx_program = torch.onnx.export(head.eval(), examples[:1], kwargs={"offset": examples[2], "unused": None})
onnx_program(torch.randn(3, 4), offset=torch.randn(2))
