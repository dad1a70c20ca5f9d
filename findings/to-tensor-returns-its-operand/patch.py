"""Runs example.py with to_tensor copying a tensor in a static graph, as it does in eager mode."""

import runpy
from pathlib import Path

import paddle
from paddle.tensor import creation

original = creation._to_tensor_static


def to_tensor_static(data, *args, **kwargs):
    return original(paddle.assign(data) if isinstance(data, paddle.pir.Value) else data, *args, **kwargs)


creation._to_tensor_static = to_tensor_static
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
