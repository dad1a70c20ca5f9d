"""Runs example.py with the rewrite of a scaled softmax limited to floating-point operands."""

import runpy
from pathlib import Path

import torch
from torch._inductor.fx_passes import joint_graph

original = joint_graph._other_is_broadcasted_in_dim


def may_rewrite(match):
    return original(match) and match.kwargs["inp"].meta["val"].is_floating_point()


for entries in joint_graph.pass_patterns[1].patterns.values():
    for entry in entries:
        if entry.extra_check is original:
            entry.extra_check = may_rewrite
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
