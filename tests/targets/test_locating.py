"""A cause's signature says where the compiler goes wrong. The bugs of backends/ are planted."""

import json

import pytest

pytestmark = pytest.mark.framework

SUBTRACTS = ["t = x * 3", "y = t.sub(1, alpha=2)", "z = y.flip(0)", "return z"]


@pytest.fixture
def signature_of(conform, root, tmp_path, python_of):
    """Diagnoses a case, and returns the stage, the pass and the op of its signature."""

    def diagnose(case, target, *flags):
        corpus = tmp_path / "accepted"
        flags = [*(flags or ["--target", target]), "--python", python_of(target), "--corpus", corpus]
        env = {"PYTHONPATH": str(root / "tests/targets/backends")}
        conform("accept", case, "--diagnose", *flags, env=env, status=0)
        [accepted] = corpus.iterdir()
        [record] = json.loads(accepted.read_text())["known"].values()
        [signature] = record["cause"]["signatures"]
        return signature["stage"], signature["pass"], signature["op"]

    return diagnose


@pytest.fixture
def unrecorded(root, tmp_path):
    def copy(name):
        case = json.loads((root / f"corpus/{name}.json").read_text())
        del case["known"]
        (tmp_path / "case.json").write_text(json.dumps(case))
        return tmp_path / "case.json"

    return copy


@pytest.mark.parametrize(
    ("backend", "program", "signature"),
    [
        ("wrong_value", SUBTRACTS, ("backend", "graph rewrite", "aten.sub")),
        ("wrong_order", ["t = x * 3", "y = x - t", "return y"], ("backend", "graph rewrite", "aten.sub")),
        ("hides_its_graph", SUBTRACTS, ("backend", "generated code", "aten.sub")),
        ("rewrites_dynamo_graph", ["y = x.neg()", "return y"], ("backend", "graph rewrite", "neg")),
        (
            "lacks_ops",
            ["y = x.cumsum(0)", "return y"],
            ("error", "planted_backends.refuse_some_ops", "this chip has no kernel for aten cumsum"),
        ),
    ],
)
def test_a_planted_bug_in_a_backend_is_located(signature_of, write_case, backend, program, signature):
    assert signature_of(write_case(program), "torch", "--backend", f"planted_backends:{backend}") == signature


@pytest.mark.parametrize("backend", ["wrong_order", "hides_its_order"])
def test_uninitialized_memory_is_not_blamed(signature_of, write_case, backend):
    """The decomposition of this loss starts with `empty_like`."""
    case = write_case(["t = x * 3", "y = F.hinge_embedding_loss(t, x)", "return y"], format=2)
    assert signature_of(case, "torch", "--backend", f"planted_backends:{backend}")[2] == "aten.sub"


def test_a_users_pass_of_inductor_is_named_without_a_switch(signature_of, write_case, tmp_path):
    target = tmp_path / "ours.json"
    target.write_text(json.dumps({"format": 1, "extends": "torch-inductor", "modules": ["planted_pass"]}))
    case = write_case(["y = x.sub(x, alpha=2)", "return y"])
    assert signature_of(case, "torch", "--target", target) == ("backend", "fold_alpha", "aten.sub")


@pytest.mark.parametrize(
    ("target", "name", "signature"),
    [
        ("torch-aot", "torch/l1-loss-drops-weight", ("aot-autograd", "tracing", "l1_loss")),
        (
            "torch-export",
            "torch/written-tensor-loses-strides",
            ("export", "decompositions", "aten.fill_diagonal"),
        ),
        ("paddle", "paddle/dynamic-cov", ("to_static", "tracing", "paddle.cov")),
    ],
)
def test_a_real_bug_is_located(signature_of, unrecorded, target, name, signature):
    assert signature_of(unrecorded(name), target) == signature
