"""Sets a run up as its request says: the watcher, the compiler's settings and the random seeds."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import functools
import importlib
import itertools
import os
import random
import sys

from conform_worker.settings import applied
from conform_worker.switches import read_settings

from conform_check.comparer import Comparer
from conform_check.execution import Execution
from conform_check.exported.following import Follower
from conform_check.frameworks import Framework
from conform_check.log import Recorder
from conform_check.records import Sample
from conform_check.tracer import Tracer
from conform_check.user_code import is_installed
from conform_check.watcher import Watcher

EXPORTERS = {"torch": "torch_onnx", "paddle": "paddle_save"}  # The modules in exported/ to start from.
M_PERTURB = -6  # The option of glibc's malloc that fills new memory.


def libraries_since(loaded: set[str]) -> list[str]:
    """Returns the installed modules that have been imported since `loaded` was taken."""
    specs = {
        name: getattr(sys.modules[name], "__spec__", None) for name in list(sys.modules) if name not in loaded
    }
    return [name for name, spec in specs.items() if spec and spec.origin and is_installed(spec.origin)]


def seed_generators(execution: Execution, watcher: Watcher) -> None:
    if execution.is_forked_from_server:
        watcher.seed(execution.seed)
    else:  # The other generators were seeded earlier, and the script may since have seeded them itself.
        watcher.framework.seed(execution.seed)
    # Python gives each fork a seed from the system. The forks that a compiler makes are not counted.
    forks, seeds = itertools.count(), [str(execution.seed)]

    def choose_seed() -> None:
        seeds[1:] = [] if watcher.thread.is_busy else [str(next(forks))]

    def reseed() -> None:
        seeds[:] = [".".join(seeds)]
        random.seed(seeds[0])

    os.register_at_fork(before=choose_seed, after_in_child=reseed)


def instrument(execution: Execution, framework: Framework, stack: contextlib.ExitStack) -> None:
    request = execution.request
    watcher: Watcher
    if request.tree is not None:
        watcher = tracer = Tracer(framework, execution, request.tree)
        execution.sources[request.script] = tracer.instrumented()
        execution.final_facts.append(lambda: {"trace": tracer.result()})
    elif request.log is not None and request.locating:
        origin = importlib.import_module(f"conform_check.frameworks.{framework.name}_origin")
        watcher = origin.OriginComparer(framework, execution, stack)
    elif request.log is not None:
        watcher = Comparer(framework, execution)
    else:
        watcher = Recorder(framework, execution)
    framework.watch(watcher, request)
    exporters = importlib.import_module(f"conform_check.exported.{EXPORTERS[framework.name]}")
    exporters.install(Follower(watcher), execution.import_hooks)
    execution.detector.notice = watcher.notice_compiler
    execution.detector.exclude_from_compiling = framework.exclude_from_compiling
    # Compiled code may call these.
    for method in (
        Watcher.call,
        Watcher.backward,
        Watcher.is_nested,
        Watcher.notice_compile,
        Watcher.notice_compiler,
    ):
        framework.exclude_from_compiling(method)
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
    seed_generators(execution, watcher)
    seeded, environ, loaded = watcher.random_state(), dict(os.environ), set(sys.modules)
    execution.send("facts", {"version": framework.version()})
    if not execution.is_forked_from_server:
        environ = execution.setup.environ
    can_preload = not request.reduced and execution.is_forked_from_server
    libraries = functools.lru_cache(maxsize=1)(lambda _count: libraries_since(loaded))
    execution.facts.append(
        lambda: {
            "set": dict(os.environ.items() - environ.items()),
            # The server may import these in advance, unless one of them compiles at import: the watcher must
            # see that.
            "libraries": libraries(len(sys.modules))
            if can_preload and not watcher.compiles_at_import
            else [],
            "16-bit": watcher.saw_16_bits,
            "recompile limit": framework.hit_recompile_limit(),
            "dropouts": framework.dropouts,
            "draws": watcher.random_state() != seeded,
            "accelerator": request.records_whole_script and framework.has_accelerator(),
        }
    )
