"""Runs OpenVINO's earlier stages alone, for blame. The target file runs the whole of it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import openvino
from openvino.frontend.pytorch.fx_decoder import TorchFXPythonDecoder

Function = Callable[..., Any]


def as_given(program: Any, convertible: Function) -> Any:
    """Returns the program that OpenVINO is given, whether or not it can convert it."""
    with contextlib.suppress(Exception):
        program, _ = convertible(program)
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
