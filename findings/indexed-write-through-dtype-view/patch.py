"""Runs example.py with ATen's index_put_ used for a view whose dtype is not its buffer's."""

import runpy
from pathlib import Path

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import V

original = lowering.index_put_impl_


def index_put_impl_(self, indices, values, accumulate, *args, **kwargs):
    self.realize()
    if self.get_dtype() != V.graph.get_dtype(self.get_name()):
        return lowering.index_put_fallback(self, indices, values, accumulate)
    return original(self, indices, values, accumulate, *args, **kwargs)


lowering.index_put_impl_ = index_put_impl_
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
