import numpy as np
import paddle

linear = paddle.nn.Linear(2, 2, weight_attr=paddle.nn.initializer.Constant(1.0))


def block(x):
    h = linear(x)
    return h, h + x


x = paddle.to_tensor([[1.0, 2.0]])
eager, _ = block(x)
compiled, _ = paddle.jit.to_static(block, full_graph=True)(x)
print(f"eager:    {eager.tolist()}\ncompiled: {compiled.tolist()}")
np.testing.assert_allclose(compiled.numpy(), eager.numpy())
