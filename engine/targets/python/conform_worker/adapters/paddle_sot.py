"""paddle.jit.to_static with full_graph=False: Paddle's bytecode translator."""

from __future__ import annotations

from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
from paddle.jit.sot.utils import ENV_STRICT_MODE, FallbackError

from conform_worker.adapter import Hints
from conform_worker.adapters import paddle_static


class Target(paddle_static.Target):
    entry = "sot_call"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        ENV_STRICT_MODE.set(True)  # Raise instead of silently running the whole function in eager mode.

    def prepare_for(self, hints: Hints) -> None:
        ENV_STRICT_MODE.set(hints.straight_line)  # SOT is designed to run parts of other code in eager mode.

    def reset(self) -> None:
        super().reset()
        OpcodeExecutorCache().clear()

    def is_fallback(self, error: Exception) -> bool:
        return isinstance(error, FallbackError)
