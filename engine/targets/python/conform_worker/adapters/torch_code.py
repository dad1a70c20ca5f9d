"""Finds the code that Inductor, aot_eager and torch.export generate."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from conform_worker.generated_code import after_call
from conform_worker.settings import Setting


def watching(note: Callable[[str], None]) -> list[Setting]:
    def note_graph(module: Any) -> None:
        note(module.graph.python_code("self").src)

    def note_lowered(texts: Any, lowering: Any) -> None:
        # The wrapper and its kernels only name the constants that have been folded.
        constants = []
        for tensor in lowering.constants.values():
            with contextlib.suppress(RuntimeError):  # A prepacked weight has no elements to read.
                constants.append(tensor.tolist())
        note("\n".join([*(getattr(text, "value", "") for text in texts), repr(constants)]))

    return [
        after_call("torch._inductor.graph:GraphLowering.codegen", note_lowered),
        after_call("torch._dynamo.backends.debugging:boxed_nop", lambda _run, module, *_: note_graph(module)),
        after_call(
            "torch.export:ExportedProgram.run_decompositions", lambda program, *_: note_graph(program)
        ),
    ]
