"""A graph that the compiler was given, as plain data from which a script can be written."""

from __future__ import annotations

from typing import NamedTuple

from conform_worker.locating.traces import Source


class TensorForm(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    needs_gradient: bool
    device: str = "cpu"


class Layout(NamedTuple):
    strides: tuple[int, ...]
    offset: int
    storage: int  # Tensors that share memory have the same number here.
    is_contiguous: bool


class Node(NamedTuple):
    name: str
    # The Python statement that computes it. It is empty for an input, and for a node that can't be written
    # with the framework's own functions.
    statement: str
    operands: tuple[str, ...]
    source: Source
    contexts: tuple[str, ...]  # The `with` items that it runs under, such as "torch.no_grad()".
    form: TensorForm | None = None  # If its value is a tensor.
    layout: Layout | None = None
    is_leaf: bool = True
    is_returned: bool = False


class Graph(NamedTuple):
    nodes: list[Node]
    imports: list[str]  # The statements that the backend needs.
    keywords: dict[str, str]  # The arguments of the compile call, as source text.
    contexts: tuple[str, ...]  # The `with` items around the call.

    @property
    def stage(self) -> str | None:
        """The framework's own backend that compiles it, if any."""
        return None if self.imports else self.keywords.get("backend", "inductor").strip("'")
