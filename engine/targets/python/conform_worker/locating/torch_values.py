"""Copies and reads the tensors that go into and out of a graph.

A user's model may be too large to copy. So its parameters are shared if the graph doesn't write them, and a
large tensor is read as a few hundred sums.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from conform_worker.locating.traces import Value

SUMS = 512
# Masks hold the largest floats or infinities, which would swamp a sum.
LARGEST_SUMMAND = 1e12
AUTOCAST_DEVICES = ("cpu", "cuda")


class Outcome(NamedTuple):
    """The results of a call of a graph, and the state of its arguments afterwards."""

    results: list[Value]
    arguments: list[Value]
    sharing: list[int]  # For each argument and result, the index of the first one with the same storage.


def tensors_in(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


@functools.lru_cache(64)
def random_weights(count: int) -> Any:
    """They have the norm 1, so that a weighted sum has the size of a typical element."""
    weights = torch.randn(count, generator=torch.Generator("cpu").manual_seed(0), device="cpu")
    return weights / weights.norm()


def sums_of(tensor: Any) -> Any:
    """A change to the tensor changes these by about the same fraction, even if it only moves elements."""
    flat = (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).reshape(-1).cpu()
    rows = -(-flat.numel() // SUMS)
    if not flat.is_floating_point():
        table = torch.nn.functional.pad(flat.long(), (0, rows * SUMS - flat.numel())).view(rows, SUMS)
        return (table * torch.arange(1, rows + 1, device="cpu")[:, None]).sum(0)
    table = flat.new_zeros(rows * SUMS, dtype=torch.promote_types(flat.dtype, torch.float32))
    table[: flat.numel()] = flat
    table.clamp_(-LARGEST_SUMMAND, LARGEST_SUMMAND).nan_to_num_(LARGEST_SUMMAND / 2)
    with torch.autocast("cpu", enabled=False):
        return random_weights(rows).to(table.dtype) @ table.view(rows, SUMS)


class Reader:
    def __init__(self, most_elements: float = float("inf")) -> None:
        self.most_elements = most_elements  # A tensor with more elements is large.
        # The storages of the large parameters that no graph writes. Holding them keeps their ids in use.
        self.shared: dict[int, Any] = {}
        self.values_of_shared: dict[tuple[Any, ...], Value] = {}

    def share(self, parameter: Any) -> None:
        if parameter.numel() > self.most_elements:
            self.shared[storage_of(parameter)] = parameter.untyped_storage()

    def stop_sharing(self, tensor: Any) -> None:
        self.shared.pop(storage_of(tensor), None)

    def value_of(self, tensor: Any) -> Value:
        if storage_of(tensor) not in self.shared:
            return self.read(tensor)
        view = (storage_of(tensor), tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype)
        if view not in self.values_of_shared:
            self.values_of_shared[view] = self.read(tensor)
        return self.values_of_shared[view]

    def read(self, tensor: Any) -> Value:
        dtype, kept = str(tensor.dtype).removeprefix("torch."), tensor.detach()
        if tensor.numel() > self.most_elements:
            return Value(dtype, sums_of(kept).numpy(), tuple(tensor.shape))
        kept = kept.to(torch.float32 if dtype == "bfloat16" else tensor.dtype, copy=True)
        return Value(dtype, kept.numpy(force=True))

    def values_in(self, tree: Any) -> list[Value]:
        return [self.value_of(tensor) for tensor in tensors_in(tree)]

    def outcome_of(self, arguments: Sequence[Any], results: Any) -> Outcome:
        storages = [storage_of(tensor) for tensor in tensors_in([arguments, results])]
        first = {storage: place for place, storage in reversed(list(enumerate(storages)))}
        return Outcome(self.values_in(results), self.values_in(arguments), [first[s] for s in storages])

    def copies_of(self, arguments: Sequence[Any]) -> list[Any]:
        """Returns copies that have the layouts of the originals and share memory in the same way."""
        storages = dict(self.shared)
        copies: dict[int, Any] = {}

        def copy_of(tensor: Any) -> Any:
            if storage_of(tensor) not in storages:
                storages[storage_of(tensor)] = tensor.untyped_storage().clone()
            made = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
            made.set_(storages[storage_of(tensor)], tensor.storage_offset(), tensor.shape, tensor.stride())
            torch._C._set_conj(made, tensor.is_conj())
            torch._C._set_neg(made, tensor.is_neg())
            return copies.setdefault(id(tensor), made)

        return list(tree_map_only(torch.Tensor, copy_of, list(arguments)))


def autocast_dtypes() -> dict[str, Any]:
    """Returns the dtype for each device on which autocast is on."""
    return {d: torch.get_autocast_dtype(d) for d in AUTOCAST_DEVICES if torch.is_autocast_enabled(d)}


class Inputs:
    """All that one call of a graph depends on, kept so that the call can be repeated."""

    def __init__(self, arguments: Sequence[Any], reader: Reader) -> None:
        self.reader = reader
        self.arguments = reader.copies_of(arguments)
        self.need_gradients = [getattr(argument, "requires_grad", False) for argument in arguments]
        self.autocast = autocast_dtypes()
        self.random_state = torch.get_rng_state()
        self.cuda_random_states = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []

    @contextlib.contextmanager
    def restored(self) -> Iterator[list[Any]]:
        """Gives new copies of the arguments."""
        with contextlib.ExitStack() as stack:
            for device in {*self.autocast, *autocast_dtypes()}:
                dtype = self.autocast.get(device)
                stack.enter_context(torch.autocast(device, dtype, enabled=dtype is not None))
            torch.set_rng_state(self.random_state)
            torch.cuda.set_rng_state_all(self.cuda_random_states)
            yield self.reader.copies_of(self.arguments)
