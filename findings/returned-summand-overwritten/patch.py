"""Runs example.py with the function's results left off the list of values whose memory may be reused."""

import runpy
from pathlib import Path

from paddle.jit.dy2static.pir_partial_program import RunnableProgram

original = RunnableProgram.program_name_attr.func


def program_name_attr(self):
    names = original(self)
    results = names["fo"]  # The outputs of the forward program.
    names["no_need_buffers"] = [name for name in names["no_need_buffers"] if name not in results]
    return names


RunnableProgram.program_name_attr.func = program_name_attr
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
