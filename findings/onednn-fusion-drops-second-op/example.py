import tempfile

import paddle


def perimeter(width, height):
    return (width + height) * 2


args = [paddle.to_tensor([1, 2]), paddle.to_tensor([10, 20])]
with tempfile.TemporaryDirectory() as folder:
    paddle.jit.save(paddle.jit.to_static(perimeter, full_graph=True), f"{folder}/m", input_spec=args)
    config = paddle.inference.Config(f"{folder}/m.json", f"{folder}/m.pdiparams")
    predictor = paddle.inference.create_predictor(config)
eager, predicted = perimeter(*args).tolist(), predictor.run(args)[0].tolist()
print(f"eager:     {eager}\npredictor: {predicted}")
assert predicted == eager
