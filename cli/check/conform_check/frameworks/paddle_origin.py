"""Finds the first line whose value in eager mode is missing from the programs that to_static has traced.

It takes two runs, since a call may change state that can't be restored. The eager one records each line's
values, and the compiled one compares them with the values of the programs' ops.
"""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle
from conform_worker.adapters.paddle_basics import Flag
from conform_worker.locating.paddle_lines import LineRecorder
from conform_worker.locating.paddle_static import ProgramCall, recorded_calls, traced_steps, value_of
from conform_worker.locating.traces import Location, Step, Tolerance, Value, first_mistranslated
from conform_worker.settings import Attribute, applied

from conform_check.locating import MOST_ELEMENTS, Located, tolerances_for
from conform_check.origin_comparer import BaseOriginComparer
from conform_check.user_code import OWN_CODE_FOLDER, is_installed, is_users_file

OUTSIDE_THE_MODEL = (*(os.path.dirname(m.__file__ or "") + os.sep for m in (paddle, np)), OWN_CODE_FOLDER)

# SOT records the source line of each op only when its debug logging is on.
SOT_LOGGING = [
    Attribute(f"paddle.jit.sot.{module}:log_do", lambda _level, log: log())
    for module in ("symbolic.interpreter", "opcode_translator.executor.function_graph")
]


def is_models_file(path: str) -> bool:
    """Whether the file is the user's or a library's, rather than Paddle's, NumPy's or Python's."""
    return (is_users_file(path) or is_installed(path)) and not path.startswith(OUTSIDE_THE_MODEL)


def summed(tensor: Any) -> Value:
    value = value_of(tensor)
    flat = value.elements.ravel()
    if flat.size <= MOST_ELEMENTS:
        return value
    # The weights make the sums depend on the order of the elements.
    weighted = flat * (np.arange(flat.size, dtype="int32") % 5 + 1).astype("int8")
    starts = np.linspace(0, flat.size, MOST_ELEMENTS, endpoint=False, dtype="int64")
    return Value(value.dtype, np.add.reduceat(weighted, starts), value.elements.shape)


class OriginComparer(BaseOriginComparer):
    def start_recording(self, stack: contextlib.ExitStack) -> None:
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

    def find_in_export(self) -> Located | None:
        """In this run, to_static stands in for the saved model."""
        return self.find()

    def find(self) -> Located | None:
        if not self.request.compiled:
            return Located(None, again=self.locating._replace(eager_steps=pickle.dumps(self.lines.steps)))
        eager: list[Step] = pickle.loads(self.locating.eager_steps)
        self.set_random_state(self.random_before)
        # The in-place pass would let later ops overwrite the values that are fetched.
        with applied([Flag("FLAGS_pir_apply_inplace_pass", False)]):
            traced = [step for call in self.calls for step in traced_steps(call, is_models_file, summed)]
        tolerance = Tolerance(tolerances_for(self.locating.error)[-1])
        step = first_mistranslated(eager, traced, tolerance)
        if step is None:
            return None
        write = eager[int(step.inputs[-1])] if step.inputs and not step.op else None
        return Located(Location("to_static", "tracing", step.op, step.source, write=write))
