"""Loads a target, and checks that it compiles a small test program (the probe)."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import importlib.metadata
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conform_worker.processes import answer_of_child, move_into
from conform_worker.versions import TooOld, check_release

if TYPE_CHECKING:
    from conform_worker.adapter import Adapter

SELF_TEST_SECONDS = 300
MAX_QUOTED_OUTPUT = 100
PR_SET_PDEATHSIG = 1


def description_of(adapter: Adapter, packages: list[str]) -> dict[str, Any]:
    return {
        "version": adapter.version(),
        "commit": adapter.commit(),
        "environment": "\n".join([adapter.environment(), *packages]),
        "vector_isa": adapter.vector_isa(),
        "warnings": adapter.warnings(),
        "registered_patterns": adapter.patterns.registered if adapter.patterns else 0,
        "enabled_patterns": adapter.patterns.enabled if adapter.patterns else [],
    }


class Startup:
    def __init__(self, settings: dict[str, Any], scratch: Path) -> None:
        self.settings = settings
        self.users_code = settings["users_code"]
        self.framework = settings["adapter"].partition("_")[0]
        self.device_type = settings["device"].partition(":")[0]
        self.scratch = scratch
        self.watches_function = False

    @functools.cached_property
    def adapter(self) -> Adapter:
        check_release(self.framework)
        module = importlib.import_module(f"conform_worker.adapters.{self.settings['adapter']}")
        adapter: Adapter = module.Target(self.settings["device"])
        return adapter

    def become_worker(self, folder: Path) -> Adapter:
        # In case the guard is killed and can't clean up.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
        adapter = self.adapter
        move_into(folder)
        if self.users_code:
            sys.dont_write_bytecode = True
            sys.path[:0] = self.users_code["path"]
            for name in self.users_code["modules"]:
                importlib.import_module(name)
            if self.users_code["own_stage"]:
                adapter.watch_backends()
            adapter.watches_function = self.watches_function
        adapter.enter_worker(folder)
        return adapter

    def describe(self) -> dict[str, Any]:
        """Loads the framework, runs the probe and describes the target, without running the user's code."""
        try:
            packages = [f"{name}: {importlib.metadata.version(name)}" for name in self.settings["packages"]]
            adapter = self.adapter
            from conform_worker import questions
            from conform_worker.worker import run_probe
        except importlib.metadata.PackageNotFoundError as error:
            return {"error": f"{sys.executable} lacks the package {error.name}", "installed": False}
        except TooOld as error:
            return {"error": f"{sys.executable}: {error}", "installed": False}
        except Exception as error:
            reason = f"{sys.executable} cannot load the framework: {type(error).__name__}: {error}"
            return {"error": reason, "installed": False}
        if self.settings.get("only_ops"):
            return questions.answer(adapter, {"question": "ops"})
        try:
            # A user's custom device may exist only after their modules are imported.
            if not self.users_code or (self.users_code["warm_up"] and self.device_type in ("cpu", "cuda")):
                adapter.open_device()
                run_probe(adapter, self.users_code["warm_up"] if self.users_code else self.settings["probe"])
                adapter.check_probe()
            return description_of(adapter, packages)
        except Exception as error:
            return {"error": f"with {sys.executable} on device {adapter.device}: {error}"}

    def describe_on_accelerator(self) -> dict[str, Any]:
        """Like `describe`, but leaves the device closed in this process, since it would not survive a fork.

        PyTorch is imported here for all workers if a trial shows that a fork can then still use the
        device. Otherwise each worker imports it. Importing Paddle always opens the device.
        """

        def trial() -> dict[str, Any]:
            with contextlib.suppress(Exception):  # `describe` reports it.
                self.adapter.import_compiler()
            return answer_of_child(self.describe, self.scratch)

        if self.framework == "torch" and self.device_type == "cuda":
            with contextlib.suppress(ChildProcessError):
                if "error" not in (found := answer_of_child(trial, self.scratch)):
                    self.adapter.import_compiler()
                    return found
        return answer_of_child(self.describe, self.scratch)

    def try_users_code(self, number: int) -> dict[str, Any]:
        from conform_worker.worker import run_probe

        signal.alarm(int(self.users_code["seconds"]) + 1)
        try:
            adapter = self.become_worker(self.scratch / f"probe-{number}")
        except Exception as error:
            return {
                "error": f"{sys.executable} cannot import your compiler: {type(error).__name__}: {error}",
                "final": True,
            }
        with tempfile.TemporaryFile() as output:
            os.dup2(output.fileno(), 1)
            try:
                run_probe(adapter, self.users_code["probes"][number], "users_probe")
                if self.users_code["has_backend"] and not adapter.compiled_a_graph():
                    raise RuntimeError("a test program ran, but eagerly: no graph was compiled")
            except Exception as error:
                return {"error": str(error)}
            sys.stdout.flush()
            output.seek(0)
            printed = output.readline(MAX_QUOTED_OUTPUT).decode(errors="replace").strip()
        warning = f"the compiler's printed output is discarded; run a repro to see it: {printed!r}"
        warnings = [warning] if printed else []
        return {"warnings": adapter.warnings() + warnings, "counts_graphs": adapter.compiled_a_graph()}

    def check_users_code(self) -> dict[str, Any]:
        """Checks that the user's compiler handles at least one test program.

        Each program runs in its own process. If all fail, the error is that of the last, which is the
        simplest.
        """
        for number in range(len(self.users_code["probes"])):
            try:
                answer = answer_of_child(functools.partial(self.try_users_code, number), self.scratch)
            except ChildProcessError as end:
                if "SIGALRM" in str(end):
                    seconds = self.users_code["seconds"]
                    return {
                        "error": "the compiler hangs on a test program: "
                        f"no result after {seconds:g} s (see --timeout)"
                    }
                answer = {"error": f"the compiler crashes on a test program: {end}"}
            if "error" not in answer or "final" in answer:
                break
        self.watches_function = not answer.get("counts_graphs")
        return answer

    def run_self_tests(self) -> dict[str, Any]:
        """Runs the self-tests in a child process, so that no worker inherits their side effects."""

        def test() -> dict[str, Any]:
            from conform_worker.self_tests import run_self_tests

            signal.alarm(SELF_TEST_SECONDS)
            return run_self_tests(self.become_worker(self.scratch / "self-tests"), self.settings)

        try:
            return answer_of_child(test, self.scratch)
        except ChildProcessError as end:
            warning = f"every fast path and pass switch is off: the process for their self-tests died ({end})"
            return {"fast_paths": [], "passes": [], "warnings": [warning]}
