"""Fast paths for torch.export."""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch._export.utils import _special_op_to_preserve_cia
from torch._subclasses import fake_impls

from conform_worker.adapter import FastPath
from conform_worker.adapters.torch_fast_paths import always
from conform_worker.settings import Attribute, Derived

Function = Callable[..., Any]

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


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


class CompositeOverrides:
    """To decompose a graph, PyTorch gives hundreds of ops several kernels each, and then takes them away.

    This records the kernels the first time, and from then on sets each op's at once.
    """

    def __init__(self) -> None:
        self.recorded: dict[frozenset[Any], tuple[dict[Any, Any], dict[Any, Any]]] = {}

    def __call__(self, original: Function) -> Function:
        def override(decompositions: dict[Any, Any]) -> Any:
            key = frozenset((op, how is _special_op_to_preserve_cia) for op, how in decompositions.items())
            if key not in self.recorded:
                before = set(fake_impls.op_implementations_dict)
                with original(decompositions):
                    fakes = {
                        op: f for op, f in fake_impls.op_implementations_dict.items() if op not in before
                    }
                    self.recorded[key] = {op: dict(op.py_kernels) for op in decompositions}, fakes
            return self.replay(*self.recorded[key])

        return override

    @staticmethod
    @contextlib.contextmanager
    def replay(kernels: dict[Any, Any], fakes: dict[Any, Any]) -> Iterator[None]:
        saved = {op: dict(op.py_kernels) for op in kernels}
        for op, table in kernels.items():
            dict.update(op.py_kernels, table)
            op.py_kernels[COMPOSITE] = table[COMPOSITE]  # This assignment also notifies the dispatcher.
            op._dispatch_cache.clear()
        for op, fake in fakes.items():
            fake_impls.register_op_impl(op)(fake)
        try:
            yield
        finally:
            for op, table in saved.items():
                op.py_kernels.clear()
                op.py_kernels.update(table)
                op._dispatch_cache.clear()
            for op in fakes:
                fake_impls._deregister_op_impl(op)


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
            "recorded-overrides",
            Derived(
                "torch.export.exported_program:_override_composite_implicit_decomp", CompositeOverrides()
            ),
        ),
        always(
            "own-lines",
            Attribute("torch.fx.proxy:CapturedTraceback", captured),
            Attribute("torch.fx.proxy:TracerBase._filter_traceback_frames", lambda _tracer, frames: frames),
        ),
    ]
