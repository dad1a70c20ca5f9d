import tempfile

import numpy as np
import paddle


def activation(x):
    h = paddle.nn.functional.relu(x)
    return h * paddle.erf(h)


x = paddle.to_tensor([1.0, 2.0, 3.0])
with tempfile.TemporaryDirectory() as folder:
    paddle.jit.save(paddle.jit.to_static(activation, full_graph=True), f"{folder}/m", input_spec=[x])
    config = paddle.inference.Config(f"{folder}/m.json", f"{folder}/m.pdiparams")
    predictor = paddle.inference.create_predictor(config)
eager, predicted = activation(x).numpy(), predictor.run([x])[0].numpy()
print(f"eager:     {eager}\npredictor: {predicted}")
np.testing.assert_allclose(predicted, eager, rtol=1e-5)
