import paddle


def network(x, gain):
    for _ in range(12):  # The default mode does not compile a graph of only a few ops.
        x = x + 1
    return x * min(gain, 1.0)


x, gains = paddle.zeros([]), [2.0, 0.5, 0.25]
static_network = paddle.jit.to_static(network)
eager = [network(x, gain).item() for gain in gains]
compiled = [static_network(x, gain).item() for gain in gains]
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
