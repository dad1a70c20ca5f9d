"""Fast paths for Inductor's C++ kernels.

All kernels of a graph are built with one compiler call, without optimization and without Python bindings.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from conform_worker.adapter import Hints
from conform_worker.settings import Derived, Setting

Function = Callable[..., Any]

PREFIX = "#include <torch/csrc/inductor/cpp_prefix.h>"
HEADER = f"{PREFIX}\n#include <cstring>\n"

# Vector code takes far longer to build, so a loop stays vectorized only if it fills a vector register.
SHORTEST_VECTORIZED = 16

# Inductor's options for optimizing, debugging, warning and linking.
DROPPED_OPTION = re.compile(r"-O\w|-g\d?|-Wall|-pedantic|-[lL].*|-shared")
GCC_OPTIONS = ("-fexcess-precision=fast", "-fno-tree-loop-vectorize", "-fopenmp")


def with_header(command: list[str], header_options: list[str]) -> list[str]:
    """Adds a precompiled header to the command. The header is built once, and kept beside Inductor's own."""
    from torch._inductor import codecache

    compiler = subprocess.run([command[0], "--version"], check=True, capture_output=True).stdout
    key = hashlib.sha256(
        repr((command, compiler, HEADER, torch.__version__, torch.version.git_version)).encode()
    )
    header = Path(codecache._HEADER_DIR, f"unoptimized-{key.hexdigest()[:32]}.h")
    if not os.path.exists(f"{header}.gch"):
        header.parent.mkdir(parents=True, exist_ok=True)
        # Other workers may be building or reading the same header, so each file is renamed into place.
        with tempfile.TemporaryDirectory(dir=header.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_text(HEADER)
            os.replace(draft, header)
            build = [*command, *header_options, "-x", "c++-header", str(header), "-o", str(draft)]
            subprocess.run(build, check=True, capture_output=True)
            os.replace(draft, f"{header}.gch")
    return [*command, "-include", str(header)]


@functools.cache
def compile_command(vectorized: bool, parallel: bool) -> list[str]:
    from torch._inductor import cpp_builder, cpu_vec_isa

    isa = cpu_vec_isa.pick_vec_isa() if vectorized else cpu_vec_isa.invalid_vec_isa
    wanted = cpp_builder.CppTorchDeviceOptions(vec_isa=isa, device_type="cpu", include_pytorch=False)
    compiler, *words = shlex.split(cpp_builder.CppBuilder("o", "SOURCE", wanted).get_command_line())
    del words[words.index("-o") : words.index("-o") + 2]
    options = [word for word in words if word != "SOURCE" and not DROPPED_OPTION.fullmatch(word)]
    options += ["-O0", "-w", "-pipe"]
    if parallel:  # Clang's OpenMP needs another runtime than the one that PyTorch has loaded.
        return with_header([compiler, *options], [])

    # g++ spends most of its time instantiating the header's templates again for each file. Clang can keep
    # them in the precompiled header, so it is preferred.
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        openmp_headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
        common = [option for option in options if option not in GCC_OPTIONS]
        clang = ["clang++", *common, "-idirafter", openmp_headers]
        return with_header(clang, ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"])
    return with_header([compiler, *options], [])


@functools.cache
def share_symbols() -> None:
    """Makes PyTorch's symbols global, so that a kernel library can use them without linking to PyTorch."""
    ctypes.CDLL("libtorch_cpu.so", mode=os.RTLD_GLOBAL | os.RTLD_NOLOAD)


class Kernel:
    def __init__(self, types: list[str], source: str, build_alone: Callable[[], Function]) -> None:
        self.types = types
        self.source = source
        self.build_alone = build_alone
        self.run: Function | None = None

    def __call__(self, *arguments: Any) -> None:
        self.run = self.run or self.build_alone()
        self.run(*arguments)

    def text(self, number: int) -> str:
        arguments = ", ".join(f"({kind})a[{i}]" for i, kind in enumerate(self.types))
        return (
            f'#line 1 "kernel_{number}"\n#define kernel kernel_{number}\n{self.source.replace(PREFIX, "")}\n'
            f'extern "C" const char* run_{number}(const int64_t* a)\n'
            f"try {{ kernel({arguments}); return nullptr; }}\n"
            "catch (const std::exception& error) { return strdup(error.what()); }\n#undef kernel\n"
        )

    def bind(self, entry: Any) -> None:
        def run(*arguments: Any) -> None:
            words = [a.data_ptr() if isinstance(a, torch.Tensor) else a for a in arguments]
            if error := entry((ctypes.c_int64 * len(words))(*words)):
                raise RuntimeError(error.decode(errors="replace"))

        entry.restype = ctypes.c_char_p
        self.run = run


def build_together(kernels: list[Kernel]) -> list[Kernel]:
    """Builds the kernels as one library. If that fails, returns the kernels that the compiler rejected."""
    from torch._inductor import cpp_builder

    source = "".join(kernel.text(number) for number, kernel in enumerate(kernels))
    # The dynamic loader identifies a library by its path, so a path is never reused.
    folder = Path(tempfile.mkdtemp())
    code, library = str(folder / "kernels.o"), str(folder / "kernels.so")
    # Linking is a separate step, because Clang would start itself a second time to do both.
    parallel = "#pragma omp parallel" in source
    command = [
        *compile_command(parallel or "at::vec" in source, parallel),
        "-c",
        "-x",
        "c++",
        "-",
        "-o",
        code,
    ]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return [kernels[int(number)] for number in re.findall(r"^kernel_(\d+):", done.stderr, re.MULTILINE)]
    link = [cpp_builder.get_cpp_compiler(), "-shared", "-nodefaultlibs", code, "-o", library]
    subprocess.run(link, check=True, capture_output=True)
    share_symbols()
    loaded = ctypes.CDLL(library)
    for number, kernel in enumerate(kernels):
        kernel.bind(loaded[f"run_{number}"])
    return []


def only_long_loops(select_tiling: Function) -> Function:
    def select(self: Any, bodies: Any, sizes: Any) -> Any:
        from torch._inductor.virtualized import V

        choice = select_tiling(self, bodies, sizes)
        hints = getattr(V.graph.sizevars.shape_env, "backed_var_to_val", {})
        extents = [
            e.xreplace(hints) if hasattr(e, "xreplace") else e for loops in sizes for p in loops for e in p
        ]
        if any(not getattr(e, "is_number", True) or e >= SHORTEST_VECTORIZED for e in extents):
            return choice
        return ([], [], *choice[2:])

    return select


def scalar_short_loops(_hints: Hints) -> list[Setting]:
    # This can hide a bug in the vector code of a shorter loop.
    return [Derived("torch._inductor.codegen.cpp:TilingSelect.select_tiling", only_long_loops)]


class OneBuild:
    """The fast path that builds a graph's kernels together.

    Built kernels are cached, because the candidates of a reduction have most of their kernels in common.
    """

    def __init__(self) -> None:
        # They are built without optimization, which can hide a bug that needs `g++ -O3`.
        self.built: dict[tuple[str, ...], Function] = {}

    def __call__(self, hints: Hints) -> list[Setting]:
        pending: list[Kernel] = []

        def deferring(build: Function) -> Function:
            def defer(compiler: Any, types: list[str], source: str) -> Any:
                if not all(kind.endswith(("*", "int64_t")) for kind in types):
                    return build(compiler, types, source)
                if not hints.is_self_test and (built := self.built.get((source, *types))):
                    return built
                pending.append(Kernel(types, source, lambda: build(compiler, types, source)))
                return pending[-1]

            return defer

        def building(wait: Function) -> Function:
            def build(compiler: Any, scope: dict[str, Any]) -> None:
                kernels = pending[:]
                pending.clear()
                self.build(kernels, hints.is_self_test)
                wait(compiler, scope)

            return build

        return [
            Derived("torch._inductor.async_compile:AsyncCompile.cpp_pybinding", deferring),
            Derived("torch._inductor.async_compile:AsyncCompile.wait", building),
        ]

    def build(self, kernels: list[Kernel], is_self_test: bool) -> None:
        try:
            rejected = build_together(kernels) if kernels else []
        except Exception:
            if is_self_test:
                raise
            rejected = []
        if is_self_test and not (kernels and all(kernel.run for kernel in kernels)):
            raise RuntimeError("the kernels of a test program could not be built together")
        self.built |= {(kernel.source, *kernel.types): kernel.run for kernel in kernels if kernel.run}
        # Inductor builds the remaining kernels itself, so that any error is the one that a user would see.
        for kernel in rejected + kernels:
            kernel.run = kernel.run or kernel.build_alone()
