"""Runs one statement for the engine, and describes what it did as the effects of engine/ops/effects.h."""

from __future__ import annotations

import contextlib
import json
import math
import re
from typing import Any

import numpy as np

from conform_worker.adapter import Adapter, Placement
from conform_worker.catalogue import DEPENDS_ON_LAYOUT, UNINITIALIZED
from conform_worker.observe import byte_span, encode
from conform_worker.unchecked_arguments import Arguments, arguments_in, invalid_argument

# Ops that have more than one correct result if elements or indices repeat. No schema marks them.
BREAKS_TIES = re.compile(r"sort|topk|kthvalue|median|mode|^(cum|arg)?(max|min)$|max_pool|unique")
WRITES_BY_INDEX = re.compile(r"^(index_(put|copy)|scatter|put|put_along_axis|setitem)_?$|max_unpool")
# A factorization is unique only up to signs, order and pivots. This lists the results that are unique, such
# as the eigenvalues of `eigh`.
FACTORIZATIONS = {"eigh": (0,), "svd": (1,), "eig": (), "eigvals": (), "qr": (), "geqrf": (), "lstsq": ()}


def has_repeats(adapter: Adapter, tensor: Any) -> bool:
    values = adapter.values(tensor)
    return bool(len(np.unique(values)) < values.size)


def may_repeat_a_position(adapter: Adapter, index: Any) -> bool:
    """Whether an index may select a position twice. A negative value may mean the same as a positive one."""
    return "int" in str(index.dtype) and (
        has_repeats(adapter, index) or bool((adapter.values(index) < 0).any())
    )


class Call:
    def __init__(self, adapter: Adapter, question: dict[str, Any], arguments: Arguments, poison: int) -> None:
        blocks = [bytes.fromhex(block) for block in question["blocks"]]
        self.adapter = adapter
        self.poison = poison
        self.result: Any = None
        self.name = question["name"].rpartition(".")[2]
        self.question = question
        self.arguments = arguments
        self.given = question["tensors"]
        self.tensors = adapter.tensors_in(blocks, self.given, poison)
        self.places = [adapter.placement(tensor) for tensor in self.tensors]
        self.sizes = [len(block) for block in blocks]
        # These keep the operands' memory allocated, so that no result can reuse an operand's address.
        self.kept_alive = [tensor.detach() for tensor in self.tensors]

    def layout(self, tensor: Any, place: Placement, offset: int) -> dict[str, Any]:
        dtype = str(tensor.dtype).rpartition(".")[2]
        return {"dtype": dtype, "shape": place.shape, "strides": place.strides, "offset": offset}

    def find(self, place: Placement) -> tuple[int, int] | None:
        """Returns the index of an operand whose storage contains `place`, and the offset in that storage."""
        for i, (given, old) in enumerate(zip(self.given, self.places)):
            start = old.address - given["offset"] * old.element_size
            if math.prod(place.shape) and math.prod(old.shape):
                low, high = byte_span(place)
                if start <= low and high <= start + self.sizes[given["block"]]:
                    return i, (place.address - start) // place.element_size
        return None

    def with_values(self, tensor: Any, place: Placement, offset: int) -> dict[str, Any]:
        return encode(self.adapter, tensor, place) | self.layout(tensor, place, offset)

    def in_new_memory(self, tensor: Any, place: Placement) -> dict[str, Any]:
        start = byte_span(place)[0] if math.prod(place.shape) else place.address
        return self.with_values(tensor, place, (place.address - start) // place.element_size)

    def change_of(self, i: int, version: int, values: bytes, dtype: Any) -> dict[str, Any] | None:
        tensor = self.tensors[i]
        place = self.adapter.placement(tensor)
        if place == self.places[i] and tensor.dtype == dtype:
            is_destination = i == 0 and self.name.endswith("_")
            if (
                not is_destination
                and self.adapter.version_of(tensor) == version
                and self.bytes_of(tensor) == values
            ):
                return None
            return {"kind": "write", "tensor": i} | self.with_values(tensor, place, self.given[i]["offset"])
        if (found := self.find(place)) and tensor.dtype == dtype:
            return {"kind": "relayout", "tensor": i, "source": found[0]} | self.layout(
                tensor, place, found[1]
            )
        return {"kind": "rebind", "tensor": i} | self.in_new_memory(tensor, place)

    def effect_of(self, result: Any, changes: dict[int, dict[str, Any]]) -> dict[str, Any]:
        place = self.adapter.placement(result)
        for i, tensor in enumerate(self.tensors):
            if result is tensor or (i in changes and place == self.adapter.placement(tensor)):
                same = {"kind": "same", "tensor": i} | self.layout(result, place, self.given[i]["offset"])
                return changes.pop(i, same)
        if found := self.find(place):
            view = {"kind": "view", "tensor": found[0], "source": found[0]}
            return view | self.layout(result, place, found[1]) | self.adapter.lazy_signs(result)
        return {"kind": "fresh"} | self.in_new_memory(result, place)

    def bytes_of(self, tensor: Any) -> bytes:
        return bytes(self.adapter.values(tensor).tobytes())

    def unreliability(self, number: int, effect: dict[str, Any], has_ties: bool) -> str | None:
        if UNINITIALIZED.search(self.name):
            return "uninitialized"
        if number not in FACTORIZATIONS.get(self.name, (number,)) or (has_ties and "int" in effect["dtype"]):
            return "unstable"
        return None

    def execute(self) -> None:
        scope = {**self.adapter.scope, "result": None} | {f"a{i}": t for i, t in enumerate(self.tensors)}
        dtype = self.question.get("autocast")
        with self.adapter.autocast(dtype) if dtype else contextlib.nullcontext():
            exec(self.question.get("definitions", "") + self.question["code"], scope)
        self.result = scope["result"]

    def repeat_earlier_draws(self) -> None:
        """Brings the generator into the state that it has when the case reaches this statement."""
        self.adapter.seed()
        for earlier in map(json.loads, self.question["draws"]):
            Call(self.adapter, earlier, {}, self.poison).execute()

    def run(self) -> dict[str, Any]:
        adapter = self.adapter
        if DEPENDS_ON_LAYOUT.search(self.name) and not self.name.startswith("as_strided"):
            return {"error": "the engine has no model of it"}
        if WRITES_BY_INDEX.search(self.name) and any(
            may_repeat_a_position(adapter, t) for t in self.tensors[1:]
        ):
            return {"undefined": "a write by an index that may repeat"}
        has_ties = bool(BREAKS_TIES.search(self.name)) and any(
            has_repeats(adapter, t) for t in self.tensors[:1]
        )
        before = [(adapter.version_of(t), self.bytes_of(t), t.dtype) for t in self.tensors]

        if "draws" in self.question:
            self.repeat_earlier_draws()
            self.execute()
        elif adapter.draws_random_numbers(self.execute):
            return {"undefined": "a random op", "random": True}
        result = self.result
        is_tuple = isinstance(result, (tuple, list))
        results = list(result) if is_tuple else [] if result is None else [result]
        if not all(map(adapter.is_dense_tensor, results)):
            return {"error": "it returns something other than dense tensors"}
        rank = max([1] + [len(tensor.shape) for tensor in (*self.kept_alive, *self.tensors, *results)])
        if invalid := invalid_argument(self.arguments, self.tensors, rank):
            return {"undefined": f"{invalid}, which eager mode does not check"}

        changes = {i: change for i, old in enumerate(before) if (change := self.change_of(i, *old))}
        effects = [self.effect_of(result, changes) for result in results]
        for number, effect in enumerate(effects):
            if "bits" in effect and (unreliability := self.unreliability(number, effect, has_ties)):
                # Findings store these answers, so the key and its values must not change.
                effect["doubt"] = unreliability
        return {"results": effects, "tuple": is_tuple, "changes": list(changes.values())}


def reliable_part(answer: dict[str, Any]) -> dict[str, Any]:
    return answer | {"results": [effect for effect in answer.get("results", ()) if "doubt" not in effect]}


def run_statement(adapter: Adapter, question: dict[str, Any]) -> dict[str, Any]:
    arguments = arguments_in(question["code"], question["name"], adapter.ops)
    if unsafe := adapter.unsafe_argument(question["name"], arguments):
        return {"undefined": f"{unsafe}, which eager mode does not check"}
    *others, answer = [Call(adapter, question, arguments, poison).run() for poison in adapter.poison_bytes]
    if any(reliable_part(other) != reliable_part(answer) for other in others):
        return {"undefined": "a kernel that reads past an operand, or leaves its result unwritten"}
    return answer
