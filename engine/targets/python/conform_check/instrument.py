"""Sets a run up as its request says: the watcher, the compiler's settings and the random seeds."""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
from typing import TYPE_CHECKING, Any

from conform_worker.settings import applied
from conform_worker.switches import read_switch

from conform_check import frameworks
from conform_check.follower import Follower
from conform_check.frameworks import Framework
from conform_check.log import Recorder
from conform_check.tracer import Tracer
from conform_check.user_code import is_installed
from conform_check.watcher import Watcher

if TYPE_CHECKING:
    from conform_check.execution import Execution

SEED = 0


def libraries_since(loaded: set[str]) -> list[str]:
    specs = {
        name: getattr(sys.modules[name], "__spec__", None) for name in list(sys.modules) if name not in loaded
    }
    return [name for name, spec in specs.items() if spec and spec.origin and is_installed(spec.origin)]


def instrument(execution: Execution, framework: Framework, stack: contextlib.ExitStack) -> None:
    request = execution.request
    watcher: Watcher
    if request.tree is not None:
        watcher = tracer = Tracer(framework, request, execution, request.tree)
        execution.sources[request.script] = tracer.instrumented()
        execution.last_words.append(lambda: {"trace": tracer.result()})
    elif request.log is not None:
        watcher = Follower(framework, request, execution, request.log)
    else:
        watcher = Recorder(framework, request, execution, execution.folder)
    framework.watch(watcher, request)
    if request.probes:
        vars(builtins)["__probe__"] = watcher.probe
    if request.no_dropout:
        framework.switch_dropout_off()
    if request.switch:
        adapter: Any = framework
        stack.enter_context(applied(read_switch(adapter, request.switch).settings))
    exec(request.prelude, {})
    watcher.seed(SEED)
    seeded, environ, loaded = watcher.random_state(), dict(os.environ), set(sys.modules)
    execution.send("facts", {"version": framework.version()})
    execution.last_words.append(
        lambda: {
            "set": dict(os.environ.items() - environ.items()),
            "libraries": [] if request.reduced else libraries_since(loaded),
            "dropouts": framework.dropouts,
            "draws": watcher.random_state() != seeded,
            "accelerator": not request.reduced and not request.log and framework.has_accelerator(),
            "frameworks": [name for name in frameworks.MODULES if name in sys.modules],
        }
    )
