"""Compares interpreted kernels with eager mode. test_triton.py runs this with PyTorch's interpreter.

It prints what the kernels contained and how they were launched, as JSON.
"""

import json
import re

import torch
from conform_worker.adapters import triton_interpreter, triton_without_gpu

triton_without_gpu.emulate_gpu()
torch._inductor.config.fx_graph_cache = False
torch.manual_seed(0)
launches = []


def recording(kernel, signature, arguments, grid, in_order):
    launches.append({"name": kernel.__name__, "source": kernel.src, "grid": grid})
    triton_interpreter.interpret(kernel, signature, arguments, grid, in_order)


triton_without_gpu.interpret = recording


def compare(function, *arguments, **tolerances):
    launches.clear()
    actual = torch.compile(function, dynamic=False, fullgraph=True)(*arguments)
    torch.testing.assert_close(actual, function(*arguments), equal_nan=True, **tolerances)
    return list(launches)


UNARY = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "ceil",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "isinf",
    "isnan",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "round",
    "rsqrt",
    "signbit",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "trunc",
]
SPECIAL = ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "erfcx", "i0", "i1"]
BINARY = ["atan2", "copysign", "fmod", "hypot", "nextafter", "pow"]


def mathematics(x, y):
    results = {name: getattr(torch, name)(x) for name in UNARY}
    results |= {name: getattr(torch.special, name)(x) for name in SPECIAL}
    return results | {name: getattr(torch, name)(x, y) for name in BINARY}


def reductions(x):
    return x.amax(1), x.argmin(0), x.var(1), x.prod(), x.cumsum(1), x.cummax(0), x.sort(dim=1, stable=True)


def in_bfloat16(x, index):
    return x.bfloat16(), index.bfloat16(), torch.zeros(3).bfloat16().index_add(0, index, index.bfloat16())


def error_of(function, *arguments):
    try:
        torch.compile(function)(*arguments)
    except Exception as error:
        return repr(error)


edges = [0.0, -0.0, 0.3, -0.7, 0.5, 1, -1, 1.5, 2.5, -2.5, 7, 1e-5, torch.inf, -torch.inf, torch.nan]
x, y = torch.cartesian_prod(*[torch.tensor(edges)] * 2).T.contiguous()
kernels = compare(mathematics, x, y) + compare(mathematics, x.double(), y.double())
compare(reductions, torch.randn(5, 11))
compare(in_bfloat16, torch.randn(70), torch.arange(70) % 3, rtol=0, atol=0)
seen = {
    "libdevice": sorted(
        {name for kernel in kernels for name in re.findall(r"libdevice\.(\w+)", kernel["source"])}
    ),
    "seven elements": compare(lambda x: x + 1, torch.ones(7)),
    "long sum": compare(lambda x: x.sum(), torch.ones(20_000)),
    "long scan": compare(lambda x: x.cumsum(0), torch.arange(12_000)),
    "cat": compare(lambda x: torch.cat([x + 1, x * 2]), torch.ones(3)),
    "bad index": error_of(lambda x, index: x[index], torch.ones(3), torch.tensor([1, 3])),
}
print(json.dumps(seen))
