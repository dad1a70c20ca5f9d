"""The files of --out hold no value from the command line, the environment or the script's data."""

import os
import subprocess

import pytest

pytestmark = pytest.mark.framework

ENVIRONMENT = {
    "SERVICE_KEY": "sk-Zq81vorpalXw",
    "SCALE": "8317.25",
    "PYTORCH_CUDA_ALLOC_CONF": "max_split_size_mb:4711",
}
PRIVATE = ["vorpal", "8317", "4711", "7919", "60221", "jabberwock", "my project"]

PLANTED = """
import os
import sys

import numpy
import torch


def planted(graph, inputs):
    return lambda *args: [graph(*args)[0] * 3]
"""

# The planted bug shows with any values.
ANY_VALUES = """
def f(x, scale, key):
    unused = "a jabberwock's line"
    return x * scale + len(key)  # Größe

x = torch.from_numpy(numpy.load("rows.npy")).repeat(int(sys.argv[1]))
torch.compile(f, backend=planted)(x, float(os.environ["SCALE"]), os.environ["SERVICE_KEY"][3:])
"""

# This bug shows only with the user's own data and argument, and its error message quotes them.
OWN_VALUES = """
def raising(graph, inputs):
    if inputs[0].max() > 60000 and len(sys.argv[1]) == 10:
        raise ValueError(f"{sys.argv[1]} {os.environ['SERVICE_KEY'][5:].upper()} {inputs[0]} {os.getcwd()}")
    return graph

torch.compile(lambda x: x * 2, backend=raising)(torch.from_numpy(numpy.load("rows.npy")))
"""

KEYED = """
key = -numpy.load("rows.npy").item()

def f(x):
    return {sys.argv[1]: {key: x * 2}}

torch.compile(f, backend=planted)(torch.from_numpy(numpy.load("rows.npy")).repeat(int(sys.argv[2])))
"""


@pytest.fixture
def shared(conform, torch_python, project):
    """shared(text, *words) checks a script, and returns the terminal output and the text of each report."""
    save = "import numpy; numpy.save('rows.npy', numpy.array([60221.5], 'float32'))"
    subprocess.run([torch_python, "-c", save], cwd=project, check=True)

    def run(text, *words):
        path = project / "script.py"
        path.write_bytes(f"# coding: latin-1{PLANTED}{text}".encode("latin-1"))
        flags = ["--python", torch_python, "--out", "out"]
        done = conform("check", path, *flags, *words, status=1, cwd=project, env=ENVIRONMENT)
        files = {file.name: file.read_text() for file in (project / "out").glob("[!.]*")}
        assert [(name, word) for name in files for word in PRIVATE if word in files[name].lower()] == []
        return done.stdout, files

    return run


def run_repro(python, project, *arguments, cwd, env=None):
    command = [python, project / "out/repro.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env)


def test_invented_values_replace_the_users_values(shared, torch_python, project, tmp_path):
    output, files = shared(ANY_VALUES, "--", "7919")
    assert "float32[7919]" in output
    assert "# Größe" in output
    assert "return x * scale + len(key)" in files["index.html"]
    assert "Größe" not in files["index.html"]
    assert files["repro.py"].startswith('"""Exits 1 while torch.compile differs from eager')
    assert not any("contains your source" in text for text in files.values())
    assert "Tensor-likes are not close" in run_repro(torch_python, project, cwd=tmp_path).stderr


def test_an_error_is_redacted_and_the_repro_says_what_it_needs(shared, torch_python, project):
    output, files = shared(OWN_VALUES, "--time", "1ms", "--", "jabberwock")
    assert "jabberwock" in output
    warning, needs, heading = files["repro.py"].splitlines()[:3]
    assert warning.startswith("# This file contains your source code")
    assert "command-line arguments and environment variables and data files" in needs
    assert heading.startswith('"""Exits 1 while torch.compile raises ValueError')
    assert files["report.md"].startswith("> **This file contains your source code")
    assert "ValueError: <hidden> <hidden> tensor([<hidden>]) <path>" in files["report.md"]
    assert files["index.html"].index("contains your source code") < files["index.html"].index("<article")
    with_them = run_repro(torch_python, project, "jabberwock", cwd=project, env=os.environ | ENVIRONMENT)
    assert "ValueError: jabberwock" in with_them.stderr


def test_an_argument_is_redacted_even_if_the_checkers_docstrings_have_that_word(shared, root):
    assert "dictionary" in (root / "cli/check/conform_check/privacy.py").read_text()
    output, files = shared(OWN_VALUES, "--time", "1ms", "--", "dictionary")
    assert "ValueError: dictionary" in output
    assert "ValueError: <hidden> <hidden>" in files["report.md"]


def test_the_page_hides_the_users_elements_keys_and_sizes(shared):
    output, files = shared(KEYED, "--no-reduce", "--", "jabberwock", "7919")
    assert "result['jabberwock']" in output
    assert "120443.0" in output
    assert list(files) == ["index.html"]
    assert "call 1 of f gives wrong values for result[&lt;hidden&gt;][&lt;hidden&gt;]" in files["index.html"]
    assert "120443" not in files["index.html"]
