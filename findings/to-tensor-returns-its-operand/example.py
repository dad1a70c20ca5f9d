import paddle


def mask_first(scores):
    masked = paddle.to_tensor(scores)
    masked[0] = 0
    return masked


eager, compiled = paddle.to_tensor([1.0, 2.0]), paddle.to_tensor([1.0, 2.0])
mask_first(eager)
paddle.jit.to_static(mask_first, full_graph=True)(compiled)
print(f"argument after eager:    {eager.tolist()}\nargument after compiled: {compiled.tolist()}")
assert compiled.tolist() == eager.tolist()
