"""Status 0 means that every compiled call was compared. Each fault in these scripts is planted."""

import pytest

pytestmark = pytest.mark.framework

HEALTHY_CALL = "torch.compile(lambda x: x + 1, backend='eager')(torch.ones(2))\n"


SKIPS = """
import subprocess, sys

subprocess.run([sys.executable, "-I", "-c", "import time, torch; time.sleep(0.5)"], check=True)
torch._C.CompilationUnit("def f(x): return x.sin()\\n").f(torch.ones(2))

class Opaque(torch.Tensor):
    def numpy(self, **_):
        raise TypeError

@torch.compile(backend="eager")
def doubled(x, opaque):
    return x * 2

doubled(torch.ones(2), torch.ones(2).as_subclass(Opaque))

@torch.compile(backend="eager")
def identity(x):
    return x

identity(torch.ones(2))

import functorch.compile, weakref
functorch.compile.aot_function(torch.sin, functorch.compile.nop)(torch.ones(2))
torch.compile(lambda x: zip("a", [x.sin()]), backend="eager")(torch.ones(2))
layer = torch.nn.Linear(2, 2)
weakly = weakref.ref(layer)
torch.compile(lambda x: weakly()(x), backend="eager")(torch.ones(2))
"""


def test_everything_that_was_not_compared_is_listed(check_torch):
    rule = check_torch(HEALTHY_CALL, SKIPS, status=2)["rule"]
    for words in (
        "a Python process that was started with -I",
        "the code from TorchScript",
        "opaque, whose elements can't be read",
        "identity, for which the compiler made no graph",
        "the code from AOTAutograd",
        "result, which is an iterator",
        "the gradient of a parameter behind result",
    ):
        assert words in rule


def test_runs_that_take_different_paths_do_not_pass(check_torch):
    text = """
compiled = []
f = torch.compile(lambda x: x + 1, backend=lambda graph, _: compiled.append(1) or graph)
f(torch.ones(2))
if not compiled:
    f(torch.ones(2))
"""
    assert (
        "take different paths after 1 compiled call or backward pass," in check_torch(text, status=2)["rule"]
    )


def test_a_change_that_shows_only_between_calls_does_not_pass(check_torch):
    text = """
hidden = torch.zeros(2)
def backend(graph, _inputs):
    hidden.add_(1)
    return graph
f = torch.compile(lambda x: x + 1, backend=backend)
f(torch.ones(2))
f(hidden)
"""
    assert "the code that changed x between calls" in check_torch(text, status=2)["rule"]


HEALTHY = """
import subprocess, sys, threading
import numpy as np

subprocess.run([sys.executable, "-c", "pass"], check=True)
torch.export.save(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)), "never-run.pt2")

torch._dynamo.config.recompile_limit = 2
@torch.compile(backend="eager", dynamic=False)
def sized(x):
    return x * 2
for size in range(1, 6):
    sized(torch.ones(size))
thread = threading.Thread(target=sized, args=(torch.ones(1),))
thread.start()
thread.join()

@torch.compile(backend="aot_eager")
def cached(cache, x, shape_only):
    cache[0] = x
    return cache[:1] * 2
cached(torch.empty(50, 300), torch.ones(300), torch.empty(3, device="meta"))

np.save("data.npy", np.random.rand(32, 32).astype("float32"))
read_only = torch.from_numpy(np.load("data.npy", mmap_mode="r"))
def in_float64(graph, _inputs):
    return lambda x: [t.float() for t in graph(x.double())]
torch.compile(lambda x: (x * 7 + 500) - 500, backend=in_float64)(read_only)

weight = torch.ones(3, requires_grad=True)
with torch._dynamo.compiled_autograd._enable(torch.compile(backend="aot_eager")):
    (weight * weight).sum().backward()

torch.save(torch.compile(torch.nn.Linear(2, 2), backend="aot_eager"), "model.pt")
torch.load("model.pt", weights_only=False)(torch.ones(2)).sum().backward()
"""


def test_a_healthy_script_passes_and_its_fallbacks_are_counted(check_torch):
    line = check_torch(HEALTHY, status=0)
    assert line["eager_fallbacks"] == 3
    assert any("3 of 11 calls fell back" in note and "recompile limit" in note for note in line["notes"])


DTENSOR = """
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
weight = distribute_tensor(torch.randn(4, 3), init_device_mesh("cpu", (1,)), [Shard(0)]).requires_grad_()
torch.compile(lambda: weight.sin().to_local().sum(), backend=scaling_gradients(1.01))().backward()
"""
JAGGED = """
rows = torch.nested.nested_tensor([torch.randn(2, 3), torch.randn(4, 3)], layout=torch.jagged)
torch.compile(lambda t: t.sin(), backend=scaling(1.01))(rows)
"""
COMPILED_AUTOGRAD = """
weight = torch.randn(3, requires_grad=True)
def backend(graph, inputs):
    for node in graph.graph.find_nodes(op="call_function", target=torch.ops.aten.cos.default):
        node.target = torch.ops.aten.cosh.default
    graph.recompile()
    return graph
with torch._dynamo.compiled_autograd._enable(torch.compile(backend=aot_autograd(fw_compiler=backend))):
    weight.sin().sum().backward()
"""
STEP_IN_HOOK = """
weight = torch.nn.Parameter(torch.randn(5))
adam = torch.optim.Adam([weight])  # Its step hardly depends on the size of the gradient.
weight.register_post_accumulate_grad_hook(lambda _: (adam.step(), adam.zero_grad()) and None)
torch.compile(lambda: weight.sin(), backend=scaling_gradients(1.01))().sum().backward()
"""
LONG_LIST = """
items = [torch.zeros(1) for _ in range(1500)]
def backend(graph, _inputs):
    items[750].add_(1)
    return graph
torch.compile(lambda x, items: x + 1, backend=backend)(torch.ones(1), items)
"""
LEAKED_SETTING = """
def backend(graph, _inputs):
    def run(*args):
        torch.autocast_increment_nesting()
        return graph(*args)
    return run
try:
    torch.compile(lambda x, i: x[i], backend=backend)(torch.ones(2), torch.tensor([5]))
except IndexError:
    pass
"""
KEYWORD_DEFAULT = """
def loss(x, *, model=torch.nn.Linear(2, 2)):
    return model(x).sum()
torch.compile(loss, backend=scaling_gradients(1.01))(torch.ones(2)).backward()
"""
DICT_VIEW = """
torch.compile(lambda x: {"a": x.sin()}.values(), backend=scaling(1.01))(torch.ones(2))
"""
EXIT = """
import os
torch.compile(lambda x: x + 1, backend=lambda graph, _: lambda x: os._exit(0))(torch.ones(1))
"""


@pytest.mark.parametrize(
    ("text", "title"),
    [
        pytest.param(DTENSOR, "backward pass 1 gives wrong values for weight.grad", id="dtensor"),
        pytest.param(JAGGED, "call 1 of <lambda> gives wrong values for result", id="jagged"),
        pytest.param(COMPILED_AUTOGRAD, "backward pass 1 gives wrong values", id="compiled autograd"),
        pytest.param(STEP_IN_HOOK, "the gradient that the hooks of weight get", id="step in a hook"),
        pytest.param(LONG_LIST, "leaves wrong values in items[750]", id="long list"),
        pytest.param(LEAKED_SETTING, "in autocast's nesting count", id="leaked setting"),
        pytest.param(KEYWORD_DEFAULT, "backward pass 1 gives wrong values", id="keyword default"),
        pytest.param(DICT_VIEW, "wrong values for list(result)[0]", id="dict view"),
        pytest.param(EXIT, "call 1 of <lambda> crashes when compiled", id="exit"),
    ],
)
def test_a_fault_in_a_hard_to_observe_place_is_found(check_torch, text, title):
    assert title in check_torch(text, status=1)["title"]
