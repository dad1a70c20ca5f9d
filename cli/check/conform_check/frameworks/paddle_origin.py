"""Finds the first line whose value in eager mode is missing from the programs that to_static has traced.

It takes two runs, since a call may change state that can't be restored. The eager one records each line's
values, and the compiled one compares them with the values of the programs' ops.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from conform_worker.adapters.paddle_basics import Flag
from conform_worker.locating.paddle_lines import LineRecorder
from conform_worker.locating.paddle_static import ProgramCall, recorded_calls, traced_steps, value_of
from conform_worker.locating.traces import Location, Step, Tolerance, Value, first_mistranslated
from conform_worker.settings import Attribute, applied

from conform_check.comparer import Comparer
from conform_check.frameworks import Framework
from conform_check.locating import MOST_ELEMENTS, Located, tolerances_for
from conform_check.records import Event, Request
from conform_check.user_code import OWN_CODE_FOLDER, is_installed, is_users_file
from conform_check.watcher import Leaves, Reporter

# SOT gives an op its source line only while it logs.
SOT_LOGGING = [
    Attribute(f"paddle.jit.sot.{module}:log_do", lambda _level, log: log())
    for module in ("symbolic.interpreter", "opcode_translator.executor.function_graph")
]


def is_models_file(path: str) -> bool:
    """Whether the file is the user's or a library's, rather than Paddle's, NumPy's or Python's."""
    plumbing = (
        *(os.path.dirname(module.__file__ or "") + os.sep for module in (paddle, np)),
        OWN_CODE_FOLDER,
    )
    return (is_users_file(path) or is_installed(path)) and not path.startswith(plumbing)


def summed(tensor: Any) -> Value:
    value = value_of(tensor)
    flat = value.elements.ravel()
    if flat.size <= MOST_ELEMENTS:
        return value
    # The weights make the sums depend on the order of the elements.
    weighted = flat * (np.arange(flat.size, dtype="int32") % 5 + 1).astype("int8")
    starts = np.linspace(0, flat.size, MOST_ELEMENTS, endpoint=False, dtype="int64")
    return Value(value.dtype, np.add.reduceat(weighted, starts), value.elements.shape)


class OriginComparer(Comparer):
    def __init__(
        self,
        framework: Framework,
        request: Request,
        reporter: Reporter,
        folder: Path,
        stack: contextlib.ExitStack,
    ) -> None:
        super().__init__(framework, request, reporter, folder)
        assert request.locating is not None
        self.locating = request.locating
        self.lines = LineRecorder(lambda code: is_models_file(code.co_filename), summed)
        self.calls: list[ProgramCall] = []
        stack.enter_context(applied(SOT_LOGGING))

    @contextlib.contextmanager
    def around(self) -> Iterator[None]:
        if self.index != self.request.last_event:
            yield
        elif self.request.compiled:
            self.random_before = self.random_state()
            with recorded_calls() as self.calls:
                yield
        else:
            with self.lines.recording():
                yield

    def finish(self, event: Event, leaves: Leaves) -> None:
        if self.index == self.request.last_event:
            if self.request.compiled:
                located = self.find(pickle.loads(self.locating.eager_steps))
            else:
                located = Located(
                    None, again=self.locating._replace(eager_steps=pickle.dumps(self.lines.steps))
                )
            self.reporter.send("facts", {"located": located})
        super().finish(event, leaves)

    def find(self, eager: list[Step]) -> Located | None:
        self.set_random_state(self.random_before)
        # That pass would let later ops overwrite the values that are fetched.
        with applied([Flag("FLAGS_pir_apply_inplace_pass", False)]):
            traced = [step for call in self.calls for step in traced_steps(call, is_models_file, summed)]
        tolerance = Tolerance(tolerances_for(self.locating.error)[-1])
        step = first_mistranslated(eager, traced, tolerance)
        if step is None:
            return None
        write = eager[int(step.inputs[-1])] if step.inputs and not step.op else None
        write = write and write._replace(values=[], operands=())  # Its values are the user's.
        return Located(Location("to_static", "tracing", step.op, step.source, write=write))
