"""Exits 1 while paddle.jit.to_static differs from eager, 0 once that is fixed, and 125 if it cannot tell."""
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))

import paddle


def f(x, y):
    t = x * y
    x[...] = 2
    return t


def backward(*tensors):
    """Each element gets its own seed, since ones would hide a permutation."""
    terms = []
    for i, t in enumerate(tensors):
        if paddle.is_tensor(t) and not t.stop_gradient and (t.is_complex() or t.is_floating_point()):
            seeds = (paddle.arange(t.size).reshape(t.shape) + 10 * i) % 97 + 1
            t = t.real() - 2 * t.imag() if t.is_complex() else t
            terms.append((t.astype("float64") * seeds.astype("float64")).sum())
    if terms:
        sum(terms).backward()


def run(fn):
    x = paddle.to_tensor([1], dtype="float32")
    y = paddle.to_tensor([11], dtype="float32")
    y.stop_gradient = False
    result = fn(x, y)
    backward(result, x)
    return {
        "x": x.numpy(),
        "y": y.numpy(),
        "result": result.numpy(),
        "gradient(y)": gradient(y).numpy(),
    }


def gradient(leaf):
    return paddle.zeros_like(leaf) if leaf.grad is None else leaf.grad


def outcome(fn):
    try:
        return run(fn)
    except Exception as error:
        return error


paddle.set_device("cpu")
compiled = paddle.jit.to_static(f, full_graph=True, backend=None)
eager = outcome(f)
print("eager: ", repr(eager))
static = outcome(compiled)
print("static:", repr(static))
sys.exit(isinstance(eager, Exception) != isinstance(static, Exception))
