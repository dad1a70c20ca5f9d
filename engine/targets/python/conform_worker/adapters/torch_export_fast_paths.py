"""Fast paths for torch.export."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from conform_worker.adapter import FastPath
from conform_worker.adapters.torch_fast_paths import always
from conform_worker.settings import Attribute, Derived

Function = Callable[..., Any]


def frame_of_program() -> traceback.StackSummary:
    """Returns only the frame of a case's function, which tells the statement that a node comes from.

    An export formats the whole stack for every node, and then keeps only the frames of `forward`.
    """
    frames = traceback.walk_stack(sys._getframe())
    ours = ((f, line) for f, line in frames if f.f_code.co_name == "f" and "EXPORTS" in f.f_globals)
    return traceback.StackSummary.from_list([(f.f_code.co_filename, line, "f", "") for f, line in ours])


def computed_once() -> Callable[[Any], Function]:
    """Returns a wrapper for a function or class method whose result is the same in every export."""
    results: list[Any] = []

    def wrap(original: Any) -> Function:
        def first_result(*args: Any, **kwargs: Any) -> Any:
            if not results and isinstance(original, classmethod):
                results.append(original.__get__(args[0])(*args[1:], **kwargs))
            elif not results:
                results.append(original(*args, **kwargs))
            return results[0]

        return first_result

    return wrap


def fast_paths() -> list[FastPath]:
    captured = SimpleNamespace(extract=lambda: SimpleNamespace(summary=frame_of_program))
    composite_ops = computed_once()  # A case's custom ops are never composite.
    return [
        always(
            "one-op-list",
            Derived("torch.export.exported_program:_collect_all_valid_cia_ops", composite_ops),
            Derived("torch.export.decomp_utils:_collect_all_valid_cia_ops", composite_ops),
        ),
        always(
            "own-lines",
            Attribute("torch.fx.proxy:CapturedTraceback", captured),
            Attribute("torch.fx.proxy:TracerBase._filter_traceback_frames", lambda _tracer, frames: frames),
        ),
    ]
