import paddle


def total(x, axis):
    return x.sum(axis=axis)


x = paddle.to_tensor([[1.0, 2.0], [30.0, 40.0]])
static_total = paddle.jit.to_static(total, full_graph=True)
eager = [total(x, axis).tolist() for axis in (-2, -1)]
compiled = [static_total(x, axis).tolist() for axis in (-2, -1)]
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
