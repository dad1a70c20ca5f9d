"""Runs example.py with an op's written arguments marked as mutated before the op is registered."""

import runpy
from pathlib import Path

import torch
from torch._inductor import ir
from torch._inductor.virtualized import V
from torch._library.utils import zip_schema

original = ir.FallbackKernel.__init__


def init(self, layout, kernel, tensors, others, unflatten, *args, **kwargs):
    if isinstance(kernel, torch._ops.OpOverload):
        for parameter, value in zip_schema(kernel._schema, *unflatten(tensors, others)):
            if parameter.is_write and isinstance(value, ir.IRNode):
                V.graph.mark_buffer_mutated(value.get_name())
    original(self, layout, kernel, tensors, others, unflatten, *args, **kwargs)


ir.FallbackKernel.__init__ = init
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
