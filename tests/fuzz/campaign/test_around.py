"""`fuzz --around` and the spellings of `--op`. The faults of builtin are planted."""

import json

import pytest

WRITE = ["x.add_(1)", "y = x * 2", "return y"]


def test_a_bug_that_the_seed_misses_is_found_near_it_and_replays(conform, write_case, tmp_path, summary_in):
    seed = write_case(WRITE, "seeds/write.json")
    conform("run", seed, "--fault=strided-write", status=0)
    flags = ["--fault=strided-write", "--around", seed.parent, "--programs=60", "--seed=1"]
    first, second = (tmp_path / name for name in ("first", "second"))
    for out in (first, second):
        conform("fuzz", *flags, "--out", out, status=1)
    assert summary_in(first)["exercised"]["calls"]["add_"] >= 55
    assert summary_in(first)["exercised"] == summary_in(second)["exercised"]


def test_mutants_of_the_corpus_raise_no_false_alarm(conform, root, tmp_path, summary_in):
    done = conform("fuzz", "--around", root / "corpus/torch", "--programs=600", "--out", tmp_path, status=0)
    assert "cannot be mutated" in done.stderr
    assert summary_in(tmp_path)["verdicts"]["agree"] > 450


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("gone.json", "gone.json: no such file"),
        ("empty", "empty gives no case"),
        ("illegal.json", "illegal.json cannot be mutated: program line 1: view"),
        ("script.py", "a script needs a framework"),
    ],
)
def test_a_path_without_a_seed_is_refused(conform, write_case, tmp_path, path, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "script.py").touch()
    write_case(["y = x.view(3)", "return y"], "illegal.json")
    assert message in conform("fuzz", "--around", path, "--out=out", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "name", ["torch.sub", "Tensor.sub_", "aten::sub.Tensor", "torch.ops.aten.sub_.Scalar", "__sub__"]
)
def test_an_op_may_have_any_spelling(conform, tmp_path, name):
    def generated(op):
        out = tmp_path / str(op == name)
        conform("generate", "--op", op, "--count=1", "--statements=5", "--out", out, status=0)
        return [json.loads(path.read_text()) for path in out.iterdir()]

    assert generated(name) == generated("sub")
