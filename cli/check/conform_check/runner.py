"""Runs scripts in isolated forks of a server that has imported the framework."""

from __future__ import annotations

import contextlib
import functools
import gc
import glob
import importlib.util
import itertools
import multiprocessing.connection
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from conform_worker.devices import FORK_SAFE_CUDA_CHECK
from conform_worker.processes import (
    adopt_orphans,
    await_idle_threads,
    describe_end,
    end_descendants,
    in_child,
    remove_tree,
)

from conform_check import descendants, frameworks
from conform_check.isolation.caches import CacheKind, keep_bytecode_in
from conform_check.isolation.listener import Listener
from conform_check.isolation.namespaces import Namespaces
from conform_check.isolation.restricted import Restricted
from conform_check.isolation.sandbox import Job, Sandbox
from conform_check.launch import start_run
from conform_check.records import Error, Request, Run
from conform_check.reports import Reports, read_run

NOT_ISOLATED = "the script was not run, since it could not be isolated from your files"
POLL_SECONDS = 0.2


class Interrupted(Exception):
    """The user has asked to stop."""


class Unusable(Exception):
    """The framework or its compiler doesn't start, or the script can't be isolated."""


class WarmUp(NamedTuple):
    backend: str | None
    libraries: list[str]


def warm_up(framework: frameworks.Framework, order: WarmUp) -> None:
    """Imports libraries and compiles once.

    Errors are ignored: the runs will either be slower or report the error.
    """
    for name in order.libraries:
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)
    with contextlib.suppress(Exception):
        if order.backend is not None:
            framework.warm_up(order.backend)


def survives_fork(name: str) -> bool:
    """Whether the server may import the framework.

    An accelerator build of Paddle opens a context at import, which a fork can't use.
    """
    spec = importlib.util.find_spec(name)
    packages = Path(spec.origin or "").parent.parent if spec else Path()
    return name != "paddle" or not glob.glob(f"{glob.escape(str(packages))}/paddlepaddle_*.dist-info")


def choose_sandbox(scratch: Path) -> Sandbox:
    refusals = []
    for kind in (Namespaces, Restricted):
        try:
            return kind(str(scratch))
        except OSError as error:
            refusals.append(error.strerror)
    raise Unusable(
        "the script was not run, since it cannot be kept from changing your files: this system refuses both "
        f"namespaces ({refusals[0]}) and Landlock ({refusals[1]}); allow user namespaces, or use Linux 5.13 "
        "or later with Landlock enabled (see docs/check.md)"
    )


def close_all_but(*kept: int) -> None:
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor not in kept:
            with contextlib.suppress(OSError):
                os.close(descriptor)


def execute(connection: Any, sandbox: Sandbox, job: Job, request: Request, name: str | None) -> NoReturn:
    connection.close()
    try:
        sandbox.enter(job)
        sandbox.confine(job)
    except Exception as error:
        Reports(Path(job.folder)).send("facts", {"unisolated": str(error)})
        os._exit(0)
    start_run(request, sandbox, job, name)


def load(name: str, path: list[str]) -> frameworks.Framework:
    own_path = list(sys.path)
    sys.path[1:] = path[1:]
    gc.disable()  # Importing creates millions of objects and hardly any garbage.
    framework = frameworks.load(name)
    framework.import_compiler()
    sys.path[:] = [*own_path, *(folder for folder in sys.path if folder not in [*path, *own_path])]
    return framework


def serve(
    connection: Any, sandbox: Sandbox, job: Job, name: str | None, environ: dict[str, str], path: list[str]
) -> None:
    """The server's main loop, which forks a child for each run.

    The server is sandboxed too, since libraries and compilers write files.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    close_all_but(connection.fileno(), *sandbox.descriptors)
    os.environ.update(environ | FORK_SAFE_CUDA_CHECK | {"ORT_DISABLE_TELEMETRY": "1"})
    listener = sandbox.start_server()
    with socket.socket(fileno=os.dup(connection.fileno())) as channel:
        socket.send_fds(channel, [b"."], [] if listener is None else [listener])
    if listener is not None:
        os.close(listener)
    keep_bytecode_in(sandbox.path_in_run(job, sandbox.caches.bytecode))
    try:
        sandbox.enter(job)
    except Exception as error:
        connection.send(f"{NOT_ISOLATED}: {error}")
        return
    try:
        framework = load(name, path) if name and survives_fork(name) else None
    except Exception as error:
        connection.send(f"{sys.executable} cannot load {name}: {type(error).__name__}: {error}")
        return
    connection.send("")
    while True:
        gc.freeze()
        gc.enable()
        job, order = connection.recv()
        if isinstance(order, WarmUp):
            if framework:
                sandbox.enter(job)
                warm_up(framework, order)
            connection.send("")
            continue
        if name == "paddle":
            await_idle_threads()
        child = in_child(functools.partial(execute, connection, sandbox, job, order, name))
        connection.send(child)
        connection.send(os.waitpid(child, 0)[1])


def record_ending(run: Run, request: Request, status: int) -> None:
    """Notes how the run ended, given the wait status of its first process."""
    crashes = descendants.crashes_in(run.folder)
    if crashes:
        run.crashed, run.death = set(crashes), next(iter(crashes.values()))
        # The other ranks raise once they lose their connection to it.
        run.error, run.differences = None, [found for found in run.differences if found.kind != "legality"]
    elif run.timed_out or run.facts.get("stopped by a child"):
        return
    elif request.is_command and os.WIFEXITED(status):
        run.facts["stopped"] = True
        if status and run.error is None:
            summary = f"SystemExit: {os.WEXITSTATUS(status)}"
            exit_status = Error(summary, "SystemExit", summary, f"The command failed.\n{summary}\n", None)
            run.error = run.facts.get("uncaught", exit_status)
    elif status:
        run.death = describe_end(status)


class Runner:
    """Starts the server and the runs. Any message on `control` interrupts the run in progress."""

    def __init__(self, scratch: Path, control: socket.socket) -> None:
        self.scratch = scratch
        self.control = control
        self.numbers = itertools.count()
        self.server = 0
        self.listener: Listener | None = None
        self.warming_up: Job | None = None
        self.has_libraries = False  # The server has imported the script's libraries.
        self.libraries_differ = False  # The script behaves differently if the server has imported them.
        adopt_orphans()

    @functools.cached_property
    def sandbox(self) -> Sandbox:
        return choose_sandbox(self.scratch)

    def new_job(self, reduced: bool = False, arguments: Sequence[str] = ()) -> Job:
        folder = self.scratch / f"run-{next(self.numbers)}"
        try:
            (folder / descendants.PROCESSES).mkdir(parents=True)
            return self.sandbox.prepare(str(folder), reduced, list(arguments))
        except OSError as error:
            raise Unusable(f"{NOT_ISOLATED}: {error}; set TMPDIR to a folder with free space") from error

    def start(self, name: str | None, environ: dict[str, str], path: list[str]) -> None:
        """Starts a new server, with the environment and sys.path that the script has when it imports the
        framework."""
        end_descendants()
        if self.listener:
            os.close(self.listener.fileno())
        job, self.warming_up, self.has_libraries = self.new_job(), None, False
        self.restart = functools.partial(self.start, name, environ, path)
        self.connection, theirs = multiprocessing.Pipe()
        self.server = in_child(lambda: serve(theirs, self.sandbox, job, name, environ, path))
        theirs.close()
        with socket.socket(fileno=os.dup(self.connection.fileno())) as channel:
            self.listener = next(map(Listener, socket.recv_fds(channel, 1, 1)[1]), None)
        self.await_server(job, f"{sys.executable} cannot load {name}: the process died")

    def warm_up(self, backend: str | None, libraries: list[str]) -> None:
        """Asks the server to do imports and setup once, so that later runs don't have to repeat them."""
        self.finish_warm_up()
        self.has_libraries |= bool(libraries)
        self.warming_up = self.new_job()
        self.connection.send((self.warming_up, WarmUp(backend, libraries)))

    def import_libraries(self, eager: Run) -> bool:
        """Imports the script's libraries in the server, to speed up later runs. Returns True if it did."""
        libraries = eager.facts.get("libraries")
        # On an accelerator, a library may open a context at import, which a fork can't use.
        if not libraries or self.has_libraries or self.libraries_differ or eager.facts.get("accelerator"):
            return False
        self.warm_up(None, libraries)
        try:
            self.finish_warm_up()
        except Unusable:  # A library has killed the server.
            self.libraries_differ = True
            self.restart()
        return self.has_libraries

    def forget_libraries(self) -> None:
        """Restarts the server without the libraries, so that they load after a run's patches."""
        if self.has_libraries:
            self.restart()

    def finish_warm_up(self) -> None:
        if self.warming_up:
            self.await_server(self.warming_up, "the server died while it imported the script's libraries")
            self.warming_up = None

    def await_server(self, job: Job, message_on_death: str) -> None:
        try:
            while not self.wait(job, None):
                job.must_restart = False  # The server can't be restarted, so that write just fails.
            problem = self.connection.recv()
        except EOFError:
            problem = message_on_death
        if problem:
            raise Unusable("; ".join(filter(None, [problem, self.sandbox.describe_denied(job)])))
        self.sandbox.keep_servers_files(job)

    def wait(self, job: Job, seconds: float | None) -> bool:
        """Answers the job's system calls until the server has a message.

        Returns False on a timeout or a restart.
        """
        deadline = None if seconds is None else time.monotonic() + seconds
        while not job.must_restart:
            left = None if deadline is None else deadline - time.monotonic()
            ready = multiprocessing.connection.wait([*self.sources(), self.control], left)
            if self.control in ready:
                self.control.recv(64)
                raise Interrupted
            if self.connection in ready:
                return True
            if self.listener is None or (left is not None and left <= 0) or not ready:
                break
            self.listener.answer(functools.partial(self.sandbox.answer, job))
        return False

    def receive(self, job: Job) -> Any:
        """Receives a message that is due, and meanwhile answers system calls, since the server may be blocked
        on one."""
        while self.listener and self.connection not in multiprocessing.connection.wait(self.sources()):
            self.listener.answer(functools.partial(self.sandbox.answer, job))
        return self.connection.recv()

    def sources(self) -> list[Any]:
        return [self.connection, self.listener] if self.listener else [self.connection]

    def run(self, request: Request) -> Run:
        self.finish_warm_up()
        self.sandbox.add_project(os.path.dirname(os.path.realpath(request.script)))
        while True:
            job = self.new_job(request.reduced, request.arguments)
            try:
                run = self.run_job(job, request)
            finally:
                self.sandbox.discard(job)
            if "unisolated" in run.facts:
                raise Unusable(f"{NOT_ISOLATED}: {run.facts['unisolated']}")
            if not job.must_restart:
                return run
            self.discard(run)

    def run_job(self, job: Job, request: Request) -> Run:
        self.connection.send((job, request))
        child = self.receive(job)
        start, ended = time.monotonic(), False
        try:
            ended = self.await_run(job, request)
        finally:
            if not ended:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
            status = self.receive(job)
            left_running = end_descendants(spared=self.server)
        run = read_run(Path(job.folder), request.last_event)
        run.seconds = time.monotonic() - start
        run.timed_out = not ended and not descendants.crashes_in(run.folder)
        run.facts["first process"] = child
        record_ending(run, request, status)
        run.denied = self.sandbox.describe_denied(job)
        self.keep_caches(job, request, run, left_running)
        return run

    def await_run(self, job: Job, request: Request) -> bool:
        """Returns False if the run has to be killed. A pool waits forever for a crashed worker."""
        folder, start = Path(job.folder), time.monotonic()
        others = descendants.Descendants(folder)
        is_whole_eager_run = request.records_whole_script and request.last_event is None
        while not self.wait(job, POLL_SECONDS):
            is_late = request.seconds is not None and time.monotonic() > start + request.seconds
            if job.must_restart or is_late or descendants.crashes_in(folder):
                return False
            if is_whole_eager_run:
                others.look_for_strangers()
        if is_whole_eager_run and request.is_command and "stopped" not in read_run(folder).facts:
            others.look_for_stragglers()
        return True

    def keep_caches(self, job: Job, request: Request, run: Run, left_running: set[str]) -> None:
        kinds: set[CacheKind] = {"bytecode"}
        # Python writes to Inductor's cache atomically, but a killed C++ compiler leaves a partial file.
        if left_running <= {os.path.realpath(sys.executable)}:
            kinds.add("compiled")
        if not request.reduced and "caches" in run.facts:
            # A script may keep its own state elsewhere in ~/.cache, which must not reach the next run. So the
            # rest of that folder is kept only if the run may have downloaded it.
            kinds |= {"models", "other"} if job.used_network else {"models"}
            if request.log is None:
                named = run.facts["caches"].items()
                self.sandbox.caches.add({self.sandbox.real_path(path): kind for path, kind in named})
        self.sandbox.keep(job, kinds)

    def discard(self, run: Run) -> None:
        remove_tree(run.folder)
