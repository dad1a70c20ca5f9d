"""Runs example.py with the truncation of a remainder kept unless both operands are integers."""

import runpy
from pathlib import Path

import torch
from torch.utils._sympy.functions import Mod, PythonMod, TruncToInt

original = TruncToInt.eval


def evaluate(number):
    if any(not operand.is_integer for mod in number.atoms(Mod, PythonMod) for operand in mod.args):
        return None
    return original(number)


TruncToInt.eval = staticmethod(evaluate)
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
