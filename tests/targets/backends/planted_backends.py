"""Backends of torch.compile: some with planted bugs, a correct one, and some that are incomplete."""

import copy
import os
import signal
import time

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten


def backend_with(rewrite):
    """Returns a backend that calls `rewrite` on each ATen node of the functional graph."""

    def lower(module, _inputs):
        for node in list(module.graph.nodes):
            if node.op == "call_function":
                rewrite(node)
        module.recompile()
        return make_boxed_func(module.forward)

    return aot_autograd(fw_compiler=lower)


def forget_alpha(node):
    if node.target is aten.sub.Tensor:
        node.kwargs = {}


def swap_operands(node):
    if node.target is aten.sub.Tensor:
        node.args = node.args[::-1]


def flip_ignoring_strides(tensor, dims):
    """A wrong `flip` that reads a permuted tensor in memory order."""
    order = sorted(range(tensor.ndim), key=lambda dim: -tensor.stride(dim))
    return tensor.permute(order).reshape(tensor.shape).flip(dims)


def ignore_strides(node):
    if node.target is aten.flip.default:
        node.target = flip_ignoring_strides


def clone_if_strided(tensor, **_options):
    return tensor.contiguous()


def drop_clones(node):
    if node.target is aten.clone.default and not node.kwargs:
        node.target = clone_if_strided


def narrow_sum(tensor, *args, **kwargs):
    total = aten.sum(tensor, *args, **kwargs)
    return total.to(torch.int32) if tensor.dtype == torch.int32 and "dtype" not in kwargs else total


def keep_int32(node):
    if getattr(node.target, "overloadpacket", None) is aten.sum:
        node.target = narrow_sum


def refuse_some_ops(node):
    if getattr(node.target, "overloadpacket", None) in (aten.select_scatter, aten.mul, aten.cumsum):
        raise NotImplementedError(f"this chip has no kernel for {node.target.overloadpacket}")


def refuse_wide_integers(node):
    if getattr(node.meta.get("val"), "dtype", None) == torch.int64:
        raise NotImplementedError("this chip has no wide integers")


def on_cumsum(act):
    return backend_with(lambda node: act() if node.target is aten.cumsum.default else None)


def crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def hang():
    time.sleep(3600)


correct = backend_with(lambda _node: None)
wrong_value = backend_with(forget_alpha)
wrong_order = backend_with(swap_operands)
wrong_layout = backend_with(ignore_strides)
wrong_aliasing = backend_with(drop_clones)
wrong_dtype = backend_with(keep_int32)
lacks_ops = backend_with(refuse_some_ops)
lacks_dtype = backend_with(refuse_wide_integers)
crashes = backend_with(lambda _node: crash())
crashes_on_cumsum = on_cumsum(crash)
hangs = backend_with(lambda _node: hang())
prints = backend_with(lambda node: print("lowering", node.target))


def falls_back(graph, _inputs):
    def run(*arguments):
        return graph.forward(*arguments)

    return run


def backend_with_hidden(rewrite):
    """Like `backend_with`, but it rewrites a copy, so every graph that is visible from outside is right."""

    def lower(graph, _inputs):
        lowered = copy.deepcopy(graph)
        for node in lowered.graph.nodes:
            rewrite(node)
        lowered.recompile()
        return make_boxed_func(lowered.forward)

    return aot_autograd(fw_compiler=lower)


hides_its_graph = backend_with_hidden(forget_alpha)
hides_its_order = backend_with_hidden(swap_operands)


def raises(_graph, _inputs):
    raise RuntimeError("no licence")


def with_options(graph, inputs, options=None):
    """A backend that has the bug of `wrong_value` if the option fast=True is set."""
    return (wrong_value if (options or {}).get("fast") else correct)(graph, inputs)


def rewrites_dynamo_graph(graph, _inputs):
    """A backend without AOTAutograd, which plants its bug directly in Dynamo's graph."""
    for node in graph.graph.nodes:
        if node.op == "call_method" and node.target == "neg":
            node.target = "abs"
    graph.recompile()
    return graph.forward


def drop_the_tail_of_a_parallel_sum(node):
    if node.target is aten.sum.default and torch.get_num_threads() == 3:
        node.target = sum_without_tail


def sum_without_tail(tensor):
    return tensor.flatten()[:4096].sum()


short_parallel_sum = backend_with(drop_the_tail_of_a_parallel_sum)
