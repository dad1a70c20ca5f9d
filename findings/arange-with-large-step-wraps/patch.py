"""Runs example.py with the step of a vectorized int64 range written as an int64_t."""

import runpy
from pathlib import Path

import torch
from torch._inductor.codegen.cpp import CppVecKernel

original = CppVecKernel.arange


def arange(self, index, stride):
    return original(self, index, f"int64_t({stride})" if index.dtype == torch.int64 else stride)


CppVecKernel.arange = arange
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
