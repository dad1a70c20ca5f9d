"""Exits 1 while paddle.jit.to_static differs from eager, 0 once that is fixed, and 125 if it cannot tell."""
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(125))

import paddle


def f(x):
    n = x.shape[0]
    n2 = bool(n)
    n3 = abs(n2)


def run(fn):
    x = paddle.to_tensor([1], dtype="float32")
    fn(x)
    return {"x": x.numpy()}


def any_size(args):
    def spec(a):
        return paddle.static.InputSpec([None] * a.ndim, a.dtype, stop_gradient=a.stop_gradient)

    return paddle.utils.map_structure(lambda a: spec(a) if paddle.is_tensor(a) else a, list(args))


paddle.set_device("cpu")
compiled = lambda *args: paddle.jit.to_static(f, input_spec=any_size(args), full_graph=True, backend=None)(*args)
print("eager: ", run(f))
try:
    print("static:", run(compiled))
except Exception as error:
    print("static:", repr(error))
    sys.exit(1 if type(error).__name__ == "TypeError" else 125)
