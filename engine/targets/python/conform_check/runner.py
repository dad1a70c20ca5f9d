"""Runs scripts in forks of a server that has imported the framework."""

from __future__ import annotations

import contextlib
import gc
import glob
import importlib.util
import itertools
import multiprocessing.connection
import os
import pickle
import resource
import shutil
import signal
import socket
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from conform_worker.processes import await_idle_threads, describe_end, in_child

from conform_check import frameworks, journal
from conform_check.execution import Execution
from conform_check.records import Request, Run


class Interrupted(Exception):
    """The user has asked to stop."""


class Unusable(Exception):
    """The framework or its compiler doesn't start."""


class WarmUp(NamedTuple):
    backend: str | None
    libraries: list[str]


def warm_up(framework: frameworks.Framework, order: WarmUp) -> None:
    """Where something fails, the runs will be slower, or tell what is wrong."""
    for name in order.libraries:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    with contextlib.suppress(Exception):
        if order.backend is not None:
            framework.warm_up(order.backend)


def survives_fork(name: str) -> bool:
    """Merely importing Paddle opens an accelerator's context, which a fork can't use."""
    spec = importlib.util.find_spec(name)
    packages = Path(spec.origin or "").parent.parent if spec else Path()
    return name != "paddle" or not glob.glob(f"{glob.escape(str(packages))}/paddlepaddle_*.dist-info")


def serve(connection: Any, name: str | None, environ: dict[str, str], path: list[str]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    own_environ, own_path = dict(os.environ), list(sys.path)
    framework = None
    if name and survives_fork(name):
        os.environ.update(environ)
        sys.path[1:] = path[1:]
        gc.disable()  # Importing makes millions of objects, and hardly any garbage.
        try:
            framework = frameworks.load(name)
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
            return
        sys.path[:] = [*own_path, *(folder for folder in sys.path if folder not in [*path, *own_path])]
    os.environ.update(environ or own_environ)
    connection.send("")
    while True:
        gc.freeze()
        gc.enable()
        order = connection.recv()
        if isinstance(order, WarmUp):
            if framework:
                warm_up(framework, order)
            continue
        if name == "paddle":
            await_idle_threads()
        child = in_child(lambda order=order: Execution(*order).run(name))  # type: ignore[misc]
        connection.send(child)
        connection.send(os.waitpid(child, 0)[1])


def read_run(folder: Path) -> Run:
    run = Run(folder, facts={"effects": set(), "unread": set()})
    with (
        contextlib.suppress(OSError, EOFError, pickle.UnpicklingError),
        (folder / "reports").open("rb") as reports,
    ):
        while True:
            subject, value = pickle.load(reports)
            if subject == "event":
                run.events.append(value)
            elif subject == "finished":
                run.events[-1] = value
            elif subject == "difference":
                run.differences.append(value)
            elif subject == "note":
                run.notes.append(value)
            elif subject == "error":
                run.error = value
            elif subject == "facts":
                run.facts |= value
            else:
                run.facts["effects" if subject == "effect" else subject].add(value)
    return run


class Runner:
    """A line on `control` interrupts the run in progress."""

    def __init__(self, scratch: Path, control: socket.socket) -> None:
        self.scratch = scratch
        self.control = control
        self.numbers = itertools.count()
        self.server = 0

    def start(self, name: str | None, environ: dict[str, str], path: list[str]) -> None:
        """With the environment and the path that the script has when it imports the framework."""
        if self.server:
            os.kill(self.server, signal.SIGKILL)
            os.waitpid(self.server, 0)
        self.connection, theirs = multiprocessing.Pipe()
        self.server = in_child(lambda: serve(theirs, name, environ, path))
        theirs.close()
        try:
            self.wait(None)
            complaint = self.connection.recv()
        except EOFError:
            complaint = "the process died"
        if complaint:
            raise Unusable(f"{sys.executable} cannot load {name}: {complaint}")

    def warm_up(self, backend: str | None, libraries: list[str]) -> None:
        """Does in the server what each of a reduction's many runs would begin with."""
        self.connection.send(WarmUp(backend, libraries))

    def wait(self, seconds: float | None) -> bool:
        ready = multiprocessing.connection.wait([self.connection, self.control], seconds)
        if self.control in ready:
            self.control.recv(64)
            raise Interrupted
        return bool(ready)

    def run(self, request: Request) -> Run:
        folder = self.scratch / f"run-{next(self.numbers)}"
        folder.mkdir()
        self.connection.send((request, folder))
        child = self.connection.recv()
        start = time.monotonic()
        try:
            ended = self.wait(request.seconds)
        finally:
            # The group holds its data loaders and C++ compilers too.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
            status = self.connection.recv()
            journal.undo(folder)
        run = read_run(folder)
        run.seconds, run.timed_out = time.monotonic() - start, not ended
        run.death = describe_end(status) if status and ended else ""
        return run

    def discard(self, run: Run) -> None:
        shutil.rmtree(run.folder, ignore_errors=True)
