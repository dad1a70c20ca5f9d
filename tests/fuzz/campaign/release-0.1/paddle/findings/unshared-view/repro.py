"""Exits 1 while paddle.jit.to_static differs from eager, 0 once that is fixed, and 125 if it cannot tell."""
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))

import paddle


def f(x):
    v = x.as_real()
    return v


def run(fn):
    x = paddle.to_tensor([complex(1, 0)], dtype="complex64")
    result = fn(x)
    return {"result writes x": write_shows(result, x)}


def write_shows(a, b):
    """Whether a write to a changes b."""
    a.fill_(0)
    before = str(b.tolist())
    a.fill_(1)
    return str(b.tolist()) != before


paddle.set_device("cpu")
compiled = paddle.jit.to_static(f, full_graph=True, backend=None)
eager = run(f)
print("eager: ", eager)
static = run(compiled)
print("static:", static)
try:
    assert static["result writes x"] == eager["result writes x"], "shared memory"
except AssertionError as difference:
    sys.exit(f"They differ: {difference}")
