import paddle


def seconds_since_start(timestamps):
    start = paddle.to_tensor(1_700_000_050.0, dtype="float64")
    return timestamps - start


timestamps = paddle.to_tensor([1_700_000_051.0, 1_700_000_052.0], dtype="float64")
eager = seconds_since_start(timestamps).tolist()
compiled = paddle.jit.to_static(seconds_since_start, full_graph=True)(timestamps).tolist()
print(f"eager:    {eager}\ncompiled: {compiled}")
assert compiled == eager
