"""Data rules and threads hold from the case file to the worker, the reducer and the repro."""

import json

import pytest

pytestmark = pytest.mark.framework

RULES = {
    "bool": {"rule": "random", "low": 0, "high": 1},
    "int8": {"rule": "cycle", "low": -128, "high": 127, "seed": 5, "stride": 77},
    "int64": {"rule": "random", "low": -(2**31), "high": 2**31 - 1, "seed": 2**31 - 1, "scale": 3},
    "bfloat16": {"rule": "random", "low": -9, "high": 9, "seed": 1, "scale": 0.125},
    "float32": {"rule": "cycle", "low": 1, "high": 600, "stride": 7, "scale": 0.5},
    "complex64": {"rule": "random", "low": 2, "high": 4},
}


@pytest.mark.parametrize("target", ["torch-aot", "paddle"])
def test_the_engine_the_worker_and_a_repro_make_the_same_elements(
    conform, run_on, run_script, python_of, write_case, target
):
    inputs = {
        f"x_{dtype}": {"dtype": dtype, "shape": [3, 200], "data": rule} for dtype, rule in RULES.items()
    }
    inputs["x_scalar"] = {"dtype": "float32", "shape": [], "data": RULES["float32"]}
    case = write_case(["y = x_float32 + 1", "return y"], inputs=inputs, format=2)
    [line] = run_on(target, case, status=0)
    expected = line["reference"]["inputs"]
    assert line["eager"]["inputs"] == expected

    script = conform("repro", case, "--target", target, status=0).stdout
    making = script[: script.index("    result = fn(")]
    shown = ", ".join(f"{name}.flatten().tolist()" for name in expected)
    if target == "paddle":  # Paddle would list the bits of a bfloat16.
        shown = shown.replace("x_bfloat16", "x_bfloat16.astype('float32')")
    dump = "import json\nprint(json.dumps(run(f), default=lambda z: dict(re=z.real, im=z.imag)))"
    done = run_script(python_of(target), f"{making}    return [{shown}]\n{dump}")
    assert json.loads(done.stdout) == [tensor["data"] for tensor in expected.values()], done.stderr


def test_a_planted_bug_that_needs_threads_and_length_gets_a_small_repro(
    conform, write_case, run_script, torch_python, root, tmp_path
):
    env = {"PYTHONPATH": str(root / "tests/targets/backends")}
    flags = ["--backend", "planted_backends:short_parallel_sum", "--python", torch_python]
    data = {"rule": "random", "low": 1, "high": 3, "seed": 4}
    inputs = {"x": {"dtype": "float32", "shape": [20000], "data": data}}
    case = write_case(["y = (x * 2).sum()", "return y"], inputs=inputs, format=2, threads=3)
    reduced = tmp_path / "reduced.json"
    conform("reduce", case, "-o", reduced, *flags, env=env, status=0)
    kept = json.loads(reduced.read_text())
    assert (kept["threads"], kept["inputs"]["x"]["shape"]) == (3, [4097])

    script = conform("repro", reduced, *flags, env=env, status=0).stdout
    assert len(script) < 4000
    assert "They differ" in run_script(torch_python, script, env).stderr
