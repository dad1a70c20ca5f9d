"""Runs example.py with Python floats kept in float64 when to_tensor is asked for float64."""

import runpy
from pathlib import Path

import numpy as np
import paddle
from paddle.tensor import creation

original = creation._to_tensor_static


def to_tensor_static(data, dtype=None, stop_gradient=True):
    if isinstance(data, float) and dtype in ("float64", paddle.float64):
        data = np.array(data)  # An array skips the conversion to the default dtype.
    return original(data, dtype, stop_gradient)


creation._to_tensor_static = to_tensor_static
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
