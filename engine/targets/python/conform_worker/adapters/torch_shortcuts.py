"""Shortcuts for the Python part of torch.compile."""

from __future__ import annotations

import contextlib
from traceback import FrameSummary

from conform_worker.adapter import Hints
from conform_worker.adapters import torch_trees
from conform_worker.settings import Attribute, Derived, Setting, nothing


def place_only(_stack: object, frame: FrameSummary, **_options: object) -> str:
    """Every node of a graph keeps a stack as text, and Python parses each line that it quotes."""
    return f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n    ...\n'


def settings(hints: Hints) -> list[Setting]:
    found: list[Setting] = [
        # It makes fake tensors for the state of random ops, of which programs have none.
        Attribute("torch._functorch.aot_autograd:PhiloxStateTracker", contextlib.nullcontext),
        Attribute("torch._dynamo.utils:record_compilation_metrics", nothing),
        Attribute("traceback:StackSummary.format_frame_summary", place_only),
        Attribute("torch._subclasses.functional_tensor:is_sparse_any", lambda _tensor: False),
        *torch_trees.settings(),
    ]
    if hints.dynamic:
        # With symbolic sizes an entry costs more to make than it saves.
        found.append(Attribute("torch._dynamo.config:fake_tensor_cache_enabled", False))
    if hints.plain:
        # Another version may lack what it imports.
        from conform_worker.adapters.torch_direct import without_dynamo

        found.append(Derived("torch:compile", lambda fully: without_dynamo(fully, hints)))
    return found
