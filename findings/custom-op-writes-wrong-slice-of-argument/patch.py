"""Runs example.py with the start of a slice counted from the start of its base."""

import runpy
from pathlib import Path

import torch
from torch._higher_order_ops import auto_functionalize

original = auto_functionalize.try_use_slice


def try_use_slice(base, tensor):
    found = original(base, tensor)
    if found is None:
        return None
    dim, start, end = found
    skipped, rest = divmod(base.storage_offset(), base.stride(dim))
    return None if rest else (dim, start - skipped, end - skipped)


auto_functionalize.try_use_slice = try_use_slice
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
