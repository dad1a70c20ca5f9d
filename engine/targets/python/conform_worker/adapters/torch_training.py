"""Replacements that pass switches install for the parts of the compiler that only training uses."""

from __future__ import annotations

from typing import Any

from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import default_partition


def recompute_nothing(joint: Any, inputs: Any, *, num_fwd_outputs: int, **_options: Any) -> Any:
    """A partitioner that saves for backward exactly what eager mode would save."""
    return default_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs)


def interpret(graph: Any, *_arguments: Any, **_options: Any) -> Any:
    return make_boxed_func(graph.forward)
