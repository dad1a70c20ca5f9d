"""One process's part in a run: what it reports, which sources it loads, and how it ends the run."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import fcntl
import importlib.machinery
import io
import itertools
import linecache
import os
import signal
import sys
import threading
import types
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from conform_check import descendants, notebook
from conform_check.import_hooks import ImportHooks
from conform_check.isolation import caches
from conform_check.isolation.sandbox import Job, Sandbox
from conform_check.records import SEED, Actor, Request, Topic
from conform_check.reports import Reports
from conform_check.tally import Tally
from conform_check.unwatched import CompilerDetector
from conform_check.user_code import is_users_file

Facts = dict[str, Any]


class Setup(NamedTuple):
    """What each process of a run needs to know."""

    request: Request
    sandbox: Sandbox
    job: Job
    framework: str | None  # None in the trial run, which only looks for the framework.
    first_process: int
    environ: dict[str, str]  # As the run started.


class Execution:
    """Runs in a process that is already sandboxed. A forked process carries on with its parent's object."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.request, self.sandbox, self.job = setup.request, setup.sandbox, setup.job
        self.folder = Path(self.job.folder)
        self.reports = Reports(self.folder)
        self.tally = Tally(self.folder)
        self.import_hooks = ImportHooks()
        self.detector = CompilerDetector()
        # These are sent after each event, since a process may be killed at any time.
        self.facts: list[Callable[[], Facts]] = [self.own_facts]
        self.final_facts: list[Callable[[], Facts]] = []  # Only the process that stops the run sends these.
        self.sources = dict(self.request.sources)
        self.modules: dict[str, str] = {}
        self.seed = SEED
        self.thread_numbers = itertools.count()
        self.start_process()
        os.register_at_fork(after_in_child=self.start_process)

    def start_process(self) -> None:
        self.sent: Facts = {}
        self.has_events = False
        self.stopping = threading.RLock()
        descendants.register(self.folder)

    @property
    def is_first_process(self) -> bool:
        return os.getpid() == self.setup.first_process

    @property
    def is_forked_from_server(self) -> bool:
        return self.is_first_process and not self.request.is_command

    def send(self, topic: Topic, value: object) -> None:
        self.reports.send(topic, value)

    def send_facts(self) -> None:
        now = {key: value for facts in self.facts for key, value in facts().items()}
        if new := {
            key: value for key, value in now.items() if key not in self.sent or self.sent[key] != value
        }:
            self.sent = now
            self.send("facts", new)

    def own_facts(self) -> Facts:
        main = sys.modules.get("__main__")
        return {
            "modules": dict(self.modules),
            "path": [self.sandbox.real_path(str(folder)) for folder in sys.path],
            "arguments": [] if self.is_first_process and not self.request.launcher else sys.argv[1:],
            "package": getattr(main, "__package__", None) or "",
        }

    def send_caches(self) -> None:
        self.send("facts", {"caches": caches.named_by_environment()})

    def program(self) -> str:
        """Returns the file that this process runs as its main module, or "" if that is not the user's."""
        path = self.sandbox.real_path(getattr(sys.modules.get("__main__"), "__file__", None) or "")
        return os.path.normpath(path) if is_users_file(path) else ""

    def new_actor(self, rank: int | None) -> Actor:
        """Describes the current thread, at its first event."""
        if not self.has_events:
            self.has_events = True
            self.send_facts()
            self.send_caches()
            if not self.is_first_process:
                faulthandler.enable(descendants.crash_file(self.folder), all_threads=False)
        thread = threading.current_thread()
        multiprocessing = sys.modules.get("multiprocessing")
        process_name = multiprocessing.current_process().name if multiprocessing else "MainProcess"
        return Actor(
            process=os.getpid(),
            thread=0 if thread is threading.main_thread() else 1 + next(self.thread_numbers),
            in_first_process=self.is_first_process,
            rank=rank,
            program=self.program(),
            names=(" ".join(map(str, sys.argv[1:])), process_name, thread.name),
        )

    def stop(self) -> NoReturn:
        """Ends the whole run. Another thread or process that wants to do so meanwhile waits to be killed."""
        self.stopping.acquire()
        fcntl.lockf(self.reports.descriptor, fcntl.LOCK_EX)
        for facts in self.final_facts:
            self.send("facts", facts())
        self.send_facts()
        self.send_caches()
        self.send("facts", {"stopped": True, "stopped by a child": not self.is_first_process})
        self.send("end", None)
        if self.is_first_process:
            atexit._run_exitfuncs()
        else:  # The runner then kills the rest.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.setup.first_process, signal.SIGKILL)
        os._exit(0)

    def fail(self, error: Exception) -> NoReturn:
        """Ends the run after an exception in the checker's own code."""
        self.send("facts", {"failure": f"{type(error).__name__}: {error}"})
        self.stop()

    def code_of(self, path: str) -> types.CodeType:
        """Compiles a user's file, or its replacement text.

        The code object has the real path, not the sandbox's.
        """
        found, path = path, self.sandbox.real_path(path)
        is_notebook = notebook.is_notebook(path)
        if path not in self.sources and not is_notebook:
            # A file that the run has generated, as Paddle does, exists only under the sandbox's path.
            name = path if os.path.exists(path) else found
            return compile(Path(found).read_bytes(), name, "exec", dont_inherit=True)
        text = self.sources[path] if path in self.sources else notebook.read(path).text
        for name in (path, self.sandbox.path_in_run(self.job, path)):
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        code: types.CodeType = compile(text, path, "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT * is_notebook, True)
        return code

    def load_users_modules_from_source(self) -> None:
        """Loads the user's modules through `code_of`, so that a workaround can be tried on an edited copy."""
        original, open_original = importlib.machinery.SourceFileLoader.get_code, io.open_code

        def get_code(loader: Any, name: str) -> types.CodeType | None:
            if not is_users_file(loader.path) or "/torchinductor_" in loader.path:
                return original(loader, name)
            self.modules[name] = self.sandbox.real_path(loader.path)
            return self.code_of(loader.path)

        def open_code(path: str) -> Any:
            """A process that multiprocessing has spawned reads its parent's script through this."""
            real = self.sandbox.real_path(path)
            if real not in self.sources:
                return open_original(path)
            self.code_of(path)
            return io.BytesIO(self.sources[real].encode())

        importlib.machinery.SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        io.open_code = open_code
