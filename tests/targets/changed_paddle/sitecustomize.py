"""Changes Paddle's internals as a later release might. PADDLE_CHANGE names the function to apply.

Paddle itself keeps working. The change takes effect at the next fork.
"""

import builtins
import os
import signal
import sys


def renamed(paddle):
    """Removes a function from its module. Paddle's own code still finds it, among the builtins."""
    builtins.func_to_source_code = vars(paddle.jit.dy2static.program_translator).pop("func_to_source_code")


def moved(paddle):
    """Replaces a module by a copy, so that patching it has no effect on the code that runs."""
    module = paddle.jit.dy2static.program_translator
    copy = sys.modules[module.__name__] = type(module)(module.__name__)
    vars(copy).update(vars(module))


def redefined(paddle):
    paddle.jit.dy2static.convert_operators.convert_load = lambda value: value * 2


def fatal(paddle):
    paddle.jit.dy2static.convert_operators.convert_load = lambda _: os.kill(os.getpid(), signal.SIGSEGV)


def flag_removed(paddle):
    get_flags = paddle.get_flags
    paddle.get_flags = lambda name: get_flags(
        name + "_gone" if name == "FLAGS_pir_apply_inplace_pass" else name
    )


def change():
    if paddle := sys.modules.get("paddle"):
        globals()[os.environ["PADDLE_CHANGE"]](paddle)


os.register_at_fork(after_in_child=change)
