"""Checks that the op table covers each framework's in-place and view ops, apart from those listed here."""

import re
import subprocess

import pytest

IN_PLACE = "[n for n in dir(framework.Tensor) if n.endswith('_') and n[0] != '_']"
TORCH_VIEWS = """[
    s.name[6:] for s in framework._C._jit_get_all_schemas()
    if s.name.startswith('aten::') and s.name[6] != '_' and s.returns and s.arguments
    and s.arguments[0].alias_info and not s.arguments[0].alias_info.is_write
    and hasattr(framework.Tensor, s.name[6:])]"""

# The reasons why the engine doesn't model an op. A case can still call those that are ordinary tensor ops.
LEFT_OUT = {
    "random": "bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ random_ uniform_",
    "takes a function or a string": "apply_ map_ map2_ index_reduce_ scatter_reduce_",
    "gradients": "detach_ grad_ requires_grad_",
    "devices or processes": "share_memory_ reconstruct_from_ cpu cuda pin_memory",
    "resizes a sparse tensor": "resize_as_sparse_ sparse_resize_ sparse_resize_and_clear_",
    "reads a sparse tensor": "coalesce indices values ccol_indices col_indices crow_indices row_indices",
    "lazy conjugation and negation": "resolve_conj resolve_neg",
    "not written yet": "addbmm_ addr_ renorm_ slice_inverse",
    "not written yet for Paddle": "set_ sinc_ where_ scatter_",
}


def test_ops_prints_the_op_table(conform):
    assert int(conform("ops", status=0).stdout.split()[0]) >= 150


@pytest.mark.framework
@pytest.mark.parametrize(
    ("framework", "checklist"),
    [("torch", f"{IN_PLACE} + {TORCH_VIEWS}"), ("paddle", IN_PLACE)],
    ids=["torch", "paddle"],
)
def test_each_op_of_the_framework_is_covered_or_listed_as_left_out(conform, request, framework, checklist):
    python = request.getfixturevalue(f"{framework}_python")
    script = f"import {framework} as framework; print(*{checklist})"
    names = subprocess.run([python, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    table = conform("ops", status=0).stdout
    known = {name for listed in LEFT_OUT.values() for name in listed.split()}
    for row in re.findall(r"^\| `(\w+)\(.*?\| .*? \| (.*?) \| (.*?) \|$", table, re.MULTILINE):
        cell = row[1 if framework == "torch" else 2]
        spelled = re.match(r"as `(\w+)`", cell)
        # Paddle also accepts PyTorch's names as aliases for its own functions.
        for name in {row[0], spelled[1] if spelled else row[0]} if cell else ():
            known |= {name, name + "_"} if "in place" in cell else {name}
    assert len(names) > 100
    assert set(names) - known == set()
