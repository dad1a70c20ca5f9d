"""The snippets of Python that the checker writes into reduced scripts and repros, for each framework."""

from __future__ import annotations

from typing import NamedTuple


class Snippets(NamedTuple):
    seed: str
    floats: str  # This and the next two create a random tensor.
    large_floats: str  # Its elements are positive.
    integers: str
    needing_gradient: str
    eagerly: str  # Lines that run `{0}` with the compiler off.
    copy: str
    shares: str
    assert_close: str
    imports: str = ""
    same_random: str = ""
    no_caches: str = ""
    graph_break: str = ""


SNIPPETS = {
    "torch": Snippets(
        seed="torch.manual_seed(0)",
        floats="torch.randn({shape}, dtype=torch.{dtype})",
        large_floats="torch.rand({shape}, dtype=torch.{dtype}).mul(100)",
        integers="torch.randint({range}, {shape}, dtype=torch.{dtype})",
        needing_gradient="{0}.requires_grad_()",
        eagerly='with torch.compiler.set_stance("force_eager"):\n    {0}',
        copy="{0}.detach().clone()",
        shares="{0}.untyped_storage().data_ptr() == {1}.untyped_storage().data_ptr()",
        assert_close="torch.testing.assert_close(compiled, eager, rtol={0:g}, atol={1:g}, equal_nan=True)",
        same_random="import torch._inductor.config\ntorch._inductor.config.fallback_random = True",
        no_caches="import torch._inductor.config; torch._inductor.config.fx_graph_cache = False",
        graph_break="torch._dynamo.graph_break()",
    ),
    "paddle": Snippets(
        seed="paddle.seed(0)",
        floats="paddle.randn({shape}, dtype='{dtype}')",
        large_floats="paddle.rand({shape}, dtype='{dtype}').scale(100)",
        integers="paddle.randint({range}, {shape}).astype('{dtype}')",
        needing_gradient="paddle.to_tensor({0}, stop_gradient=False)",
        eagerly="paddle.jit.enable_to_static(False)\n{0}\npaddle.jit.enable_to_static(True)",
        copy="{0}.numpy()",
        shares="{0}._is_shared_buffer_with({1})",
        assert_close="numpy.testing.assert_allclose(compiled, eager, rtol={0:g}, atol={1:g})",
        imports="import numpy",
    ),
}
