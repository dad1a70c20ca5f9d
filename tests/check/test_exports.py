"""`check` compares exported and saved models with the eager ones."""

import subprocess

import pytest

pytestmark = pytest.mark.framework


def test_healthy_exports_agree_and_the_script_is_not_disturbed(conform, project, torch_python):
    output = conform("check", "--python", torch_python, "deploy_torch.py", status=0, cwd=project).stdout
    assert "agree (17 compiled calls)" in output  # Five of them are on example inputs.
    assert "Head writes to its inputs, but ONNX Runtime doesn't promise to" in output


LEFT_OUT = """
import contextlib, copy, sys
import numpy as np, onnx, onnxruntime

x = torch.randn(2, 4)
model = torch.nn.Linear(4, 4)
program = torch.export.export(model, (x,))
program.module()(x).sum().backward()

transformed = program.module()
[node] = transformed.graph.find_nodes(op="call_function", target=torch.ops.aten.linear.default)
node.args = node.args[:2]
transformed.recompile()
transformed(x)

torch.onnx.export(model, (x,), "model.onnx", input_names=["x"], dynamo=False)
with contextlib.suppress(Exception):
    onnxruntime.InferenceSession("model.onnx").run(None, {"x": np.ones((3, 4), "float32")})
rounded = onnx.load("model.onnx")
weight = rounded.graph.initializer[0]
options = onnxruntime.SessionOptions()
zeros = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros(weight.dims, "float32"))
options.add_initializer(weight.name, zeros)
onnxruntime.InferenceSession("model.onnx", options).run(None, {"x": x.numpy()})
weight.raw_data = onnx.numpy_helper.to_array(weight).round(1).tobytes()
onnx.save(rounded, "model.onnx")
onnxruntime.InferenceSession("model.onnx").run(None, {"x": x.numpy()})

class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.zeros(1))

    def forward(self, x):
        return x + self.count.add_(1)

torch.onnx.export(Counter(), (x,), "counter.onnx", input_names=["x"], dynamo=False)
session = onnxruntime.InferenceSession("counter.onnx")
for _ in range(2):
    session.run(None, {"x": x.numpy()})

class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.ones(4)

    def forward(self, x):
        return x * self.scale

rescaled = torch.export.export(Scaled(), (x,)).module()
rescaled.scale = torch.zeros(4)
rescaled(x)

# ONNX Runtime has no Erf for float64. A call of another export must not make up for that.
class Erf(torch.nn.Module):
    def forward(self, x):
        return x.erf()

for example in (x.double(), x):
    torch.onnx.export(Erf(), (example,), "erf.onnx", input_names=["x"], dynamo=False)
onnxruntime.InferenceSession("erf.onnx").run(None, {"x": x.numpy()})

# A real package would take half a minute to compile, and the attempt is enough.
try:
    torch._C._aoti.AOTIModelPackageLoader.run("no loader", [x])
except (TypeError, RuntimeError):
    pass

sys.modules["onnxruntime"] = None
torch.onnx.export(torch.nn.ReLU(), (x,), "relu.onnx", dynamo=False)
"""


def test_what_cannot_be_compared_with_the_eager_model_neither_passes_nor_diverges(check_torch):
    rule = check_torch(LEFT_OUT, status=2)["rule"]
    for words in (
        "the gradients of the exported Linear",
        "a model in torch.export that was changed after its export",
        "a call of Linear that ONNX Runtime declines",
        "a model in ONNX Runtime that was changed after its export",
        "a model in ONNX Runtime whose options may replace weights",
        "export 1 of Erf",
        "calls that go directly to the loader of an AOTInductor package",
        "the state that Counter carries from call to call",
        "the ONNX export of ReLU, since onnxruntime is not installed",
    ):
        assert words in rule


# https://github.com/pytorch/pytorch/issues/122784
TRANSPOSED = """
class Weighted(torch.nn.Module):
    def forward(self, table):
        return (table * 2).sum(1)

program = torch.export.export(Weighted(), (torch.ones(2, 3, dtype=torch.int64),))
quickly = {"aot_inductor.compile_wrapper_opt_level": "O0", "aot_inductor.precompile_headers": False}
path = torch._inductor.aoti_compile_and_package(program, inductor_configs=quickly)
package = torch._inductor.aoti_load_package(path)
package(torch.arange(6).view(2, 3))
package(torch.arange(6).view(3, 2).t())
"""


def test_aotinductor_ignores_the_strides_of_a_later_input(check_torch):
    line = check_torch(TRANSPOSED, status=1)
    assert line["title"] == "call 2 of Weighted in AOTInductor gives wrong values for result"
    assert line["target"] == "torch-aotinductor"


CLIPPED = """
    import paddle

    class Limiter(paddle.nn.Layer):
        def forward(self, signal):
            louder = signal * 3
            louder.clip_(-1, 1)
            return louder + 1

    paddle.jit.save(Limiter(), "limiter", [paddle.static.InputSpec([None, 8])])
"""


def test_a_saved_model_that_is_never_called_lacks_a_clip(check, paddle_python, script, project):
    line = check(paddle_python, script(CLIPPED), "--time", "1s", "--out", "out", status=1)
    assert line["title"].startswith("Limiter in paddle.jit.load, on example inputs, gives wrong values")
    assert (line["stage"], line["origin"]["write"]["line"]) == ("to_static", 6)
    repro = subprocess.run([paddle_python, project / "out/repro.py"], capture_output=True, text=True)
    assert repro.returncode == 1 and "They differ" in repro.stderr


SERVED = """
    import numpy as np
    import paddle

    layers = paddle.nn.Linear(3, 4), paddle.nn.BatchNorm1D(4), paddle.nn.Dropout()
    net = paddle.jit.to_static(paddle.nn.Sequential(*layers), full_graph=True)
    net.eval()
    net(paddle.ones([2, 3]))
    paddle.jit.save(net, "last_call")
    net.train()
    paddle.jit.save(net, "net", [paddle.static.InputSpec([None, 3], name="x")])
    layers[0].weight.set_value(paddle.zeros([3, 4]))

    loaded = paddle.jit.load("net")
    loaded(paddle.randn([5, 3]))
    predictor = paddle.inference.create_predictor(paddle.inference.Config("net.json", "net.pdiparams"))
    predictor.run([paddle.randn([1, 3])])
    predictor.get_input_handle("x").copy_from_cpu(np.random.default_rng().random((2, 3), "float32"))
    predictor.run()

    loaded.parameters()[0].set_value(loaded.parameters()[0] + 1)
    loaded(paddle.randn([5, 3]))
    config = paddle.inference.Config("net.json", "net.pdiparams")
    config.enable_onednn_bfloat16()
    paddle.inference.create_predictor(config)
"""


def test_a_saved_paddle_model_is_compared_until_the_script_changes_it(
    conform, paddle_python, script, project
):
    result = conform("check", "--python", paddle_python, script(SERVED), "--no-reduce", status=2, cwd=project)
    assert "agree (6 compiled calls)" in result.stdout
    assert result.stderr.endswith(
        ": not compared: a model in paddle.jit.load that was changed after its export, or that this process "
        "did not export; a model in Paddle Inference whose options may replace weights or lower precision\n"
    )


MISTRANSLATED = """
    import torch

    class Wave(torch.nn.Module):
        def forward(self, x):
            return x.sin()

    torch.onnx.register_custom_op_symbolic("aten::sin", lambda graph, x: graph.op("Cos", x), 9)
    torch.onnx.export(Wave(), (torch.randn(3),), "wave.onnx", dynamo=False)
"""


def test_a_planted_fault_in_the_conversion_to_onnx_goes_to_its_tracker(check, torch_python, script, project):
    line = check(torch_python, script(MISTRANSLATED), "--time", "1s", "--out", "out", status=1)
    assert (line["target"], line["stage"]) == ("torch-onnx", "conversion")
    report = (project / "out/report.md").read_text()
    assert "File this report with PyTorch" in report and "PyTorch's conversion to ONNX" in report
    assert "They differ" in (project / "out/repro.py").read_text()


SUMMING = """
    import torch

    class SumPool(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.avg_pool2d(x, 2, divisor_override=1)

    torch.onnx.export(SumPool(), (torch.ones(1, 1, 2, 2),), "pool.onnx")
"""


def test_a_known_bug_of_the_conversion_to_onnx_is_recognized_by_its_signature(
    check, torch_python, script, root
):
    line = check(torch_python, script(SUMMING), "--time", "1s", "--corpus", root / "corpus/onnx", status=1)
    assert (line["origin"]["op"], line["origin"]["pass"]) == ("aten.avg_pool2d", "translation")
    assert line["known"]["id"] == "onnx-avg-pool-ignores-divisor"
