"""Runs a Triton kernel in Triton's interpreter, which is corrected where it would differ from a GPU.

Repro scripts contain this file, so it may import nothing of conform-diff.
"""

from __future__ import annotations

import ast
import functools
import itertools
import time
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import JITFunction, interpreter

MAX_SECONDS = 20  # Blocks run in turn, so one that waits for another would wait forever.

# The other functions of libdevice have the same name in NumPy, and work there as they do in C.
LIBDEVICE: dict[str, Callable[..., Any]] = {
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")
    },
    **dict.fromkeys(["nearbyint", "llrint"], np.rint),
    **dict.fromkeys(["pow", "powi"], np.power),
    **dict.fromkeys(["fmul_rn", "dmul_rn"], np.multiply),
    **dict.fromkeys(["frcp_rn", "drcp_rn"], np.reciprocal),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
# NumPy lacks these, so they come from torch.special.
SPECIAL = {
    **{name: name for name in ("erf", "erfc", "erfcx", "erfinv")},
    **{name: f"bessel_{name}" for name in ("j0", "j1", "y0", "y1")},
    "cyl_bessel_i0": "i0",
    "cyl_bessel_i1": "i1",
    "lgamma": "gammaln",
}


class KernelFault(RuntimeError):
    """The kernel fails in a way in which it also would on a GPU."""


def libdevice_function(symbol: str) -> Callable[..., Any]:
    """A symbol may end in a letter for its type, as __nv_erff and __nv_isnand do."""
    stem = symbol.removeprefix("__nv_")
    for name in (stem, stem[:-1]):
        if name in SPECIAL:
            special = getattr(torch.special, SPECIAL[name])
            return lambda x: special(torch.from_numpy(x)).numpy()
        if function := LIBDEVICE.get(name) or getattr(np, name, None):
            return function
    raise NotImplementedError(f"there is no stand-in for {symbol}")


def numbers_in(handle: Any) -> Any:
    """The interpreter stores a bfloat16 as its bits, and would compute with them as integers."""
    is_bits = handle.dtype.scalar == tl.bfloat16
    return (handle.data.astype(np.uint32) << 16).view(np.float32) if is_bits else handle.data


def handle_of(values: Any, dtype: Any) -> Any:
    if dtype == tl.bfloat16:
        bits = values.astype(np.float32).view(np.uint32)
        values = np.where(np.isnan(values), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return interpreter.TensorHandle(values.astype(numpy_dtype(dtype), copy=False), dtype)


numpy_dtype = functools.cache(interpreter._get_np_dtype)


class Builder(interpreter.InterpreterBuilder):  # type: ignore[misc]
    """Adds libdevice, bfloat16, assertions and checks of addresses."""

    bounds: Any  # The start and the end of each argument's storage, in ascending order.
    deadline: float

    def cast_impl(self, source: Any, to: Any) -> Any:
        return handle_of(numbers_in(source), to.scalar)

    def create_fp_to_fp(self, source: Any, to: Any, rounding: Any) -> Any:
        if source.dtype.scalar.is_fp8() or to.scalar.is_fp8():
            raise NotImplementedError("the interpreter rounds 8-bit floats wrongly")
        return self.cast_impl(source, to)

    def get_bf16(self, value: float) -> Any:
        return handle_of(np.array([value], np.float32), tl.bfloat16)

    def unary_op(self, x: Any, op: Any) -> Any:
        return handle_of(op(numbers_in(x)), x.dtype.scalar)

    def binary_op(self, x: Any, y: Any, op: Any) -> Any:
        if x.data.dtype == bool:  # Sums of bits wrap around.
            return handle_of(op(x.data.astype(np.int8), y.data.astype(np.int8)) & 1, tl.int1)
        result = op(numbers_in(x), numbers_in(y))
        return handle_of(result, tl.int1 if result.dtype == bool else x.dtype.scalar)

    def create_fma(self, x: Any, y: Any, z: Any) -> Any:
        if z.dtype.scalar != tl.bfloat16:
            return super().create_fma(x, y, z)
        return handle_of(numbers_in(x) * numbers_in(y) + numbers_in(z), tl.bfloat16)

    def create_extern_elementwise(
        self, _library: str, _path: str, symbol: str, arguments: list[Any], result: Any, _is_pure: bool
    ) -> Any:
        # In float64 the result is rounded only once, but the next number depends on the dtype.
        widens = "nextafter" not in symbol
        values = [
            a.data.astype(np.float64) if widens and a.dtype.is_floating() else a.data for a in arguments
        ]
        return handle_of(libdevice_function(symbol)(*values), result.scalar)

    def create_assert(self, condition: Any, message: str) -> None:
        if not condition:
            raise KernelFault(f"device-side assert triggered: {message}")

    def strays(self, pointers: Any, mask: Any) -> Any:
        """Returns which lanes are active and point outside all of the kernel's arguments."""
        if time.monotonic() > self.deadline:
            raise TimeoutError(f"it has taken {MAX_SECONDS} s")
        return mask.data & (np.searchsorted(self.bounds, pointers.data, "right") % 2 == 0)

    def check_write(self, pointers: Any, mask: Any) -> None:
        if self.strays(pointers, mask).any():
            raise KernelFault("a kernel writes outside its tensors")

    def create_masked_load(self, pointers: Any, mask: Any, *rest: Any) -> Any:
        """A stray read is harmless unless its value is used, so it only gives NaN or -1."""
        strays = self.strays(pointers, mask)
        loaded = super().create_masked_load(pointers, handle_of(mask.data & ~strays, tl.int1), *rest)
        if strays.any():
            loaded.data = np.where(strays, np.full(8, -1, np.int8).view(loaded.data.dtype)[0], loaded.data)
        return loaded

    def create_masked_store(self, pointers: Any, values: Any, mask: Any, *rest: Any) -> Any:
        self.check_write(pointers, mask)
        return super().create_masked_store(pointers, values, mask, *rest)

    def create_atomic_rmw(self, op: Any, pointers: Any, values: Any, mask: Any, *rest: Any) -> Any:
        self.check_write(pointers, mask)
        dtype = values.dtype.scalar
        if dtype not in (tl.float16, tl.bfloat16):
            return super().create_atomic_rmw(op, pointers, values, mask, *rest)
        # Addition is the only atomic op on 16-bit floats.
        before, active = np.zeros_like(values.data), np.ones(1, bool)
        for lane in zip(*np.nonzero(mask.data)):
            address = pointers.data[lane].reshape(1)
            old = interpreter._interpreter.load(address, active, before[lane].reshape(1), before.dtype)
            terms = (interpreter.TensorHandle(term, dtype) for term in (old, values.data[lane].reshape(1)))
            interpreter._interpreter.store(address, self.create_fadd(*terms).data, active)
            before[lane] = old[0]
        return interpreter.TensorHandle(before, dtype)


def combined(op: Any, inputs: Any, left: list[Any], right: list[Any]) -> list[Any]:
    """Applies the function of a reduction or scan to whole arrays. The interpreter does it by element."""
    results = op.combine_fn(
        *(op.to_tensor(a, x.dtype) for side in (left, right) for a, x in zip(side, inputs))
    )
    results = results if isinstance(results, (tuple, tl.tuple)) else [results]
    return [np.broadcast_to(result.handle.data, left[0].shape) for result in results]


def reduce_as_tree(op: Any, inputs: Any) -> list[Any]:
    shape = inputs[0].handle.data.shape
    parts = [
        x.handle.data.ravel() if op.axis is None else np.moveaxis(x.handle.data, op.axis, 0) for x in inputs
    ]
    while half := len(parts[0]) // 2:  # Every size is a power of two.
        parts = combined(op, inputs, [part[:half] for part in parts], [part[half:] for part in parts])
    if op.keep_dims:
        parts = [
            p.reshape([1] * len(shape)) if op.axis is None else np.moveaxis(p, 0, op.axis) for p in parts
        ]
    return [op.to_tensor(part if op.keep_dims else part[0], x.dtype) for part, x in zip(parts, inputs)]


def scan_as_tree(op: Any, inputs: Any) -> list[Any]:
    order = slice(None, None, -1 if op.reverse else 1)
    parts = [np.moveaxis(x.handle.data, op.axis, 0)[order] for x in inputs]
    for step in (1 << level for level in range(len(parts[0]).bit_length() - 1)):
        # The operands are rotated rather than cut, so that their sizes stay powers of two.
        sums = combined(op, inputs, [np.roll(part, step, 0) for part in parts], parts)
        parts = [np.concatenate([part[:step], total[step:]]) for part, total in zip(parts, sums)]
    return [op.to_tensor(np.moveaxis(p[order], 0, op.axis).copy(), x.dtype) for p, x in zip(parts, inputs)]


class Transformer(interpreter.ASTTransformer):  # type: ignore[misc]
    """In a kernel, `not`, `and` and `or` work on each element. The interpreter takes any block for true."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        values = [ast.Call(ast.Name("scalar", ast.Load()), [self.visit(v)], []) for v in node.values]
        return ast.BoolOp(node.op, [*values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return ast.Call(ast.Name("negated", ast.Load()), [node.operand], []) if is_not else node


def scalar(x: Any) -> Any:
    if isinstance(x, tl.tensor) and x.type.is_block():
        raise NotImplementedError("`and` or `or` of a block")
    return x


def negated(x: Any) -> Any:
    return x.__not__() if isinstance(x, tl.tensor) else not x


def call_interpreted(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "interpreted" not in vars(function):
        tree = ast.fix_missing_locations(Transformer().visit(function.parse()))
        scope, defined = (
            vars(interpreter) | function.fn.__globals__ | {"negated": negated, "scalar": scalar},
            dict[str, Any](),
        )
        exec(compile(tree, function.__name__, "exec", dont_inherit=True), scope, defined)
        (function.interpreted,) = defined.values()
    return function.interpreted(*args, **kwargs)


@functools.cache
def language_patches() -> list[tuple[Any, str, Any]]:
    """The attributes that make Triton's language run at once, instead of building code for a GPU.

    TRITON_INTERPRET=1 would do the same for good, and then no kernel could be compiled in this process.
    """
    builder, semantic = interpreter.interpreter_builder, interpreter.interpreter_semantic
    builder.__class__ = Builder
    builder.options = interpreter.InterpreterOptions(debug=True, sanitize_overflow=False)  # As in Inductor.
    interpreter.ReduceOps.apply_impl, interpreter.ScanOps.apply_impl = reduce_as_tree, scan_as_tree
    scope = interpreter._patch_lang(types.SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    patches = {(owner, name): vars(owner)[name] for owner, name, _ in scope._changes}
    scope.restore()
    for name, function in vars(cuda_libdevice).items():
        if tl.core.is_builtin(function):
            patches[libdevice, name] = functools.partial(function, _semantic=semantic)
    patches[JITFunction, "__call__"] = call_interpreted
    patches[JITFunction, "__get__"] = lambda function, x, _type: (
        functools.partial(function, x) if x is not None else function
    )
    return [(owner, name, value) for (owner, name), value in patches.items()]


def argument_of(value: Any, kind: str) -> Any:
    if kind == "constexpr":
        return value
    dtype = tl.str_to_ty(kind, None)
    data = np.array([value.data_ptr()], np.uint64) if dtype.is_ptr() else np.array([value])
    return tl.tensor(
        interpreter.TensorHandle(data, dtype) if dtype.is_ptr() else handle_of(data, dtype), dtype
    )


def interpret(
    kernel: Any,
    signature: dict[str, str],
    arguments: dict[str, Any],
    grid: tuple[int, ...],
    in_order: bool = False,
) -> None:
    """Raises KernelFault if the kernel is at fault. Any other error may be the interpreter's own.

    `in_order` is for a kernel whose blocks wait for the results of earlier blocks.
    """
    builder, scope = interpreter.interpreter_builder, interpreter._LangPatchScope()
    storages = [value.untyped_storage() for value in arguments.values() if torch.is_tensor(value)]
    spans = {(storage.data_ptr(), storage.data_ptr() + storage.nbytes()) for storage in storages}
    builder.bounds = np.array(sorted(itertools.chain(*spans)), np.uint64)
    builder.deadline = time.monotonic() + MAX_SECONDS
    builder.set_grid_dim(*grid)
    blocks = list(itertools.product(*map(range, grid)))
    try:
        for patch in language_patches():
            scope.set_attr(*patch)
        with np.errstate(all="ignore"):
            given = {name: argument_of(value, signature[name]) for name, value in arguments.items()}
            # A GPU runs blocks in any order. Odd blocks go first, to expose a dependence on a neighbour.
            for block in blocks if in_order else blocks[1::2] + blocks[::2]:
                builder.set_grid_idx(*block)
                kernel(**given)
    finally:
        scope.restore()
