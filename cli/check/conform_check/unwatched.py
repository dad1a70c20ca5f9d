"""Detects compiled code that `check` does not compare, and lists it in a file in the run's folder."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from conform_check.import_hooks import ImportHooks
from conform_check.records import SKIPPED_FILE, WITHDRAWN

RUN_VARIABLE = "CONFORM_CHECK_RUN"  # It holds the run's folder.

# For each module, the functions that make or run compiled code, and what to call that code.
Entries = dict[str, dict[str, str]]

# `check` compares the calls of these compilers and runtimes, for one framework at a time.
COMPILERS: dict[str, Entries] = {
    "torch": {
        "torch._dynamo.output_graph": {"OutputGraph.call_user_compiler": "torch.compile"},
        "torch.export.exported_program": {"ExportedProgram.module": "torch.export"},
        "torch.export.pt2_archive._package": {"AOTICompiledModel.__call__": "AOTInductor"},
        "onnxruntime": {"InferenceSession.run": "ONNX Runtime"},
    },
    "paddle": {
        "paddle.jit.dy2static.program_translator": {"StaticFunction.__call__": "paddle.jit.to_static"},
        "paddle.jit": {"load": "paddle.jit.save"},
        "paddle.inference": {"create_predictor": "Paddle Inference"},
    },
}
OTHER_COMPILERS: Entries = {
    "torch": {"ScriptFunction.__call__": "TorchScript", "ScriptMethod.__call__": "TorchScript"},
    "torch._dynamo.aot_compile": {"AOTCompiledFunction.__call__": "aot_compile"},
    "functorch.compile": {"aot_function": "AOTAutograd", "aot_module": "AOTAutograd"},
    "torch._functorch.aot_autograd": {"aot_function": "AOTAutograd"},
    "torch._export": {"aot_compile": "torch._export.aot_compile", "aot_load": "torch._export.aot_load"},
    "torch._inductor": {
        "aot_compile": "torch._inductor.aot_compile",
        "compile": "torch._inductor.compile",
        "standalone_compile": "torch._inductor.standalone_compile",
    },
    "torch._inductor.standalone_compile": {
        "CacheCompiledArtifact.__call__": "torch._inductor.standalone_compile"
    },
    "torch.export": {"unflatten": "torch.export.unflatten"},
    "torch.onnx.utils": {"export": "torch.onnx.utils.export"},
    "paddle.onnx": {"export": "paddle.onnx.export"},
    "onnxruntime.capi.onnxruntime_inference_collection": {
        f"Session.{name}": f"ONNX Runtime's {name}"
        for name in ("run_with_iobinding", "run_async", "run_with_ortvaluevector")
    },
    "onnx.reference": {"ReferenceEvaluator.run": "ONNX's reference implementation"},
    "openvino": {"Core.compile_model": "OpenVINO", "compile_model": "OpenVINO"},
    "executorch.runtime": {"Method.execute": "ExecuTorch"},
}
# A framework also calls these internally to save a model, which runs nothing. Only calls from outside it
# count.
USED_FOR_SAVING: Entries = {"paddle.base.executor": {"Executor.run": "Paddle's static graph mode"}}


def report_in(folder: Path, what: str) -> None:
    with (folder / SKIPPED_FILE).open("a", encoding="utf-8") as file:
        file.write(what + "\n")


@functools.cache
def report(what: str) -> None:
    """Records, once, that `what` was not compared."""
    report_in(Path(os.environ[RUN_VARIABLE]), what)


def withdraw(what: str) -> None:
    """Records that `what` was compared after all, whichever run has reported it."""
    report(WITHDRAWN + what)


class CompilerDetector:
    """Wraps the functions in the tables above, as their modules are imported."""

    def __init__(self) -> None:
        self.entries = OTHER_COMPILERS | USED_FOR_SAVING
        # A watcher replaces these two.
        self.notice: Callable[[str], None] = lambda compiler: report(f"the code from {compiler}")
        self.exclude_from_compiling: Callable[[Any], None] = lambda _: None

    def install(self, watched: str, hooks: ImportHooks) -> None:
        """`watched` is the framework whose own compiler is compared, if there is one."""
        for framework in COMPILERS.keys() - {watched}:
            self.entries |= COMPILERS[framework]
        for name in self.entries:
            hooks.add(name, self.wrap_module)

    def wrap_module(self, module: ModuleType) -> None:
        for place, compiler in self.entries[module.__name__].items():
            holder, _, name = place.rpartition(".")
            owner = getattr(module, holder, None) if holder else module
            # Not every release has every function.
            if owner is not None and callable(function := getattr(owner, name, None)):
                exempt = module.__name__.partition(".")[0] if module.__name__ in USED_FOR_SAVING else None
                setattr(owner, name, self.wrapped(function, compiler, exempt))

    def wrapped(self, function: Callable[..., Any], compiler: str, exempt: str | None) -> Callable[..., Any]:
        @functools.wraps(function)
        def detect(*args: Any, **kwargs: Any) -> Any:
            if exempt is None or sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] != exempt:
                self.notice(compiler)
            return function(*args, **kwargs)

        self.exclude_from_compiling(detect)
        return detect
