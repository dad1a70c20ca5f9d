"""A fast path that passes a function to a torch.compile backend without running Dynamo.

For straight-line code, Dynamo only records the calls, yet it takes as long as AOTAutograd. Here the backend
gets a graph with a single node, which calls the function.
"""

from __future__ import annotations

import ast
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._dynamo.utils import counters
from torch._guards import TracingContext, tracing
from torch._subclasses import FakeTensorMode
from torch.fx._lazy_graph_module import _use_lazy_graph_module
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from conform_worker.adapter import Hints
from conform_worker.settings import Attribute, applied

Function = Callable[..., Any]


def names_read(function: Function) -> Iterator[str]:
    """Yields the names that the function reads, in the order in which Dynamo sees them.

    Within a statement, an assignment's target comes first and the items of lists come last.
    """
    for statement in ast.parse(inspect.getsource(function)).body[0].body:  # type: ignore[attr-defined]
        nodes = list(ast.walk(statement))
        listed = [item for node in nodes if isinstance(node, ast.List) for item in node.elts]
        names = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
        if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
            yield statement.target.id
        for name in sorted(names, key=lambda name: (name in listed, name.col_offset)):
            yield name.id


def one_node_graph(function: Function, inputs: int, outputs: int) -> Any:
    graph = torch.fx.Graph()
    call = graph.call_function(function, tuple(graph.placeholder(f"input_{i}") for i in range(inputs)))
    graph.output(tuple(graph.call_function(operator.getitem, (call, i)) for i in range(outputs)))
    return torch.fx.GraphModule(torch.nn.Module(), graph)


def trace_with_fake_tensors(backend: Function, graph: Any, tensors: list[Any]) -> Any:
    mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
    with tracing(TracingContext(mode)):
        return backend(graph, [mode.from_tensor(tensor, static_shapes=True) for tensor in tensors])


class PassThroughFakeMode(FakeTensorMode):  # type: ignore[misc]
    def __enter__(self) -> PassThroughFakeMode:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def from_tensor(self, tensor: Any, **_options: Any) -> Any:
        return tensor


def trace_with_real_tensors(backend: Function, graph: Any, tensors: list[Any]) -> Any:
    """On tensors this small, a real kernel is much faster than a fake one, which is written in Python."""
    saved = [(tensor.untyped_storage(), tensor.untyped_storage().clone()) for tensor in tensors]
    settings = [
        Attribute("torch.fx.experimental.proxy_tensor:set_meta", lambda proxy, _value: proxy),
        Attribute("torch._functorch._aot_autograd.functional_utils:is_fake_tensor", lambda _tensor: True),
    ]
    with applied(settings), tracing(TracingContext(PassThroughFakeMode(shape_env=ShapeEnv()))):
        compiled = backend(graph, tensors)
    for storage, contents in saved:
        storage.copy_(contents)
    return compiled


def run_directly(
    function: Function, backend: str, options: Any, hints: Hints, arguments: tuple[Any, ...]
) -> Any:
    # As with Dynamo, the backend gets each object that is used, once, in order of first use. That is also the
    # order in which writes are copied back.
    passed = {function.__code__.co_varnames[i]: tensor for i, tensor in enumerate(arguments)}
    inputs = {id(passed[name]): passed[name] for name in names_read(function) if name in passed}

    def program(*traced: Any) -> Any:
        stand_ins = {key: traced[i] for i, key in enumerate(inputs)}
        result = function(*(stand_ins.get(id(tensor)) for tensor in arguments))
        return (result,) if hints.outputs == 1 else result

    tensors = list(inputs.values())
    graph = one_node_graph(program, len(tensors), hints.outputs)
    # Inductor needs the fake tensors that tracing leaves in the graph. An illegal program needs them too,
    # because a fake kernel may wrongly accept what the real one rejects.
    trace = trace_with_real_tensors if backend == "aot_eager" and hints.legal else trace_with_fake_tensors
    compiler = (
        torch._TorchCompileInductorWrapper(None, options, False)
        if backend == "inductor"
        else torch._dynamo.lookup_backend(backend)
    )
    with _use_lazy_graph_module(True):
        compiled = trace(compiler, graph, tensors)
    counters["stats"]["unique_graphs"] += 1
    return compiled(*tensors)


def without_dynamo(compile_fully: Function, hints: Hints) -> Function:
    """A stand-in for torch.compile, for a function that is called once."""

    def compile_directly(function: Function, backend: str, **keywords: Any) -> Any:
        if backend == "eager":
            return compile_fully(function, backend=backend, **keywords)
        return lambda *arguments: run_directly(function, backend, keywords.get("options"), hints, arguments)

    return compile_directly
