"""Hand-written case files with harmless variations, and files that exceed the limits."""

import json
import os
import resource
import subprocess

import pytest

CLEAN = {
    "format": 1,
    "inputs": {"x": {"dtype": "float32", "shape": [2, 2], "data": [1, 2, 3, 4]}},
    "program": ["y = x.to(int32)", "z = cat([y, y], 0)", "return z"],
}
NESTED = {"x": {"data": [[1, 2], [3, 4]], "shape": [2, 2], "dtype": "torch.float32"}}
TYPED = ["# cast", "  y=x.to( torch.int32 )  # why not", "", "z = torch.cat([y , y], 0)\r", "return z ", ""]
VARIANTS = {
    "byte-order mark": "\ufeff" + json.dumps(CLEAN),
    "CRLF and blank lines": "\r\n" + json.dumps(CLEAN, indent=2).replace("\n", " \r\n\r\n"),
    "reordered keys": json.dumps(dict(reversed(CLEAN.items()))),
    "nested data": json.dumps(CLEAN | {"inputs": NESTED}),
    "typed lines": json.dumps(CLEAN | {"program": TYPED}),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(conform_json, tmp_path, name):
    path = tmp_path / "mes résultats" / "l'été 1.json"
    path.parent.mkdir()
    lines = []
    for text in (json.dumps(CLEAN), VARIANTS[name]):
        path.write_bytes(text.encode())
        lines += conform_json(path.parent, status=0)
    assert lines[0] == lines[1]
    assert lines[0]["eager"]["outputs"][0]["data"] == [1, 2, 3, 4, 1, 2, 3, 4]


def with_lines(*lines):
    return json.dumps(CLEAN | {"program": lines})


def with_input(shape, data):
    return json.dumps(CLEAN | {"inputs": {"x": {"dtype": "int8", "shape": shape, "data": "@"}}}).replace(
        '"@"', data
    )


TOO_LARGE = {
    "file": lambda: " " * (40 << 20),
    "nesting": lambda: "[" * 1_000_000,
    "brackets": lambda: with_lines("y = tensor(" + "[" * 40_000 + ")"),
    "statements": lambda: with_lines("@").replace('"@"', '"x",' * 7_000_000 + '"x"'),
    "rank": lambda: with_input([1] * 1000, "[1]"),
    "elements": lambda: with_input([15_000_000], "[" + "1," * 14_999_999 + "1]"),
    "zeros": lambda: with_lines("y = zeros([100000, 100000])", "return y"),
    "expand": lambda: with_lines("y = x.expand(200000, 200000, 2, 2)", "z = y + 1", "return z"),
    "many tensors": lambda: with_lines(*(f"y{i} = zeros([2000000])" for i in range(1000))),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_file_that_exceeds_a_limit_is_refused_without_using_much_memory(binary, tmp_path, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))

    (tmp_path / "big.json").write_text(TOO_LARGE[name]())
    done = subprocess.run([binary, tmp_path / "big.json"], preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2
    assert "big.json" in done.stdout + done.stderr
    assert "limit" in (done.stdout + done.stderr).replace(str(tmp_path), "")


def test_the_longest_case_takes_little_memory(binary, write_case):
    lines = ["t0 = x + 1", *(f"t{i} = t{i - 1} + 1" for i in range(1, 1999)), "return t1998"]
    process = subprocess.Popen([binary, write_case(lines)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    assert usage.ru_maxrss < 200_000  # In KiB. Copying the chain for each line would take 500 MB.


ODD = {
    "a long loop over a large tensor": (
        ["y = x.repeat(700, 700)", "for i in range(9000): y.add_(1)"],
        1,
        "line 2: add_: the case reads and writes more than the limit",
    ),
    "an integer past 64 bits": (["return x * k"], 10**30, f"k: the integer {10**30} doesn't fit in 64 bits"),
    "a float in a range": (["for i in range(k):", "    x.add_(1)"], 2.0, "line 1: for: range takes no float"),
    "a long chain of elif": (
        ["if k == 0: x.add_(1)", *(f"elif k == {i}: x.add_(1)" for i in range(1, 17))],
        3,
        "line 17: each 'elif' adds a level of block nesting",
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_input_gets_a_message_with_its_place_and_cause(conform, write_case, name):
    lines, number, message = ODD[name]
    done = conform("eval", write_case(lines, format=2, inputs=CLEAN["inputs"] | {"k": number}))
    assert message in done.stdout + done.stderr
