"""Runs example.py with Dynamo's rewrite of addcmul_ as fma limited to floating-point tensors."""

import inspect
import runpy
import textwrap
from pathlib import Path

import torch
from torch._dynamo.variables import tensor

method = tensor.TensorVariable.method_addcmul_
condition = "value is not None"
source = textwrap.dedent(inspect.getsource(method))
if source.count(condition) != 1:
    raise SystemExit("patch.py: method_addcmul_ has changed, and the patch no longer applies")
patched = {}
exec(source.replace(condition, f"{condition} and self.dtype.is_floating_point"), vars(tensor), patched)
method.__code__ = patched[method.__name__].__code__
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
