"""What switches put in place of the parts of the compiler that only training has."""

from __future__ import annotations

from typing import Any

from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import default_partition


def recompute_nothing(joint: Any, inputs: Any, *, num_fwd_outputs: int, **_options: Any) -> Any:
    """Backward then gets from forward just what it would in eager mode."""
    return default_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs)


def interpret(graph: Any, *_arguments: Any, **_options: Any) -> Any:
    return make_boxed_func(graph.forward)
