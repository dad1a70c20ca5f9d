"""Runs example.py with the source of a copy expanded to the shape of its destination."""

import runpy
from pathlib import Path

from onnxscript import opset18 as op
from onnxscript.function_libs.torch_lib.ops.core import aten_copy

original = aten_copy.func


def copy(self, src, non_blocking=False):
    return op.Expand(original(self, src, non_blocking), op.Shape(self))


aten_copy.func = copy
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
