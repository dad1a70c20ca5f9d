"""Turns one of Inductor's rewrite patterns into a case.

A pattern that was traced from a function is run on small tensors like its example inputs. Any other is a tree
of ops, whose open arguments are guessed from the ops' schemas. Either way, the calls are written down as they
run. The case is only a proposal: conform-diff parses and checks it like any other.
"""

from __future__ import annotations

import contextlib
import inspect
import math
import operator
import random
from collections.abc import Iterator
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._inductor import pattern_matcher as matcher
from torch.overrides import TorchFunctionMode, resolve_name

from conform_worker.adapters.torch_ops import is_tensor_op, parameter_of

TRIES_OF_PATTERN = 8
TRIES_OF_CALL = 12
FLOATS = (torch.float32, torch.float32, torch.float32, torch.bfloat16, torch.float16, torch.float64)
NUMBERS = (2.0, 0.5, 4.0, 0.125, 3, 1)
# The values that inputs are drawn from. Divisors and roots need positive ones.
QUARTERS = (range(-8, 9), range(-7, 8, 2), range(1, 9))
IGNORED_KEYWORDS = ("device", "layout", "pin_memory", "requires_grad", "_stacklevel")
METHOD_NAMES = {"type": "to", "__eq__": "eq"}  # As a case spells them.

# The ops of Inductor's graphs that Python spells differently.
SPELLINGS = {
    "convert_element_type": torch.Tensor.to,
    "slice": lambda tensor, dim, start, end: tensor.narrow(dim, start, end - start),
}


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    """Makes input tensors, and writes a line for each op that runs while the mode is on."""

    def __init__(self, choices: random.Random) -> None:
        super().__init__()
        self.choices = choices
        self.floats = [n / 4 for n in choices.choice(QUARTERS)]
        self.inputs: dict[str, Any] = {}
        self.setup: list[str] = []
        self.args: list[str] = []
        self.lines: list[str] = []
        self.names: dict[int, tuple[str, Any]] = {}  # It holds each tensor, so that the id is not reused.
        self.unused: dict[int, tuple[dict[str, Any], str]] = {}

    def new_input(self, shape: list[int], dtype: Any, strides: Any = None, needs_grad: bool = False) -> Any:
        stored = [1 + sum((size - 1) * step for size, step in zip(shape, strides))] if strides else shape
        data = self.choices.choices(self.floats if dtype.is_floating_point else (0, 1), k=math.prod(stored))
        tensor = torch.tensor(data).to(dtype).view(stored)
        entry = {"dtype": str(dtype)[len("torch.") :], "shape": stored, "data": tensor.flatten().tolist()}
        tensor = tensor.as_strided(shape, strides) if strides else tensor
        self.names[id(tensor)] = f"x{len(self.names)}", tensor
        view = f"as_strided({shape}, {strides})" if strides else ""
        self.unused[id(tensor)] = entry | ({"requires_grad": True} if needs_grad else {}), view
        return tensor

    def text_of(self, value: Any) -> str:
        if isinstance(value, (list, tuple)):
            return f"[{', '.join(map(self.text_of, value))}]"
        if not isinstance(value, torch.Tensor):
            return repr(value)
        name = self.names[id(value)][0]
        if id(value) in self.unused:
            entry, view = self.unused.pop(id(value))
            self.inputs[f"{name}_base" if view else name] = entry
            self.setup += [f"{name} = {name}_base.{view}"] if view else []
            self.args.append(name)
        return name

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        module = (resolve_name(function) or "").rpartition(".")[0]
        name = function.__name__.partition(".")[0]
        op = getattr(getattr(torch.ops.aten, name, None), "default", None)
        if name.startswith("_") and op in decomposition_table:  # A case can't call a private op.
            with self:
                return decomposition_table[op](*args, **(kwargs or {}))
        result = function(*args, **(kwargs or {}))
        results = list(result) if isinstance(result, (list, tuple)) else [result]
        if not results or not all(isinstance(each, torch.Tensor) for each in results):
            return result
        texts = [self.text_of(argument) for argument in args] + [
            f"{key}={self.text_of(value)}"
            for key, value in (kwargs or {}).items()
            if key not in IGNORED_KEYWORDS and value is not None
        ]
        prefix = (
            f"{texts.pop(0)}."
            if module == "torch.Tensor"
            else "F."
            if module == "torch.nn.functional"
            else ""
        )
        for each in results:
            self.names.setdefault(id(each), (f"t{len(self.names)}", each))
        targets = ", ".join(map(self.text_of, results)) + ("," if results[0] is not result else "")
        self.lines.append(f"{targets} = {prefix}{METHOD_NAMES.get(name, name)}({', '.join(texts)})")
        return result

    def case(self, results: Any) -> dict[str, Any]:
        results = results if isinstance(results, (list, tuple)) else [results]
        returned = ", ".join(map(self.text_of, results))
        return {
            "format": 2,
            "inputs": self.inputs,
            "setup": self.setup,
            "args": self.args,
            "program": [*self.lines, f"return {returned}"],
            "backward": any("requires_grad" in entry for entry in self.inputs.values()),
        }


def strides_like(example: Any, shape: list[int]) -> list[int] | None:
    """Returns strides with the example's order of dimensions and its gaps, or None if it is contiguous."""
    strides = [0] * len(shape)
    step = dense = 1
    for dim in sorted(range(len(shape)), key=example.stride):
        strides[dim] = step * (1 if example.stride(dim) == dense else 2)
        step, dense = strides[dim] * shape[dim], example.stride(dim) * example.size(dim)
    return None if example.is_contiguous() else strides


def run_example(recorder: Recorder, search: Any, inputs: Any, trace: Any, scalars: Any) -> Any:
    """Runs a pattern on small tensors. Sizes that are equal in its example inputs stay equal."""
    choices = recorder.choices
    old = sorted({size for each in inputs for size in getattr(each, "shape", ())} - {1})
    new = choices.sample(range(2, len(old) + 4), len(old))
    # If all sizes are equal, the program stays valid when a mutation changes an axis.
    if choices.random() < 0.5:
        new = [choices.choice((2, 3))] * len(old)
    sizes = {1: 1, **dict(zip(old, new))}
    half = choices.choice((torch.float16, torch.bfloat16))

    def like(example: Any) -> Any:
        if not isinstance(example, torch.Tensor):
            return example
        if example.dim() == 0 and choices.random() < 0.9:  # Such an example usually stands for a number.
            return choices.choice(NUMBERS)
        shape = [sizes[size] for size in example.shape]
        dtype = half if example.dtype == torch.float16 else example.dtype
        needs_grad = example.requires_grad and trace is matcher.joint_fwd_bwd
        return recorder.new_input(shape, dtype, strides_like(example, shape), needs_grad)

    scalars = scalars or {}
    examples = iter(inputs)
    names = inspect.signature(search).parameters
    arguments = [scalars[name] if name in scalars else like(next(examples)) for name in names]
    with recorder:
        return search(*arguments)


def calls_in(pattern: Any) -> Iterator[Any]:
    if isinstance(pattern, (list, tuple)):
        for item in pattern:
            yield from calls_in(item)
    elif isinstance(pattern, matcher.PatternExpr):
        if isinstance(pattern, matcher._TargetExpr):
            yield pattern
        for part in ("args", "outputs", "pattern"):
            yield from calls_in(getattr(pattern, part, None))


def public_ops(call: Any) -> list[tuple[Any, Any]]:
    """Returns a Python function and a schema for each op that the call may match."""
    found = []
    for op in call.fns:
        if isinstance(op, torch._ops.OpOverload) and not any(a.is_out for a in op._schema.arguments):
            name = op.overloadpacket.__name__
            function = SPELLINGS.get(name)
            if op.namespace == "aten" and not name.startswith("_") and is_tensor_op(op):
                function = function or getattr(torch, name, None) or getattr(torch.Tensor, name, None)
            found += [(function, op._schema)] if function else []
    return found


def is_getitem(pattern: Any) -> bool:
    return operator.getitem in getattr(pattern, "fns", ())


def has_public_ops(pattern: Any) -> bool:
    return all(is_getitem(call) or public_ops(call) for call in calls_in(pattern))


class Tree:
    """Runs a pattern's tree. Most sizes are equal, so that a guessed argument often fits."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.choices = recorder.choices
        self.size = self.choices.choice((2, 3, 4, 8))
        self.shape = [self.size] * self.choices.choice((1, 2, 2, 2, 3))
        if len(self.shape) == 3 and self.choices.random() < 0.5:
            self.shape[0] = 1
        self.dtype = self.choices.choice(FLOATS)
        self.values: dict[Any, Any] = {}  # By a keyword argument's name, or by a call's id.

    def guess(self, parameter: Any, is_first: bool) -> Any:
        pick, size, rank = self.choices.choice, self.size, len(self.shape)
        kind = (*parameter_of(parameter).kinds, "")[0]
        if kind == "tensors":
            return [self.recorder.new_input(self.shape, self.dtype) for _ in range(2)]
        if kind == "tensor" and (is_first or self.choices.random() < 0.7):
            shape = pick((self.shape, self.shape, [*self.shape[:-1], 1]))
            is_index = parameter.name.startswith("ind")
            return self.recorder.new_input(shape, torch.int64 if is_index else self.dtype)
        lists = (self.shape, [size, size], [size - 1, 1], [-1], [0], self.choices.sample(range(rank), rank))
        options = {"ints": lists, "int": (0, 1, -1, size), "bool": (False, True), "dtype": FLOATS}
        return pick(options.get(kind, NUMBERS))

    def value_of(self, pattern: Any, parameter: Any, is_first: bool, guessed: dict[Any, Any]) -> Any:
        if isinstance(pattern, (list, tuple)):
            return [self.value_of(item, parameter, is_first, guessed) for item in pattern]
        if isinstance(pattern, matcher.ListOf):
            return self.run(pattern.pattern.args[0] if is_getitem(pattern.pattern) else [pattern.pattern] * 2)
        if not isinstance(pattern, matcher.PatternExpr) or isinstance(pattern, matcher._TargetExpr):
            return self.run(pattern)
        name = getattr(pattern, "name", id(pattern))
        if name in self.values:
            return self.values[name]
        return guessed.setdefault(name, self.guess(parameter, is_first))

    def call(self, pattern: Any) -> Any:
        function, schema = self.choices.choice(public_ops(pattern))
        required = [matcher.Arg() for each in schema.arguments if not each.has_default_value()]
        given = list(zip(getattr(pattern, "args", required), schema.arguments))
        keywords = getattr(pattern, "kwargs", {})
        named = [each for each in schema.arguments if each.name in keywords.keys() - IGNORED_KEYWORDS]
        for child in (argument for argument, _ in given if isinstance(argument, matcher._TargetExpr)):
            self.run(child)  # It may decide an argument that both calls have.
        guessed: dict[Any, Any] = {}
        args = [self.value_of(*pair, i == 0, guessed) for i, pair in enumerate(given)]
        kwargs = {each.name: self.value_of(keywords[each.name], each, False, guessed) for each in named}
        with self.recorder:
            result = function(*args, **kwargs)
        self.values.update(guessed)
        return result

    def run(self, pattern: Any) -> Any:
        if isinstance(pattern, (list, matcher.MultiOutputPattern)):
            return [self.run(item) for item in getattr(pattern, "outputs", pattern) if item is not None]
        if not isinstance(pattern, matcher._TargetExpr):
            return pattern
        if is_getitem(pattern):
            return self.run(pattern.args[0])[pattern.args[1] if isinstance(pattern.args[1], int) else 0]
        for _ in range(TRIES_OF_CALL):
            if id(pattern) in self.values:
                break
            with contextlib.suppress(RuntimeError, TypeError, IndexError, ValueError):
                self.values[id(pattern)] = self.call(pattern)
        return self.values[id(pattern)]  # A KeyError ends this attempt at the whole tree.


def case_of(pattern: Any, example: Any, choices: random.Random) -> dict[str, Any] | None:
    for _ in range(TRIES_OF_PATTERN):
        recorder = Recorder(choices)
        state = torch.get_rng_state()
        with contextlib.suppress(Exception):  # A guess did not fit, or the pattern can't run on a CPU.
            case = recorder.case(run_example(recorder, *example) if example else Tree(recorder).run(pattern))
            return case if torch.equal(state, torch.get_rng_state()) else case | {"random": "free"}
    return None
