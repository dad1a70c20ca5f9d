"""Fast paths for torch.export."""

from __future__ import annotations

import sys
import traceback
from types import SimpleNamespace

from conform_worker.adapter import FastPath
from conform_worker.adapters.torch_fast_paths import always
from conform_worker.settings import Attribute


def frame_of_program() -> traceback.StackSummary:
    """Returns only the frame of a case's function, which tells the statement that a node comes from.

    An export formats the whole stack for every node, and then keeps only the frames of `forward`.
    """
    frames = traceback.walk_stack(sys._getframe())
    ours = ((f, line) for f, line in frames if f.f_code.co_name == "f" and "EXPORTS" in f.f_globals)
    return traceback.StackSummary.from_list([(f.f_code.co_filename, line, "f", "") for f, line in ours])


def fast_paths() -> list[FastPath]:
    captured = SimpleNamespace(extract=lambda: SimpleNamespace(summary=frame_of_program))
    return [
        always(
            "own-lines",
            Attribute("torch.fx.proxy:CapturedTraceback", captured),
            Attribute("torch.fx.proxy:TracerBase._filter_traceback_frames", lambda _tracer, frames: frames),
        )
    ]
