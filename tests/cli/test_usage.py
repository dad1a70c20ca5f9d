"""Help, wrong flags, and targets that don't start."""

import re
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def commands(conform):
    return re.findall(r"^  (\w+)  ", conform("--help", status=0).stdout, re.MULTILINE)


def test_every_command_has_help(conform, commands):
    assert {"run", "fuzz", "reduce", "repro", "eval", "generate", "accept", "targets"} <= set(commands)
    for command in commands:
        page = conform(command, "--help", status=0).stdout
        assert page.startswith(f"Usage: conform-diff {command} ")
        assert conform("help", command, status=0).stdout == page


def test_help_explains_every_flag_in_sentences_and_fits_100_columns(conform, commands):
    for command in commands:
        page = conform(command, "--help", status=0).stdout
        assert max(len(line.rstrip()) for line in page.splitlines()) <= 100, command
        flags = page.partition("\nFlags:")[2].partition("\nA TIME is")[0]
        entries = re.split(r"^  (?=-)", flags, flags=re.MULTILINE)[1:]
        assert entries, command
        for entry in entries:
            assert entry.rstrip().endswith("."), f"{command} {entry}"


def test_help_describes_every_name_that_without_takes(conform, tmp_path):
    error = conform("fuzz", "--out", tmp_path, "--without=no-such-feature", status=2).stderr
    names = re.search(r"expected one of (.*)", error)[1].split(", ")
    page = conform("fuzz", "--help", status=0).stdout
    assert "packing" in names
    assert [name for name in names if name not in page] == []


def test_version(conform):
    assert re.fullmatch(r"conform-diff \d+\.\d+\.\d+\n", conform("--version", status=0).stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command or a path is missing"),
        ("fuz", "did you mean 'fuzz'?"),
        ("run", "PATH is missing"),
        ("a.json --jsno", "did you mean '--json'?"),
        ("a.json --target padle", "did you mean 'paddle'?"),
        ("a.json --target", "--target"),
        ("a.json --fault no-such", "stale-view"),
        ("a.json --disable-pass no-such", "no-such"),
        ("a.json --dialect jax", "expected one of torch, paddle"),
        ("a.json --target paddle --dialect torch", "paddle always has the dialect paddle"),
        ("a.json --target paddle --fault stale-view", "apply only to builtin"),
        ("fuzz --time 1s", "--out: this flag is required"),
        ("fuzz --out --time 1s", "--out"),
        ("fuzz --out d --time 5x", "expected a time such as"),
        ("fuzz --out d --time 1m30", "expected a time such as"),
        ("fuzz --out d --time 0", "above zero"),
        ("fuzz --out d --time nan", "above zero"),
        ("fuzz --out d --time 999999999999h", "up to a year"),
        ("fuzz --out d --programs 1,000", "expected a whole number"),
        ("fuzz --out d --programs 1 --jobs 0", "from 1 to 1024"),
        ("fuzz --out d --programs 1 --seed=-1", "expected a whole number"),
        ("fuzz --out d --programs 1 --seed 1 --seed 2", "given more than once"),
        ("fuzz --out d --programs 1 corpus", "unexpected argument 'corpus'"),
        ("fuzz --out d --time 1h --with gradients", "builtin doesn't compile such programs"),
        ("generate --out d --count 1 --op no_such", "no_such"),
        ("fuzz --out d --programs 1 --carry nowhere", "nowhere: not a campaign's folder"),
        ("fuzz --out d --programs 1 --memory 4G", "--memory: expected a whole number"),
        ("merge nowhere --out d", "nowhere: not a campaign's folder"),
        ("compare a.json --old python3", "--new: this flag is required"),
        ("reduce a.json b.json -o c.json", "expected one CASE"),
    ],
)
def test_bad_usage_is_status_2_and_writes_nothing(conform, tmp_path, line, message):
    done = conform(*line.split(), status=2, cwd=tmp_path, timeout=20)
    assert message in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("target", "framework"), [("paddle", "paddle"), ("torch-aot", "torch")])
def test_an_interpreter_without_the_framework_is_status_3(conform, write_case, tmp_path, target, framework):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    for python in (tmp_path / "bare/bin/python", tmp_path / "missing", shutil.which("false")):
        done = conform(write_case(["return x"]), "--target", target, "--python", python, status=3)
        assert f"scripts/setup.sh {framework}" in done.stderr


def test_the_python_flag_overrides_the_environment_variable(conform, write_case, tmp_path):
    run = (write_case(["return x"]), "--target", "paddle")
    env = {"CONFORM_PYTHON": str(tmp_path / "from-variable")}
    assert "from-variable" in conform(*run, env=env, status=3).stderr
    assert "from-flag" in conform(*run, "--python", tmp_path / "from-flag", env=env, status=3).stderr


def test_targets_says_what_works_and_how_to_get_the_rest(conform, tmp_path):
    python = ("--python", tmp_path / "missing")
    page = conform("targets", *python, status=0).stdout
    assert page.count("works: ") == 1
    for word in ("torch-inductor", "scripts/setup.sh paddle", "stale-view", "https://"):
        assert word in page
    conform("targets", "builtin", *python, status=0)
    conform("targets", "paddle", *python, status=3)
