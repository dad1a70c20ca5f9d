"""Runs example.py with a guard on every operand of min and max."""

import runpy
from pathlib import Path

from paddle.jit.sot.opcode_translator.executor import variable_dispatch as dispatch


def guarded(handler):
    def choose(*operands):
        for operand in operands:
            operand.graph.add_global_guarded_variable(operand)
        return handler(*operands)

    return choose


for builtin in (min, max):
    dispatch.Dispatcher.handlers[builtin] = [
        (pattern, guarded(handler) if handler.__name__.endswith("_star_args") else handler)
        for pattern, handler in dispatch.Dispatcher.handlers[builtin]
    ]
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
