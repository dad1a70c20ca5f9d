"""Runs example.py with a copy's source computed first if it reads the destination."""

import runpy
from pathlib import Path

import torch
from torch._inductor.ir import MutationLayoutSHOULDREMOVE

original = MutationLayoutSHOULDREMOVE.realize_into


def realize_into(src, dst, unsafe_alias=False):
    dst.realize()
    if dst.get_name() in src.get_read_names():
        src.realize()
    return original(src, dst, unsafe_alias)


MutationLayoutSHOULDREMOVE.realize_into = staticmethod(realize_into)
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
