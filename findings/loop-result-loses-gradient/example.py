import paddle


def loss(x):
    total = paddle.zeros([2])
    while total.sum() < 9:
        total = total + x
    return total.sum() + x.sum()


def gradient(function):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    function(x).backward()
    return x.grad.tolist()


eager = gradient(loss)
compiled = gradient(paddle.jit.to_static(loss, full_graph=True))
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
