"""Exporters: a model is exported once and called again, under what its runtime promises."""

import json

import pytest

pytestmark = pytest.mark.framework


def vector(*data):
    return {"dtype": "float32", "shape": [len(data)], "data": list(data)}


def rules(*situations):
    return [{"name": when, "when": when, "source": "this test"} for when in situations]


VECTORS = {
    "x": vector(1, 2, 3),
    "same": vector(4, 5, 6),
    "longer": vector(1, 2, 3, 4),
    "cache": vector(0, 0, 0),
}


@pytest.fixture
def called_again(write_case):
    """Writes a case whose last call passes x, and whose earlier calls pass the given inputs."""

    def write(name, program, *earlier, **keys):
        held = list(keys.get("state", []))
        keys |= {"args": ["x", *held], "warmup": [[first, *held] for first in earlier]}
        return write_case(program, f"{name}.json", format=2, inputs=VECTORS, **keys)

    return write


@pytest.fixture
def healthy(called_again):
    """Cases that every runtime gets right. Some need one export, and others must not use the first."""
    accumulates = ["cache.add_(x)", "y = cache * 2", "return y"]
    return [
        called_again("writes", ["x[1:].mul_(2)", "y = x + 1", "return y"], "same"),
        called_again("buffer", accumulates, "same", "same", state={"cache": "buffer"}),
        called_again("weight", ["y = x + cache", "return y"], "same", state={"cache": "parameter"}),
        called_again("fixed-size", ["y = x * x", "return y"], "longer"),
        called_again("any-size", ["y = x * x", "return y"], "longer", dynamic=True),
    ]


@pytest.fixture
def out_of_range(called_again):
    """The exported graph holds only for the example's size, which ONNX Runtime doesn't check."""
    program = ["y = x * 2", "if x.size(0) > 3:", "    y = x * 5", "return y"]
    return called_again("out-of-range", program, "longer", dynamic=True)


@pytest.fixture
def runtime_file(tmp_path):
    def write(**keys):
        path = tmp_path / "runtime.json"
        path.write_text(json.dumps({"format": 1} | keys))
        return path

    return write


def verdicts(lines):
    return [line["verdict"] for line in lines]


def test_torch_export_shows_writes_to_arguments_and_buffers(run_on, healthy, out_of_range):
    lines = run_on("torch-export", *healthy, out_of_range, status=0)
    assert verdicts(lines) == ["agree"] * 6
    assert lines[1]["static"]["inputs"]["cache"] == vector(9, 12, 15)


def test_torch_export_declines_an_op_that_it_cannot_trace_with_dynamic_shapes(run_on, write_case):
    case = write_case(["a, b = geqrf(x.diag())", "return a"], format=2, inputs={"x": vector(1, 2, 3)}, dynamic=True)
    (line,) = run_on("torch-export", case, status=0)
    assert line["verdict"] == "refused"
    assert "no kernel for fake tensors" in line["rule"]


def test_onnx_runtime_agrees_and_declines(run_on, healthy, out_of_range, write_case):
    shorts = {"x": {"dtype": "int16", "shape": [2], "data": [1, -2]}}
    unsigned = {"x": {"dtype": "uint8", "shape": [2], "data": [1, 2]}}
    custom = {"twice": {"args": ["p"], "program": ["q = p * 2", "return q"]}}
    declined = [
        write_case(["y = x.relu()", "return y"], "kernel.json", inputs=shorts),
        write_case(["y = ops.twice(x)", "return y"], "custom.json", format=2, custom_ops=custom),
        write_case(["y = x.relu()", "return y"], "dtype.json", inputs=unsigned),
        write_case(["y = histc(x)", "return y"], "arguments.json", format=2),
    ]
    lines = run_on("torch-onnx", *healthy, out_of_range, *declined, status=0)
    assert verdicts(lines) == ["agree"] * 6 + ["refused"] * 4
    assert lines[0]["static"]["inputs"]["x"] == vector(1, 4, 6)
    assert "no kernel" in lines[6]["rule"]
    assert "no ONNX translation" in lines[7]["rule"]
    assert "doesn't define an op" in lines[8]["rule"]
    assert "declines some arguments" in lines[9]["rule"]


def test_a_runtime_needs_one_file_and_what_it_bakes_in_is_found(
    conform, conform_json, runtime_file, called_again, healthy, torch_python, run_script
):
    """A tracer records a tensor's value as a constant once Python has seen it."""
    target = runtime_file(
        framework="torch",
        helper=["from torch.fx.experimental.proxy_tensor import make_fx"],
        export="make_fx(model, _error_on_data_dependent_ops=False)(*args)",
        constructs=["state", "numbers"],
        unpromised=rules("argument-writes-are-lost", "buffer-writes-are-lost", "aliasing-differs"),
    )
    bakes_value = ["y = x * x[0].item()", "return y"]
    cases = [called_again("once", bakes_value), called_again("again", bakes_value, "same")]
    lines = conform_json("run", *healthy[:4], *cases, "--target", target, "--python", torch_python, status=1)
    assert verdicts(lines) == ["agree"] * 5 + ["diverge"]
    assert lines[-1]["static"]["outputs"] == [vector(4, 8, 12)]

    script = conform("repro", cases[1], "--target", target, status=0).stdout
    done = run_script(torch_python, script)
    assert done.returncode == 1
    assert "They differ" in done.stderr


def test_a_paddle_runtime_needs_one_file(conform_json, runtime_file, healthy, paddle_python):
    helper = [
        "import tempfile",
        "def saved_and_loaded(model, shapes):",
        "    with tempfile.TemporaryDirectory() as folder:",
        "        paddle.jit.save(model, folder + '/model', input_spec=shapes)",
        "        loaded = paddle.jit.load(folder + '/model')",
        "    return lambda *args: paddle.utils.flatten(loaded(*args))",
    ]
    target = runtime_file(
        framework="paddle",
        helper=helper,
        export="saved_and_loaded(model, shapes)",
        constructs=["state"],
        unpromised=rules("argument-writes-are-lost", "buffer-writes-are-lost", "aliasing-differs"),
    )
    # to_static drops the in-place calls of the first two cases, which the corpus records.
    lines = conform_json("run", *healthy[2:], "--target", target, "--python", paddle_python, status=0)
    assert verdicts(lines) == ["agree"] * 3


def test_a_file_that_compiles_with_the_helpers_of_torch_export_still_has_them(
    conform, runtime_file, write_case
):
    step = "lambda *args: torch.export.export(Model(), args, dynamic_shapes=any_size(args)).module()(*args)"
    target = runtime_file(extends="torch-export", compile=step)
    script = conform("repro", write_case(["return x"], dynamic=True), "--target", target, status=0).stdout
    assert "def forward(self, *args):" in script
    assert "def any_size(args):" in script
    assert "export_model" not in script


def test_a_missing_runtime_is_named(conform, write_case, paddle_python):
    done = conform(write_case(["return x"]), "--target", "torch-onnx", "--python", paddle_python, status=3)
    assert "lacks the package onnx" in done.stderr
    assert "scripts/setup.sh onnx" in done.stderr
