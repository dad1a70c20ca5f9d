"""Sets a run up as its request says: the watcher, the compiler's settings and the random seeds."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from conform_worker.settings import applied
from conform_worker.switches import read_settings
from conform_worker.versions import warnings_about

from conform_check import unwatched
from conform_check.comparer import Comparer
from conform_check.frameworks import Framework
from conform_check.log import Recorder
from conform_check.records import SKIPPED_FILE, Sample
from conform_check.tracer import Tracer
from conform_check.user_code import is_installed
from conform_check.watcher import Watcher

if TYPE_CHECKING:
    from conform_check.execution import Execution

SEED = 0
M_PERTURB = -6  # The option of glibc's malloc that fills new memory.


def libraries_since(loaded: set[str]) -> list[str]:
    """Returns the installed modules that have been imported since `loaded` was taken."""
    specs = {
        name: getattr(sys.modules[name], "__spec__", None) for name in list(sys.modules) if name not in loaded
    }
    return [name for name, spec in specs.items() if spec and spec.origin and is_installed(spec.origin)]


def notice_unwatched_code(watcher: Watcher, folder: Path) -> None:
    os.environ[unwatched.FILE_VARIABLE] = str(folder / SKIPPED_FILE)
    child_site = str(Path(__file__).with_name("child_site"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [child_site, os.environ.get("PYTHONPATH")]))
    framework = watcher.framework
    framework.exclude_from_compiling(Watcher.notice_compiler)
    unwatched.CompilerDetector(
        framework.name, watcher.notice_compiler, framework.exclude_from_compiling
    ).install()


def instrument(execution: Execution, framework: Framework, stack: contextlib.ExitStack) -> None:
    request = execution.request
    watcher: Watcher
    if request.tree is not None:
        watcher = tracer = Tracer(framework, request, execution, request.tree)
        execution.sources[request.script] = tracer.instrumented()
        execution.final_facts.append(lambda: {"trace": tracer.result()})
    elif request.log is not None and request.locating:
        from conform_check.frameworks.torch_origin import OriginComparer

        watcher = OriginComparer(framework, request, execution, request.log, stack)
    elif request.log is not None:
        watcher = Comparer(framework, request, execution, request.log)
    else:
        watcher = Recorder(framework, request, execution, execution.folder)
    framework.watch(watcher, request)
    notice_unwatched_code(watcher, execution.folder)
    if request.sample is Sample.FILLED:
        ctypes.CDLL(None).mallopt(M_PERTURB, 0x5A)
        framework.fill_new_tensors()
    if request.probes:
        vars(builtins)["__probe__"] = watcher.probe
    if request.no_dropout:
        framework.switch_dropout_off()
    if request.switch:
        stack.enter_context(applied(read_settings(framework, request.switch)))
    exec(request.prelude, {})
    watcher.seed(SEED)
    seeded, environ, loaded = watcher.random_state(), dict(os.environ), set(sys.modules)
    execution.send("facts", {"version": framework.version()})
    for warning in warnings_about(framework.version()):
        execution.send("note", warning)
    execution.final_facts.append(
        lambda: {
            "set": dict(os.environ.items() - environ.items()),
            # The server may import these in advance, unless one of them compiles at import: the watcher must
            # see that.
            "libraries": [] if request.reduced or watcher.compiles_at_import else libraries_since(loaded),
            "16-bit": watcher.saw_16_bits,
            "recompile limit": framework.hit_recompile_limit(),
            "dropouts": framework.dropouts,
            "draws": watcher.random_state() != seeded,
            "accelerator": not request.reduced and not request.log and framework.has_accelerator(),
        }
    )
