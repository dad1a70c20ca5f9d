"""Exits 1 while paddle.jit.to_static differs from eager, 0 once that is fixed, and 125 if it cannot tell."""
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))

import numpy as np
import paddle


def f(x):
    x.add_(paddle.full([], 1, x.dtype))


def run(fn):
    x = paddle.to_tensor([1], dtype="float32")
    fn(x)
    return {"x": x.numpy()}


paddle.set_device("cpu")
compiled = paddle.jit.to_static(f, full_graph=True, backend=None)
eager = run(f)
print("eager: ", eager)
static = run(compiled)
print("static:", static)
try:
    np.testing.assert_array_equal(static["x"], eager["x"], strict=True)
except AssertionError as difference:
    sys.exit(f"They differ: {difference}")
