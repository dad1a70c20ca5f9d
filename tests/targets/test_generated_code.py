"""The digest of generated code ignores names, paths and comments, and nothing else."""

import importlib

import pytest

CODE = """
# AOT ID: ['0_inference']
import torch
cpp_fused_mul_0 = async_compile.cpp_pybinding(['const float*', 'float*'], r'''
#include "/tmp/worker-1/prefix.h"
#pragma omp parallel
auto tmp1 = std::exp2(tmp0);  // From program_1.py.
''')
def call(args):
    arg0_1, arg1_1 = args
    buf0 = empty_strided_cpu((s0 // 2, ), (1, ), torch.float32)  # alias
    cpp_fused_mul_0(arg0_1, arg1_1, buf0)
    return (buf0, )
"""


@pytest.fixture
def digest(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "engine/targets/python")
    return importlib.import_module("conform_worker.generated_code").digest


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("0_inference", "7_inference", True),
        ("cpp_fused_mul_0", "cpp_fused_ours_3", True),
        ("buf0", "buf9", True),
        ("worker-1", "worker-2", True),
        ("program_1", "program_2", True),
        ("import torch", "import ours", True),
        ("exp2", "log2", False),
        ("float32", "float64", False),
        ("// 2", "// 3", False),
        ("omp parallel", "omp single", False),
        ("(arg0_1, arg1_1, buf0)", "(arg1_1, arg0_1, buf0)", False),
    ],
)
def test_what_counts_as_other_code(digest, old, new, is_same):
    assert old in CODE
    assert (digest([CODE.replace(old, new)]) == digest([CODE])) == is_same
