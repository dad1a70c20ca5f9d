"""Runs a repro script in a worker, which is faster because the framework is already imported."""

from __future__ import annotations

import os
import runpy
from pathlib import Path
from typing import NoReturn

from conform_worker.adapter import Adapter, Hints

CANNOT_TELL = 125


def run_script(adapter: Adapter, text: str) -> NoReturn:
    """Ends the process with the status that Python would give the script."""
    status = CANNOT_TELL
    try:
        path = Path("repro.py").absolute()
        path.write_text(text, encoding="utf-8")
        adapter.reset()
        adapter.prepare_for(
            Hints(bypass_front_end=False, legal=True, outputs=0, compares_each_call=True)
        )  # `compares_each_call` turns the graph caches on, as they are when a user runs the script.
        runpy.run_path(str(path), run_name="__main__")
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
    finally:
        os._exit(status)
