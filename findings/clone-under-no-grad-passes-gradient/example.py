import paddle


def loss(x):
    with paddle.no_grad():
        target = x.clone()
    return (x * target).sum()


def gradient(function):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    function(x).backward()
    return x.grad.tolist()


eager = gradient(loss)
compiled = gradient(paddle.jit.to_static(loss, full_graph=True))
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
