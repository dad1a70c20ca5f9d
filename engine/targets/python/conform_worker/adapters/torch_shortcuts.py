"""Shortcuts for the Python part of torch.compile."""

from __future__ import annotations

import contextlib

from conform_worker.adapter import Hints
from conform_worker.settings import Attribute, Derived, Setting


def settings(hints: Hints) -> list[Setting]:
    found: list[Setting] = [
        # It makes fake tensors for the state of random ops, of which programs have none.
        Attribute("torch._functorch.aot_autograd:PhiloxStateTracker", contextlib.nullcontext),
    ]
    if hints.plain:
        # Another version may lack what it imports.
        from conform_worker.adapters.torch_direct import without_dynamo

        found.append(Derived("torch:compile", lambda fully: without_dynamo(fully, hints)))
    return found
