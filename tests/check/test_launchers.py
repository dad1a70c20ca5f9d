"""`check` compares modules, commands and notebooks, in every process and thread. Each fault is planted."""

import json

import pytest

pytestmark = pytest.mark.framework

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

WORKERS = """
import multiprocessing, random, threading, time
from concurrent.futures import ThreadPoolExecutor

def work(task):
    time.sleep(random.SystemRandom().random() / 50)  # Each run hands the tasks to other workers.
    with torch.no_grad():
        assert torch.equal(doubled(torch.full((2,), task)), torch.full((2,), 2 * task))

def backend(graph, _inputs):
    return lambda x: [t + (x[0] == WRONG_TASK) for t in graph(x)]

doubled = torch.compile(lambda x: x * 2, backend=backend)
work(0.0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, [1.0, 2.0, 3.0, 4.0], chunksize=1)
with ThreadPoolExecutor(3) as pool:
    list(pool.map(work, [5.0, 6.0, 7.0, 8.0, 9.0]))
"""
WAITING_CALL = """
@torch.compiler.disable
def await_thread():
    thread = threading.Thread(target=work, args=(10.0,))
    thread.start()
    thread.join()

@torch.compile(backend="eager")
def outer(x):
    y = x * 3
    await_thread()
    return y

outer(torch.ones(2))
"""


def test_workers_are_matched_however_the_tasks_are_shared_out(conform, torch_python, project, script):
    name = script(f"import torch\nWRONG_TASK = -1\n{WORKERS}{WAITING_CALL}")
    done = conform("check", name, "--python", torch_python, status=0, cwd=project)
    assert done.stdout.startswith("script.py: agree (12 compiled calls)")


def test_a_fault_in_one_task_of_a_process_pool_is_found(check_torch):
    title = check_torch("WRONG_TASK = 3", WORKERS, status=1)["title"]
    assert title.endswith("of <lambda> in a child process gives wrong values for result")


def test_a_backward_pass_is_compared_after_a_call_in_another_thread(check_torch):
    text = """
from concurrent.futures import ThreadPoolExecutor
model = torch.compile(torch.nn.Linear(2, 2), backend=scaling_gradients(1.01))
ThreadPoolExecutor().submit(model, torch.ones(2)).result().sum().backward()
"""
    assert "backward pass 1 gives wrong values for self." in check_torch(text, status=1)["title"]


def test_state_that_depends_on_the_order_of_threads_neither_passes_nor_diverges(check_torch):
    text = """
import threading
compiled, totals = [], [0]
torch.compile(lambda x: x + 1, backend=lambda graph, _: compiled.append(1) or graph)(torch.ones(1))

@torch.compile(backend="eager")
def add(x, step):
    totals[0] += step
    return x * totals[0]

for step in (2, 1) if compiled else (1, 2):
    thread = threading.Thread(target=add, args=(torch.ones(2), step))
    thread.start()
    thread.join()
"""
    assert "calls of add whose state depends on the timing" in check_torch(text, status=2)["rule"]


def test_a_crash_in_a_pool_is_found_without_waiting_for_the_pool(check_torch):
    text = """
import multiprocessing, os
def work():
    torch.compile(lambda x: x + 1, backend=lambda graph, _: os.abort())(torch.ones(1))
multiprocessing.get_context("fork").Pool(1).apply(work)
"""
    assert (
        check_torch(text, status=1)["title"] == "call 1 of <lambda> in a child process crashes when compiled"
    )


RANKS = """
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.distributed.device_mesh import init_device_mesh

class Layer(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).tanh()

def train(rank):
    dist.init_process_group("gloo", init_method="file://" + os.path.abspath("store"), rank=rank, world_size=2)
    torch.manual_seed(0)
    replicated = torch.nn.parallel.DistributedDataParallel(Layer(4, 4))
    sharded = torch.nn.Sequential(Layer(4, 4), Layer(4, 4))
    sharded[1].forward = torch.compile(sharded[1].forward, backend=scaling_gradients(1.01 if rank else 1))
    for module in (sharded[1], sharded):
        fully_shard(module, mesh=init_device_mesh("cpu", (2,)))
    torch.manual_seed(rank)
    for model in (torch.compile(replicated, backend="aot_eager"), sharded):
        model(torch.randn(3, 4)).square().sum().backward()
    dist.destroy_process_group()

torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
"""


def test_ddp_agrees_and_a_wrong_gradient_under_fsdp_is_found_with_its_rank(check_torch):
    line = check_torch(f"import os\nos.environ.update({LOOPBACK})", RANKS, status=1)
    assert line["title"].startswith("backward pass 2 on rank 1 gives wrong values")
    assert line["rank"] == 1


def test_a_module_is_run_as_by_python_m(check, paddle_python, project, script):
    (project / "package").mkdir()
    script("SIZE = 3", name="package/sizes.py")
    script(
        """
        import sys, paddle
        from .sizes import SIZE

        assert __name__ == "__main__" and sys.argv[1:] == ["--steps", "1"]

        @paddle.jit.to_static(full_graph=True)
        def double(x):
            return x * 2

        double(paddle.ones([SIZE]))
        """,
        name="package/train.py",
    )
    line = check(paddle_python, "-m", "package.train", "--no-reduce", "--", "--steps", 1, status=0)
    assert (line["case"], line["verdict"]) == ("package.train", "agree")


DOUBLE = """
import paddle

@paddle.jit.to_static(full_graph=True)
def double(x):
    return x * 2 if paddle.in_dynamic_mode() else (x * 2).astype("float64")
"""


def test_a_process_that_a_shell_script_starts_is_compared(check, paddle_python, project, script):
    script(DOUBLE + "double(paddle.ones([2]))\n")
    script("echo started >log.txt\npython script.py --token hunter2secret\necho done", name="run.sh")
    words = ["--exec", "--no-reduce", "--out", "out", "--", "sh", "run.sh"]
    line = check(paddle_python, *words, status=1)
    assert line["title"] == "call 1 of double gives the wrong dtype for result"
    assert not (project / "log.txt").exists()
    assert "hunter2secret" not in (project / "out/index.html").read_text()


@pytest.mark.parametrize(
    ("words", "rule"),
    [
        (["-m", "missing"], "No module named missing"),
        (["--exec", "--", "missing"], "no such command"),
        (["--exec", "--", "./layers.py"], "put its interpreter, such as python or sh, before it"),
        (["--exec", "--", "true"], "compiles nothing"),
        (["--exec", "--", "sh", "-c", "echo no data >&2; exit 4"], "SystemExit: 4, after printing: no data"),
        (["--exec", "--", "python", "-c", "1 / 0"], "ZeroDivisionError"),
        (["--exec", "--", "sh", "-c", "python -c 'import time; time.sleep(60)' &"], "still running"),
    ],
)
def test_a_launcher_that_compares_nothing_does_not_pass(check, paddle_python, words, rule):
    assert rule in check(paddle_python, *words, status=2)["rule"]


def write_notebook(project, *sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    title = {"cell_type": "markdown", "source": "# Training"}
    (project / "train.ipynb").write_text(json.dumps({"nbformat": 4, "cells": [title, *cells]}))
    return "train.ipynb"


def test_a_notebook_is_run_as_its_cells(conform, paddle_python, project):
    name = write_notebook(
        project,
        "%matplotlib inline\n%pip install paddlepaddle\n%env SIZE=3\nfolder = 'data'\n!mkdir {folder}",
        "%%writefile data/size.txt\n2",
        "from __future__ import annotations\nimport asyncio, os\nawait asyncio.sleep(0)\nos.getcwd?",
        DOUBLE,
        "sizes = !cat $folder/size.txt\nsize = (int(sizes[0])\n% int(os.environ['SIZE']))\nassert size == 2",
        "%%time\nx = paddle.ones([size])\n%timeit -n 5 display(double(x))",
    )
    text = conform("check", name, "--python", paddle_python, "--no-reduce", status=1, cwd=project).stdout
    assert "train.ipynb, cell 7, line 3: call 1 of double gives the wrong dtype" in text
    assert "cell 2, line 2 was skipped, since check does not install packages" in text
    assert not (project / "data").exists()


@pytest.mark.parametrize(
    ("source", "rule"),
    [
        ("x = 1\n%store x", "cell 2, line 2: check can't run the magic %store"),
        ("%%cython\nx = 1", "cell 2, line 1: check can't run the magic %%cython"),
        ("x = 1\ny = (", "cell 2, line 2: SyntaxError"),
        ("x = 1\nx / 0", "train.ipynb, cell 2, line 2: ZeroDivisionError"),
    ],
)
def test_a_cell_that_cannot_be_run_is_named(check, paddle_python, project, source, rule):
    assert rule in check(paddle_python, write_notebook(project, source), status=2)["rule"]


@pytest.mark.parametrize(("text", "rule"), [("{}", "not a notebook of format 4"), ("{", "not valid JSON")])
def test_a_broken_notebook_is_called_one(check, paddle_python, script, text, rule):
    assert rule in check(paddle_python, script(text, name="train.ipynb"), status=2)["rule"]
