"""Imports the framework, proves that it compiles, and then forks a worker whenever asked."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import importlib
import json
import os
import resource
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conform_worker.adapter import Adapter

# Thread pools don't survive a fork, and campaigns use cores by running more workers.
ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS")

# Where they see a GPU, both frameworks start CUDA even for work on the CPU, and the server could not fork.
VISIBLE_GPUS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")

FITTING_SECONDS = 300
PR_SET_PDEATHSIG = 1


def move_into(folder: Path) -> None:
    """Makes the folder the place for everything that a framework writes.

    The interpreter starts with the user's own HOME, which it may need to find its packages.
    """
    folder.mkdir()
    os.chdir(folder)
    for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME"):
        os.environ[name] = str(folder)
    tempfile.tempdir = str(folder)


def in_child(work: Callable[[], object]) -> int:
    """Runs `work` in a new process group, without the exit handlers of this process."""
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    return pid


def await_idle_threads() -> None:
    """Paddle's threads go on freeing memory after a call. A lock that one has at a fork is never released."""
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):  # A thread has just ended.
            states = [path.read_text().rpartition(") ")[2] for path in Path("/proc/self/task").glob("*/stat")]
            if sum(not state.startswith("S") for state in states) <= 1:
                return
        time.sleep(0.01)


def describe_end(status: int) -> str:
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        return f"killed by {next((s.name for s in signal.Signals if s == number), f'signal {number}')}"
    return f"exited with status {os.WEXITSTATUS(status)}"


def send(connection: socket.socket, message: dict[str, Any]) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def answer_of_child(ask: Callable[[], dict[str, Any]], scratch: Path) -> dict[str, Any]:
    """Raises ChildProcessError if the child dies."""
    path = scratch / "answer.json"
    status = os.waitpid(in_child(lambda: path.write_text(json.dumps(ask()))), 0)[1]
    if status != 0:
        raise ChildProcessError(describe_end(status))
    answer: dict[str, Any] = json.loads(path.read_text())
    return answer


def become_worker(load: Callable[[], Adapter], folder: Path) -> Adapter:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))  # The guard can be killed too.
    adapter = load()
    move_into(folder)
    adapter.enter_worker(folder)
    return adapter


class Server:
    def __init__(
        self,
        control: socket.socket,
        scratch: Path,
        alive: int,
        load: Callable[[], Adapter],
        shortcuts: list[str],
    ) -> None:
        self.control = control
        self.scratch = scratch
        self.alive = alive
        self.load = load
        self.shortcuts = shortcuts

    def fork_worker(self, descriptor: int) -> int:
        from conform_worker.worker import work

        def run() -> None:
            self.control.close()
            os.close(self.alive)
            os.set_inheritable(descriptor, False)
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 1)
                os.dup2(nowhere.fileno(), 2)
            adapter = become_worker(self.load, self.scratch / f"worker-{os.getpid()}")
            work(socket.socket(fileno=descriptor), adapter, self.shortcuts)

        pid = in_child(run)
        os.close(descriptor)
        return pid

    def end_worker(self, pid: int) -> str:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        status = os.waitpid(pid, 0)[1]
        shutil.rmtree(self.scratch / f"worker-{pid}", ignore_errors=True)
        return describe_end(status)

    def answer_requests(self) -> None:
        while True:
            request, descriptors, _flags, _address = socket.recv_fds(self.control, 64, 1)
            if not request:
                return
            words = request.split()
            answer = (
                self.fork_worker(descriptors[0]) if words[0] == b"fork" else self.end_worker(int(words[1]))
            )
            self.control.sendall(f"{answer}\n".encode())


def load_adapter(settings: dict[str, Any]) -> Adapter:
    module = importlib.import_module(f"conform_worker.adapters.{settings['adapter']}")
    adapter: Adapter = module.Target(settings["device"])
    return adapter


def describe_target(load: Callable[[], Adapter], probe: str) -> dict[str, Any]:
    try:
        adapter = load()
        from conform_worker.worker import prove
    except Exception as error:
        reason = f"{sys.executable} cannot load the framework: {type(error).__name__}: {error}"
        return {"error": reason, "installed": False}
    try:
        adapter.open_device()
        prove(adapter, probe)
        return {
            "version": adapter.version(),
            "commit": adapter.commit(),
            "environment": adapter.environment(),
            "vector_isa": adapter.vector_isa(),
            "warnings": adapter.warnings(),
        }
    except Exception as error:
        return {"error": f"with {sys.executable} on device {adapter.device}: {error}"}


def fit_target(load: Callable[[], Adapter], source: str, scratch: Path) -> dict[str, Any]:
    """In a process of its own, so that no worker inherits what a shortcut leaves behind."""

    def test() -> dict[str, Any]:
        from conform_worker.fitting import fit

        signal.alarm(FITTING_SECONDS)
        return fit(become_worker(load, scratch / "fitting"), source)

    try:
        return answer_of_child(test, scratch)
    except ChildProcessError as end:
        warning = f"every shortcut and switch is off: the process that tested them ended ({end})"
        return {"shortcuts": [], "passes": [], "warnings": [warning]}


def serve(control: socket.socket, scratch: Path, alive: int) -> None:
    with control.makefile("rb") as lines:
        settings = json.loads(lines.readline())
    on_cpu = settings["device"] == "cpu"
    os.environ.update(settings["environment"])
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    if on_cpu:
        os.environ.update(dict.fromkeys(VISIBLE_GPUS, ""))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    move_into(scratch / "server")
    gc.disable()  # Importing makes millions of objects, and hardly any garbage.

    # An accelerator's context doesn't survive a fork, and merely importing Paddle opens one. So only for the
    # CPU does the server load the framework; otherwise each of its children does.
    load = functools.cache(lambda: load_adapter(settings))
    describe = functools.partial(describe_target, load, settings["probe"])
    greeting = describe() if on_cpu else answer_of_child(describe, scratch)
    if "error" in greeting:
        send(control, greeting)
        return
    gc.freeze()  # Both frameworks collect garbage while they compile; this spares them their own objects.
    gc.enable()
    await_idle_threads()
    fitted = fit_target(load, settings["fitting"], scratch)
    send(
        control,
        greeting | {"passes": fitted["passes"], "warnings": greeting["warnings"] + fitted["warnings"]},
    )
    Server(control, scratch, alive, load, fitted["shortcuts"]).answer_requests()
