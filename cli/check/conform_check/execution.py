"""One run of a script, in a process of its own."""

from __future__ import annotations

import atexit
import contextlib
import importlib.machinery
import importlib.util
import linecache
import os
import pickle
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from conform_check import frameworks
from conform_check.instrument import instrument
from conform_check.isolation import caches
from conform_check.isolation.sandbox import Job, Sandbox
from conform_check.records import Request, Topic
from conform_check.user_code import describe, is_users_file


class Execution:
    """Runs in a process that is already sandboxed.

    It writes each report at once, since the script may crash.
    """

    def __init__(self, request: Request, sandbox: Sandbox, job: Job) -> None:
        self.request = request
        self.sandbox = sandbox
        self.job = job
        self.folder = Path(job.folder)
        self.reports = (self.folder / "reports").open("wb", buffering=0)
        self.process = os.getpid()
        self.final_facts: list[Callable[[], dict[str, Any]]] = []
        self.sources = dict(request.sources)
        self.modules: dict[str, str] = {}

    def send(self, topic: Topic, value: object) -> None:
        if os.getpid() == self.process:
            self.reports.write(pickle.dumps((topic, value)))

    def stop(self) -> NoReturn:
        for facts in self.final_facts:
            self.send("facts", facts())
        self.send(
            "facts", {"stopped": True, "modules": self.modules, "caches": caches.named_by_environment()}
        )
        atexit._run_exitfuncs()
        os._exit(0)

    def run(self, name: str | None) -> NoReturn:
        request = self.request
        atexit._clear()  # These handlers were inherited from the server.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(os.open(self.folder / "stderr", os.O_WRONLY | os.O_CREAT), 2)
        framework = frameworks.load(name) if name else None
        if framework and request.mode == "describe":
            self.send("facts", {"environment": framework.environment()})
            self.stop()
        sys.argv = [self.sandbox.path_in_run(self.job, request.script), *request.arguments]
        sys.path[0] = self.sandbox.path_in_run(self.job, os.path.dirname(os.path.realpath(request.script)))
        self.load_users_modules_from_source()
        with contextlib.ExitStack() as stack:
            if framework is None:
                sys.addaudithook(self.stop_at_framework)
            elif request.mode != "plain":
                instrument(self, framework, stack)
            self.run_script(framework.message if framework else str)
        self.stop()

    def stop_at_framework(self, event: str, args: tuple[Any, ...]) -> None:
        """An audit hook that ends the first run as soon as the script imports a framework, and reports which
        one."""
        name = args[0].partition(".")[0] if event == "import" else ""
        if name in frameworks.MODULES and (name in sys.modules or importlib.util.find_spec(name)):
            path = [self.sandbox.real_path(str(folder)) for folder in sys.path]
            self.send("facts", {"framework": name, "environ": dict(os.environ), "path": path})
            self.send("facts", {"caches": caches.named_by_environment()})
            os._exit(0)

    def code_of(self, path: str) -> types.CodeType:
        """Compiles a user's file, or its replacement text.

        The code object has the real path, not the sandbox's.
        """
        found, path = path, self.sandbox.real_path(path)
        if path not in self.sources:
            return compile(Path(found).read_bytes(), path, "exec", dont_inherit=True)
        text = self.sources[path]
        for name in (path, self.sandbox.path_in_run(self.job, path)):
            linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        return compile(text, path, "exec", dont_inherit=True)

    def load_users_modules_from_source(self) -> None:
        """Loads the user's modules through `code_of`, so that a workaround can be tried on an edited copy."""
        original = importlib.machinery.SourceFileLoader.get_code

        def get_code(loader: Any, name: str) -> types.CodeType | None:
            if not is_users_file(loader.path) or "/torchinductor_" in loader.path:
                return original(loader, name)
            self.modules[name] = self.sandbox.real_path(loader.path)
            return self.code_of(loader.path)

        importlib.machinery.SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def run_script(self, message: Callable[[BaseException], str]) -> None:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        main.__file__ = sys.argv[0]
        try:
            exec(self.code_of(self.request.script), vars(main))
            threading._shutdown()  # type: ignore[attr-defined]
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code not in (0, None):
                self.send("error", describe(error, message))
        sys.stderr.flush()
