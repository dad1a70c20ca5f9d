"""A pass of Inductor with a planted bug. Importing this module installs it."""

import torch
import torch._inductor.config


def fold_alpha(graph):
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sub.Tensor):
        node.kwargs = {}


torch._inductor.config.post_grad_custom_post_pass = fold_alpha
