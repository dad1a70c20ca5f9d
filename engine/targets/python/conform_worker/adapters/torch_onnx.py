"""torch.onnx.export and ONNX Runtime. The target file runs them; this adds speed, and what blame needs."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

import onnx
import torch

from conform_worker.adapter import FastPath
from conform_worker.adapters import torch_export
from conform_worker.adapters.torch_export_fast_paths import computed_once
from conform_worker.adapters.torch_fast_paths import always
from conform_worker.error_places import chain, locals_in
from conform_worker.locating import torch_onnx
from conform_worker.locating.traces import Location
from conform_worker.settings import Derived

Function = Callable[..., Any]

NODE_NAME = re.compile(r"\b(?:node_\w+|n\d+(?:_\d+)?)\b")
QUOTED_NODE = re.compile(r"%\w+ : .*?target=([\w.]+).*")
OPERAND_NAME = re.compile(r"(?<=of input parameter )\((\S+)\)")
EXPORTER = "torch.onnx._internal.exporter"


def as_specified(onnx_program: Any, on_runtime: Function) -> Function:
    """Runs a model as the ONNX standard defines it, so that the runtime's own bugs don't show.

    A model that ONNX's checker or reference evaluator rejects goes to the runtime, with its optimizations
    off, so that it gives the error that the user sees. The runtime also checks operands more strictly.
    """

    def run(*args: Any) -> Any:
        try:
            on_runtime(onnx_program, optimized=False)(*args)
        except Exception as error:
            if "INVALID_ARGUMENT" in str(error):
                raise
        with contextlib.suppress(Exception):
            onnx.checker.check_model(onnx_program.model_proto, full_check=True)
            return onnx_program.call_reference(*args)
        return on_runtime(onnx_program, optimized=False)(*args)

    return run


class Target(torch_export.Target):
    def fast_paths(self) -> list[FastPath]:
        # Every export builds the same registry of translations, and from that the same decompositions.
        registry = Derived(f"{EXPORTER}._registration:ONNXRegistry.from_torchlib", computed_once())
        table = Derived(f"{EXPORTER}._decomp:create_onnx_friendly_decomposition_table", computed_once())
        return [*super().fast_paths(), always("one-registry", registry, table)]

    def locate(
        self, compile_and_run: Callable[[], object], function: Any, run_eagerly: Callable[[], object]
    ) -> Location | None:
        return torch_onnx.locate(compile_and_run)

    def message(self, error: BaseException) -> str:
        # The exporter wraps every error in one that only names the step.
        if isinstance(error, torch.onnx.OnnxExporterError):
            *_, error = chain(error)
        # Names differ between programs, so they must not affect deduplication. Node names are replaced, and
        # an operand's name is put in brackets, which deduplication ignores.
        text = OPERAND_NAME.sub(r"[\1]", QUOTED_NODE.sub(r"\1", super().message(error)))
        return NODE_NAME.sub("node", text)

    def stack_of_failed_node(self, error: Exception) -> str:
        names = NODE_NAME.findall(str(error))
        programs = (value for value in locals_in(error) if type(value) is torch.onnx.ONNXProgram)
        if type(error).__module__.startswith("onnxruntime") and (program := next(programs, None)):
            nodes = (node for node in program.model.graph.all_nodes() if node.name in names)
            return next((str(node.metadata_props.get("pkg.torch.onnx.stack_trace")) for node in nodes), "")
        return super().stack_of_failed_node(error)
