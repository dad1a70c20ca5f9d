"""The fork server. It imports the framework, checks that it compiles, and then forks workers on request."""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import json
import os
import resource
import shutil
import signal
import socket
import sys
import warnings
from pathlib import Path

from conform_worker import devices
from conform_worker.processes import (
    await_idle_threads,
    describe_end,
    in_child,
    move_into,
    send,
)
from conform_worker.startup import Startup

# Thread pools don't survive a fork, and campaigns use cores by running more workers.
ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS")


class Server:
    def __init__(self, control: socket.socket, alive: int, startup: Startup) -> None:
        self.control = control
        self.scratch = startup.scratch
        self.alive = alive
        self.startup = startup

    def fork_worker(self, descriptor: int) -> int:
        from conform_worker.worker import work

        def run() -> None:
            self.control.close()
            os.close(self.alive)
            os.set_inheritable(descriptor, False)
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), 1)
                os.dup2(nowhere.fileno(), 2)
            adapter = self.startup.become_worker(self.scratch / f"worker-{os.getpid()}")
            work(socket.socket(fileno=descriptor), adapter, self.startup.settings)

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


def serve(control: socket.socket, scratch: Path, alive: int) -> None:
    with control.makefile("rb") as lines:
        settings = json.loads(lines.readline())
    if "script" in settings:
        if importlib.util.find_spec("numpy") is None:
            advice = "install it, or name another interpreter with --python"
            send(control, {"unusable": f"{sys.executable}: No module named 'numpy'; {advice}"})
            return
        from conform_check import session

        session.serve(control, scratch, settings)
        return
    on_cpu = settings["device"] == "cpu"
    os.environ.update(settings["environment"])
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    os.environ["OMP_WAIT_POLICY"] = "passive"  # A case's idle threads must not take other workers' cores.
    os.environ.update(devices.HIDDEN_GPUS if on_cpu else devices.FORK_SAFE_CUDA_CHECK | devices.NO_TF32)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    move_into(scratch / "server")
    gc.disable()  # Importing makes millions of objects, and hardly any garbage.

    startup = Startup(settings, scratch)
    greeting = startup.describe() if on_cpu else startup.describe_on_accelerator()
    if settings.get("only_ops"):
        send(control, greeting)
        return
    # Both frameworks collect garbage while they compile. Freezing makes them skip what was imported.
    gc.freeze()
    gc.enable()
    await_idle_threads()
    if "error" not in greeting and settings["users_code"]:
        greeting |= startup.check_users_code()
    if "error" in greeting:
        send(control, greeting)
        return
    tested = startup.run_self_tests()
    settings["fast_paths"] = tested["fast_paths"]
    send(control, greeting | tested | {"warnings": greeting["warnings"] + tested["warnings"]})
    Server(control, alive, startup).answer_requests()
