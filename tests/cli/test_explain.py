"""`explain`, on the built-in compiler and on real frameworks."""

import pytest

STALE = ["v = x.transpose(0, 1)", "x[0] = 9", "r = v.sum()", "return r"]


def test_shows_the_steps_and_an_agreeing_verdict(conform, write_case):
    text = conform("explain", write_case(STALE), status=0).stdout
    assert "strides [1, 2], offset 0; shares memory with x" in text
    assert "reads v, as written by line 2" in text
    assert text.endswith("on builtin: agree\n")


def test_shows_where_the_runs_diverge(conform, write_case):
    text = conform("explain", write_case(STALE), "--fault", "stale-view", status=1).stdout
    assert "on builtin: diverge: value" in text
    assert "The runs first diverge at line 2, `x[0] = 9`" in text
    assert "the reference engine agrees with the eager run" in text


def test_a_known_divergence_is_explained_with_status_0(conform, write_case):
    known = {"builtin": {"status": "open", "kinds": ["value"]}}
    case = write_case(STALE, faults=["stale-view"], known=known)
    assert "The runs first diverge" in conform("explain", case, status=0).stdout
    conform("explain", case, "--ignore-known", status=1)


def test_an_undefined_case_names_its_rule(conform, write_case):
    case = write_case(["v = x.as_strided([2, 2], [1, 1])", "v.add_(1)"])
    text = conform("explain", case, status=0).stdout
    assert "engine stops: program line 2: add_: a write to a self-overlapping tensor" in text
    assert "on builtin: undefined" in text


def test_a_malformed_case_is_status_2(conform, write_case):
    assert "program line 1" in conform("explain", write_case(["x.ad_(1)"]), status=2).stderr


def test_the_steps_are_shown_though_the_target_does_not_start(conform, write_case, tmp_path):
    done = conform(
        "explain", write_case(STALE), "--target", "paddle", "--python", tmp_path / "none", status=3
    )
    assert "reads v, as written by line 2" in done.stdout


@pytest.mark.framework
def test_on_paddle(conform, write_case, paddle_python):
    text = conform(
        "explain", write_case(STALE), "--target", "paddle", "--python", paddle_python, status=1
    ).stdout
    assert "The runs first diverge at line 2, `x[0] = 9`" in text
    assert "the reference engine agrees with the eager run" in text


@pytest.mark.framework
def test_on_pytorch(conform, write_case, torch_python):
    inputs = {"x": {"dtype": "float32", "shape": [5], "data": [1, 2, 3, 4, 5]}}
    case = write_case(["w = x.unfold(0, 2, 3)", "w.neg_()", "r = x.sum()", "return r"], inputs=inputs)
    text = conform("explain", case, "--target", "torch-aot", "--python", torch_python, status=1).stdout
    assert "The runs first diverge at line 2, `w.neg_()`" in text
    assert "[-1, -2, 0, -4, -5]" in text
