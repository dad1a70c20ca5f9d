"""Exits 1 while paddle.jit.to_static differs from eager, 0 once that is fixed, and 125 if it cannot tell."""
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))

import numpy as np
import paddle


def f(x, y):
    paddle.diff(x, out=y)


def run(fn):
    x = paddle.to_tensor([1, 2], dtype="float32")
    y = paddle.to_tensor([11], dtype="float32")
    fn(x, y)
    return {"y": y.numpy()}


def error(values, exact):
    return np.nan_to_num(abs(np.array(values.tolist()) - exact)).max(initial=0)


paddle.set_device("cpu")
compiled = paddle.jit.to_static(f, full_graph=True, backend=None)
eager = run(f)
print("eager: ", eager)
static = run(compiled)
print("static:", static)
try:
    assert static["y"].shape == eager["y"].shape, "the shape of y"
    assert static["y"].dtype == eager["y"].dtype, "the dtype of y"
    float64 = np.reshape([1], [1])
    if error(static["y"], float64) > error(eager["y"], float64):
        np.testing.assert_allclose(static["y"], eager["y"], rtol=1e-05, atol=1e-08)
except AssertionError as difference:
    sys.exit(f"They differ: {difference}")
