"""The parts of torch.compile that can be switched off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from conform_worker.settings import Attribute, Derived, Switch, nothing

CONFIG = "torch._inductor.config"
POST_GRAD = "torch._inductor.fx_passes.post_grad"


def mutations_outside(make_backend: Callable[..., Any]) -> Callable[..., Any]:
    return lambda **options: make_backend(**{**options, "keep_inference_input_mutations": False})


def of_aot_autograd() -> list[Switch]:
    return [
        Switch(
            "view-replay",
            "aot_eager",
            [Attribute("torch._functorch.config:view_replay_for_aliased_outputs", False)],
        ),
        Switch(
            "keep-input-mutations",
            "aot_eager",
            [
                Derived("torch._dynamo.backends.debugging:aot_autograd", mutations_outside),
                Derived("torch._dynamo.backends.common:aot_autograd", mutations_outside),
            ],
        ),
    ]


def of_inductor() -> list[Switch]:
    return [
        Switch("remove-noops", "inductor", [Attribute(f"{POST_GRAD}:remove_noop_ops", nothing)]),
        Switch("constant-folding", "inductor", [Attribute(f"{CONFIG}:joint_graph_constant_folding", False)]),
        Switch(
            "pattern-matcher",
            "inductor",
            # The option of this name would take no-op removal with it.
            [Attribute("torch._inductor.pattern_matcher:PatternMatcherPass.apply", lambda *_: 0)],
        ),
        Switch("reinplace", "inductor", [Attribute(f"{POST_GRAD}:reinplace_inplaceable_ops", nothing)]),
        Switch(
            "fusion",
            "inductor",
            [Attribute("torch._inductor.scheduler:Scheduler.can_fuse", lambda *_, **__: False)],
        ),
        Switch(
            "buffer-reuse",
            "inductor",
            [Attribute(f"{CONFIG}:inplace_buffers", False), Attribute(f"{CONFIG}:allow_buffer_reuse", False)],
        ),
        Switch("vectorize", "inductor", [Attribute(f"{CONFIG}:cpp.simdlen", 1)]),
    ]
