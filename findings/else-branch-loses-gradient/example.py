import paddle


def loss(x):
    extra_weight = paddle.zeros([2]) if x.max() < 1 else x * 2
    return (x * (1 + extra_weight)).sum()


def gradient(function):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    function(x).backward()
    return x.grad.tolist()


eager = gradient(loss)
compiled = gradient(paddle.jit.to_static(loss, full_graph=True))
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
