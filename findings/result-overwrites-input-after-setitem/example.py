import numpy as np
import paddle


def metric(prediction):
    return (prediction.detach() * 100).mean()


eager, compiled = paddle.to_tensor([0.25, 0.5]), paddle.to_tensor([0.25, 0.5])
metric(eager)
paddle.jit.to_static(metric, full_graph=True)(compiled)
print(f"argument after eager:    {eager.tolist()}\nargument after compiled: {compiled.tolist()}")
np.testing.assert_allclose(compiled.numpy(), eager.numpy())
