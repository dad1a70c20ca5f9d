"""Fast paths for the Python part of torch.compile."""

from __future__ import annotations

import contextlib
import sys
from traceback import FrameSummary
from typing import Any

from conform_worker.adapter import FastPath, Hints
from conform_worker.adapters import torch_pytrees
from conform_worker.settings import Attribute, Derived, Setting, nothing


def location_without_source(_stack: object, frame: FrameSummary, **_options: object) -> str:
    """Formats a stack frame without its source line.

    Every graph node stores a formatted stack, and Python parses each line that it quotes, which is slow.
    """
    return f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n    ...\n'


class MetricsRecorder(Attribute):
    """Dynamo binds its recorder at the first compile, so replacing the module's function would do nothing."""

    def __init__(self, value: Any) -> None:
        super().__init__("torch._dynamo.utils:_on_exit", value)

    def owner(self) -> Any:
        return super().owner().get_metrics_context()


def always(name: str, *settings: Setting) -> FastPath:
    return FastPath(name, lambda _hints: list(settings))


def no_fake_cache(hints: Hints) -> list[Setting]:
    """With symbolic sizes, making an entry in the fake tensor cache takes more time than it saves."""
    return [Attribute("torch._dynamo.config:fake_tensor_cache_enabled", False)] if hints.dynamic else []


def no_dynamo(hints: Hints) -> list[Setting]:
    if not hints.bypass_front_end:
        return []
    # Imported late, because another version of PyTorch may lack the internals that this module imports.
    from conform_worker.adapters.torch_without_dynamo import without_dynamo

    # This can hide Dynamo's bugs in straight-line code, and on aot_eager those of fake kernels too.
    return [Derived("torch:compile", lambda compile_fully: without_dynamo(compile_fully, hints))]


def fast_paths() -> list[FastPath]:
    found = [
        # PhiloxStateTracker makes fake tensors for the random state, which only functionalize_rng_ops uses.
        always(
            "no-random-state",
            Attribute("torch._functorch.aot_autograd:PhiloxStateTracker", contextlib.nullcontext),
        ),
        always("no-metrics", MetricsRecorder(nothing)),
        always(
            "no-sparse-check",
            Attribute("torch._subclasses.functional_tensor:is_sparse_any", lambda _tensor: False),
        ),
        always("direct-pytrees", *torch_pytrees.settings()),
        FastPath("no-fake-cache", no_fake_cache),
        FastPath("no-dynamo", no_dynamo, bypasses_stage=True),
    ]
    if sys.version_info >= (3, 11):
        quoting = Attribute("traceback:StackSummary.format_frame_summary", location_without_source)
        found.append(always("no-quoted-source", quoting))
    return found
