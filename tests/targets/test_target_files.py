"""The tests of target files, --backend, --option and --baseline that need no framework."""

import json

import pytest

AOT = {"format": 1, "extends": "torch-aot"}
SWITCH = {"name": "fuse", "set": {"chip:FUSE": False}}


@pytest.fixture
def case(write_case):
    return write_case(["y = x * 2", "return y"])


@pytest.fixture
def write_target(tmp_path):
    def write(content, name="ours.json"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 1,\n}', "line 2"),
        ({"format": 2, "later": 1}, "format: expected 1, found 2"),
        ({"format": 1}, "one of the keys 'extends' and 'framework'"),
        ({"format": 1, "framework": "torch"}, "key 'compile' is missing"),
        ({"format": 1, "framework": "pytorch"}, "framework: unknown framework 'pytorch'"),
        (AOT | {"extends": "torch-aott"}, "extends: unknown target 'torch-aott'; did you mean 'torch-aot'"),
        (AOT | {"extends": "gone.json"}, "gone.json"),
        (AOT | {"extends": "ours.json"}, "extend one another in a circle"),
        (AOT | {"bakend": "a:b"}, "unknown key 'bakend'; did you mean 'backend'"),
        (AOT | {"backend": "a:b()"}, "backend: expected MODULE:NAME"),
        (AOT | {"extends": "paddle", "backend": "a:b"}, "backend: the compile step has no {backend}"),
        (AOT | {"extends": "torch-export", "options": {"a": 1}}, "takes no options"),
        (AOT | {"export": "a", "compile": "b"}, "export: it replaces 'compile'"),
        (AOT | {"modules": ["chip/lower.py"]}, "modules: expected a module's name"),
        (AOT | {"path": ["gone"]}, "gone is no folder"),
        (AOT | {"environment": {"DEBUG": 1}}, "environment: expected a string, found 1"),
        (AOT | {"environment": {"PYTHONPATH": "."}}, "PYTHONPATH would be set too late"),
        (AOT | {"vary": {"a": []}}, "vary: expected a list of values that is not empty"),
        (AOT | {"switches": [SWITCH, {"name": "b"}]}, "switches: switch 2: it switches nothing"),
        (AOT | {"switches": [SWITCH | {"stage": "aot"}]}, "switch 1: stage: unknown stage 'aot'"),
        (AOT | {"ops": ["add", "mull"]}, "ops: unknown op 'mull'; did you mean 'mul'"),
        (AOT | {"dtypes": ["float"]}, "dtypes: unknown dtype 'float'"),
        (AOT | {"refusals": [{"name": "a", "errors": ["b"]}]}, "refusals, rule 1: key 'source' is missing"),
    ],
)
def test_the_error_for_a_malformed_target_file_says_where(conform, case, write_target, content, cause):
    target = write_target(content)
    done = conform(case, "--target", target, status=2)
    assert f"{target}: " in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--option", "a=1"], "--option is for a framework"),
        (["--baseline", "torch-aot"], "--baseline is for a framework"),
        (["--target", "torch-aot", "--option", "fast"], "--option: expected KEY=VALUE"),
        (["--target", "torch-export", "--option", "a=1"], "--option: torch-export takes no options"),
        (["--backend", "chip.py:go; ls"], "--backend: expected MODULE:NAME"),
        (["--target", "paddle", "--backend", "chip:go"], "paddle has no backend to replace"),
        (["--backend", "chip:go", "--baseline", "paddle"], "paddle is a paddle target"),
        (["--backend", "aot_eager", "--baseline", "torch-aot"], "it is the target itself"),
    ],
)
def test_flags_that_do_not_go_together(conform, case, flags, cause):
    assert cause in conform(case, *flags, status=2).stderr


def test_a_file_is_not_taken_for_the_built_in_target_of_its_name(conform, case, write_target):
    assert (
        "add the key 'name'" in conform(case, "--target", write_target(AOT, "paddle.json"), status=2).stderr
    )


def test_a_repro_has_every_setting_of_the_target_files_and_flags(conform, case, write_target, tmp_path):
    (tmp_path / "chip.py").touch()
    write_target(
        AOT | {"backend": "chip:go", "environment": {"CHIP": 'a"b'}, "options": {"a": 1}}, "base.json"
    )
    target = write_target({"format": 1, "extends": "base.json", "options": {"b": None}})
    script = conform("repro", case, "--target", target, "--option", "a=False", status=0).stdout
    compile(script, "repro.py", "exec")
    assert 'os.environ["CHIP"] = "a\\"b"\n' in script
    assert f'sys.path.insert(0, "{tmp_path}")\nimport chip\n' in script
    assert 'backend=chip.go, fullgraph=True, dynamic=False, options={"a": False, "b": None})' in script


@pytest.mark.parametrize("command", ["run", "repro", "explain"])
def test_a_case_file_cannot_load_code_or_set_untrusted_options(conform, write_case, write_target, command):
    for target in (str(write_target(AOT)), "chip:go"):
        done = conform(command, write_case(["return x"], target=target), status=2)
        assert "name one of your own with --target FILE.json or --backend" in done.stderr
    case = write_case(["return x"], format=2, target="torch-inductor", options={"cpp.cxx": "./mine"})
    assert "if you trust it, add --option cpp.cxx=./mine" in conform(command, case, status=2).stderr


def test_a_case_may_have_an_option_that_its_target_varies(conform, write_case):
    case = write_case(["return x"], format=2, target="torch-inductor", options={"max_fusion_size": 2})
    assert 'options={"max_fusion_size": 2})' in conform("repro", case, status=0).stdout


def test_programs_use_only_the_allowed_dtypes_and_ops(conform, tmp_path):
    flags = ["--dtype", "int32", "--dtype", "bool", "--skip-op", "zero_"]
    conform("generate", "--out", tmp_path, "--count", 200, *flags, status=0)
    cases = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    assert {tensor["dtype"] for case in cases for tensor in case["inputs"].values()} == {"int32", "bool"}
    assert not any(".zero_(" in line for case in cases for line in case["program"])
