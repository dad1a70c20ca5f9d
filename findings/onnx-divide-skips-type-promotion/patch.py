"""Runs example.py with the type promotion rules of div, mul and sub applied to their aliases too."""

import runpy
from pathlib import Path

import torch
from torch.onnx._internal.fx.passes.type_promotion import TypePromotionTable

aten = torch.ops.aten
aliases = {aten.divide: aten.div, aten.multiply: aten.mul, aten.subtract: aten.sub}
original = TypePromotionTable.get_rule


def get_rule(self, op):
    return original(self, aliases.get(op, op))


TypePromotionTable.get_rule = get_rule
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
