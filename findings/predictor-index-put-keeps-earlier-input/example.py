import tempfile

import paddle


def mask(scores, banned):
    return paddle.index_put(scores, (banned,), paddle.zeros([1]))


banned = paddle.to_tensor([0])
requests = [[paddle.to_tensor(scores), banned] for scores in ([1.0, 2.0, 3.0], [10.0, 20.0, 30.0])]
with tempfile.TemporaryDirectory() as folder:
    paddle.jit.save(paddle.jit.to_static(mask, full_graph=True), f"{folder}/m", input_spec=requests[0])
    config = paddle.inference.Config(f"{folder}/m.json", f"{folder}/m.pdiparams")
    predictor = paddle.inference.create_predictor(config)
eager = [mask(*request).tolist() for request in requests]
predicted = [predictor.run(request)[0].tolist() for request in requests]
print(f"eager:     {eager}\npredictor: {predicted}")
assert predicted == eager
