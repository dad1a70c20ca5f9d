"""Rounding and randomness must not hide a real error. All faults but one are planted."""

import pytest

pytestmark = pytest.mark.framework

UNDER_AUTOCAST = """
def widened(graph, _inputs):
    '''Rounds differently from eager mode, as a fusing compiler does.'''
    def run(*args):
        with torch.autocast("cpu", enabled=False):
            weights = [arg * {factor} - arg.detach() * ({factor} - 1) for arg in args]
            return [t.to(dtype) for t, dtype in zip(graph(*weights), dtypes)]
    dtypes = [node.meta["example_value"].dtype for node in graph.graph.output_node().args[0]]
    return run

layers = [layer for _ in range(4) for layer in (torch.nn.Linear(32, 32), torch.nn.ReLU())]
model = torch.compile(torch.nn.Sequential(*layers), backend=widened)
with torch.autocast("cpu"):
    loss = model(torch.randn(16, 32)).square().mean()
loss.backward()
"""


def test_autocast_rounding_passes_but_a_half_percent_gradient_error_does_not(check_torch):
    healthy = check_torch(UNDER_AUTOCAST.format(factor=1), status=0)
    assert healthy["unseen_error"] > 0.01
    assert "repeated in float32" in healthy["notes"][-1]
    wrong = check_torch(UNDER_AUTOCAST.format(factor=1.005), status=1)
    assert wrong["kinds"] == ["gradient"]
    assert "seen in float32" in wrong["notes"][-1]


def test_the_largest_undetectable_error_is_reported_at_any_scale(check_torch):
    text = "torch.compile(lambda x: x * 1e-20, backend=scaling({}))(torch.randn(100))"
    unseen = check_torch(text.format(1 + 3e-7), status=0)["unseen_error"]
    assert 3e-7 < unseen < 1e-5
    assert check_torch(text.format(1.0001), status=1)["kinds"] == ["value"]


def test_a_nan_in_a_perturbed_run_does_not_hide_a_wrong_value(check_torch):
    text = """
@torch.compile(backend=scaling(2))
def f(x):
    x = torch.nn.functional.normalize(x, dim=1)
    return torch.sqrt(1 - (x @ x.T).clamp(-1, 1) ** 2).mean()
f(torch.randn(16, 8))
"""
    assert check_torch(text, status=1)["kinds"] == ["value"]


def test_a_bug_that_also_affects_the_perturbed_runs_is_not_taken_for_rounding(check_torch):
    """This bug is real: under any dispatch mode, autograd misses a foreach op's write to a view."""
    text = """
@torch.compile(backend="aot_eager")
def f(x):
    view = x.clone()[:]
    torch._foreach_div_([view], 2)
    return view
f(torch.randn(8, requires_grad=True)).sum().backward()
"""
    assert check_torch(text, status=1)["kinds"] == ["gradient"]


def test_a_running_sum_is_still_compared_after_it_has_been_rounded(check_torch):
    text = """
factors = iter([1 + 2e-7, 2])
totals = [0.0]
@torch.compile(backend=lambda graph, inputs: scaling(next(factors))(graph, inputs), dynamic=False)
def add(x):
    totals[0] += x.square().mean().item()
add(torch.randn(8))
add(torch.randn(5))
"""
    assert check_torch(text, status=1)["title"] == "call 2 of add leaves wrong values in totals[0]"


OTHER_MASKS = """
def other_masks(graph, _inputs):
    return lambda *args: (torch.rand(1), graph(*args))[1]
"""
DROPOUT = """
weight = torch.randn(300, requires_grad=True)
torch.compile(lambda: torch.nn.functional.dropout(weight.sin()), backend={})().sum().backward()
"""


def test_a_backward_pass_that_draws_a_new_mask_diverges(check_torch):
    backend = """
def redrawing(graph, _inputs):
    redrawn = lambda t: torch.rand_like(t.float()) < 0.5 if t.dtype == torch.bool else t
    return lambda *args: graph(*map(redrawn, args))
redraws = aot_autograd(fw_compiler=lambda graph, _: graph.forward, bw_compiler=redrawing)
"""
    assert check_torch(backend, DROPOUT.format("redraws"), status=1)["kinds"] == ["gradient"]


def test_a_wrong_gradient_is_found_when_the_loss_barely_depends_on_random_numbers(check_torch):
    text = """
def backend(graph, _inputs):
    return lambda *args: [graph(*(t * 1.02 - t.detach() * 0.02 for t in args))[0] * (1 + 5e-7)]
weight = torch.ones(300, requires_grad=True)
torch.compile(lambda: 1 + 2e-4 * (weight * torch.randn(300)).mean(), backend=backend)().backward()
"""
    assert check_torch(text, status=1)["kinds"] == ["gradient"]


def test_different_dropout_masks_neither_diverge_nor_pass(check_torch):
    assert "dropout itself" in check_torch(OTHER_MASKS, DROPOUT.format("other_masks"), status=2)["rule"]


def test_numbers_from_pythons_random_module_must_agree(check_torch):
    text = """
import random
def backend(graph, _inputs):
    return lambda *args: graph(*(t * 0 + random.random() if t.dim() == 0 else t for t in args))
torch.compile(lambda x: x * random.random(), backend=backend)(torch.ones(30))
"""
    assert check_torch(text, status=1)["kinds"][0] == "value"


def test_a_library_that_reads_a_setting_at_import_does_not_pass_for_rounding(
    conform, torch_python, script, project, tmp_path
):
    """The server imports installed libraries for the repeated eager runs, before the script has set this."""
    (tmp_path / "site/gain-1.dist-info").mkdir(parents=True)
    library = "import os\ngain = float(os.environ.get('GAIN', 2))\ndef apply(x):\n    return x * gain\n"
    (tmp_path / "site/gain.py").write_text(library)
    text = """
        import os, torch
        os.environ["GAIN"] = "3"
        import gain

        def backend(graph, _inputs):
            return lambda *args: [t * 1.01 for t in graph(*args)]

        torch.compile(lambda x: gain.apply(x), backend=backend)(torch.randn(100))
    """
    words = ["check", script(text), "--python", torch_python, "--no-reduce"]
    done = conform(*words, env={"PYTHONPATH": str(tmp_path / "site")}, cwd=project, status=1)
    assert "diverge: value" in done.stdout
