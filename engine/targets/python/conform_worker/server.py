"""Imports the framework, proves that it compiles, and then forks a worker whenever asked."""

from __future__ import annotations

import contextlib
import ctypes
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


class Server:
    def __init__(
        self, control: socket.socket, scratch: Path, alive: int, adapter: Adapter, probe: str
    ) -> None:
        self.control = control
        self.scratch = scratch
        self.alive = alive
        self.adapter = adapter
        self.probe = probe

    def fork_worker(self, descriptor: int) -> int:
        from conform_worker.worker import work

        def run() -> None:
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))  # The guard can be killed too.
            self.control.close()
            os.close(self.alive)
            os.set_inheritable(descriptor, False)
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 1)
                os.dup2(nowhere.fileno(), 2)
            move_into(self.scratch / f"worker-{os.getpid()}")
            self.adapter.enter_worker(Path.cwd())
            work(socket.socket(fileno=descriptor), self.adapter, self.probe)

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


def greet(control: socket.socket, adapter: Adapter, probe: str) -> None:
    from conform_worker.worker import prove

    try:
        adapter.open_device()
        prove(adapter, probe)
        passes = [{"name": s.name, "stage": s.stage} for s in adapter.switches() if s.exists()]
        build = {
            "version": adapter.version(),
            "commit": adapter.commit(),
            "environment": adapter.environment(),
        }
        send(control, {**build, "passes": passes})
    except Exception as error:
        send(control, {"error": f"with {sys.executable} on device {adapter.device}: {error}"})


def serve(control: socket.socket, scratch: Path, alive: int) -> None:
    with control.makefile("rb") as lines:
        settings = json.loads(lines.readline())
    os.environ.update(settings["environment"])
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    move_into(scratch / "server")

    gc.disable()  # Importing makes millions of objects, and hardly any garbage.
    try:
        module = importlib.import_module(f"conform_worker.adapters.{settings['adapter']}")
        adapter: Adapter = module.Target(settings["device"])
    except Exception as error:
        reason = f"{sys.executable} cannot load the framework: {type(error).__name__}: {error}"
        send(control, {"error": reason, "installed": False})
        return

    if adapter.device == "cpu":
        greet(control, adapter, settings["probe"])
    elif os.waitpid(in_child(lambda: greet(control, adapter, settings["probe"])), 0)[1] != 0:
        return  # An accelerator's context doesn't survive a fork, so the server itself never opens one.
    gc.freeze()  # Both frameworks collect garbage while they compile; this spares them their own objects.
    gc.enable()
    await_idle_threads()
    Server(control, scratch, alive, adapter, settings["probe"]).answer_requests()
