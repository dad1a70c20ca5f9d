"""OpenVINO. The target file runs it; this adds readable errors, and the stages that blame needs."""

from __future__ import annotations

import contextlib
import re
import traceback
from collections.abc import Callable
from typing import Any

import openvino
import torch
from openvino.frontend.pytorch.fx_decoder import TorchFXPythonDecoder

from conform_worker.adapter import FastPath, Hints
from conform_worker.adapters import torch_export
from conform_worker.error_places import locals_in
from conform_worker.settings import Derived, Setting

Function = Callable[..., Any]

# The lines that surround every error's cause, and would make all errors look alike.
BOILERPLATE = re.compile(
    r"^(Check '.*' failed at |Exception (from|happened) |FrontEnd API failed|Model wasn't fully"
    r"|Converting input|Summary:|-- Conversion is failed|"
    r"-- normalize step failed with: (Check|Exception)|\[[\w:]+\] END: node|\w+: Check ).*\n?",
    re.MULTILINE,
)
OPERANDS = re.compile(r"(While validating node '\S+) .*")
# One bug can make many ops fail with the same message. The op's name is put in brackets, which deduplication
# ignores. A validation error keeps the name, because it usually comes from a mistranslation of that one op.
FAILED_OP = re.compile(r"-- (.+?) with a message:(?!\s*While validating)")
PYTHON_FRAMES = re.compile(r"\s+At:\n.*", re.DOTALL)
OP_NAME = re.compile(r"\b(?:aten|prims|case)\.\w+\.\w+")


def as_given(program: Any, convertible: Function) -> Any:
    """Returns the program that OpenVINO is given, whether or not it can convert it."""
    try:
        program, _ = convertible(program)
    except Exception as error:
        if any(frame.name == "run_decompositions" for frame in traceback.extract_tb(error.__traceback__)):
            raise
    return program


def translated(program: Any, convertible: Function) -> tuple[Any, Any]:
    """Converts as `convertible` does, but without the transformations that follow the frontend."""
    program, _ = convertible(program)
    frontend = openvino.frontend.FrontEndManager().load_by_framework("pytorch")
    decoder = TorchFXPythonDecoder.from_exported_program(program)  # The frontend doesn't keep it alive.
    return program, frontend.convert(frontend.load(decoder))


def as_specified(on_cpu: Function) -> Function:
    """Returns a loader that runs each op's reference implementation, so the plugin's own bugs don't show.

    A model with an op that has none, or that is invalid, goes to the plugin after all.
    """

    def run(converted: Any, arrays: list[Any]) -> Any:
        results = [openvino.Tensor(output.element_type, [0]) for output in converted.outputs]
        with contextlib.suppress(RuntimeError):
            if converted.evaluate(results, [openvino.Tensor(array) for array in arrays]):
                return [result.data.copy() for result in results]
        return on_cpu(converted)(arrays)

    return lambda converted: lambda arrays: run(converted, arrays)


def decomposing_in_self_test(fast_path: FastPath) -> FastPath:
    """The test program needs no decomposition, so the fast paths for that step would go untested."""

    def decomposing(convert: Function) -> Function:
        return lambda program: convert(program.run_decompositions())

    def settings(hints: Hints) -> list[Setting]:
        more = [Derived("openvino:convert_model", decomposing)] if hints.is_self_test else []
        return [*fast_path.settings(hints), *more]

    return fast_path._replace(settings=settings)


class Target(torch_export.Target):
    def fast_paths(self) -> list[FastPath]:
        return [decomposing_in_self_test(f) if f.name == "own-lines" else f for f in super().fast_paths()]

    def message(self, error: BaseException) -> str:
        text = PYTHON_FRAMES.sub("", str(error))
        if text == str(error) and not BOILERPLATE.search(text):
            return super().message(error)
        causes = OPERANDS.sub(r"\1'", BOILERPLATE.sub("", text))
        return FAILED_OP.sub(r"[\1]", causes).strip() or text.strip().splitlines()[-1]

    def stack_of_failed_node(self, error: Exception) -> str:
        names = OP_NAME.findall(str(error))
        programs = (value for value in locals_in(error) if type(value) is torch.export.ExportedProgram)
        if names and (program := next(programs, None)):
            nodes = (node for node in program.graph.nodes if str(node.target) == names[0])
            return next((node.stack_trace or "" for node in nodes), "")
        return super().stack_of_failed_node(error)
