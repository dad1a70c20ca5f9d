"""Runs example.py with a foreach result taken for an argument's own only if their positions match."""

import inspect
import runpy
from pathlib import Path

import torch
from torch._inductor.fx_passes import reinplace

# record_copyback is a nested function, so the function around it is compiled again.
condition = "src.args[0].target in inplaceable_foreach_ops"
source = inspect.getsource(reinplace.reinplace_inplaceable_ops_core)
if source.count(condition) != 1:
    raise SystemExit("patch.py: record_copyback has changed, and the patch no longer applies")
exec(source.replace(condition, f"{condition} and src.args[0].args[0][src.args[1]] is dst"), vars(reinplace))
torch.compiler.config.cache_key_tag = "patched"  # Patched and unpatched graphs must not share a cache entry.
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
