"""What switches put in place of the parts of the compiler that only training has."""

from __future__ import annotations

from typing import Any

from functorch.compile import default_partition, make_boxed_func


def recompute_nothing(joint: Any, inputs: Any, *, num_fwd_outputs: int, **_options: Any) -> Any:
    """Backward then gets from forward just what it would in eager mode."""
    return default_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs)


def interpret(graph: Any, *_arguments: Any, **_options: Any) -> Any:
    return make_boxed_func(graph.forward)
