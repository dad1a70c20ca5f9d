"""Checks that the manual's op list matches the op table and covers each framework's in-place and view ops."""

import re
import subprocess

import pytest

IN_PLACE = "[n for n in dir(framework.Tensor) if n.endswith('_') and n[0] != '_']"
TORCH_VIEWS = """[
    s.name[6:] for s in framework._C._jit_get_all_schemas()
    if s.name.startswith('aten::') and s.name[6] != '_' and s.returns and s.arguments
    and s.arguments[0].alias_info and not s.arguments[0].alias_info.is_write
    and hasattr(framework.Tensor, s.name[6:])]"""


def test_the_manual_lists_the_op_table(conform, root):
    listing = conform("ops", status=0).stdout
    assert int(listing.split()[0]) >= 150
    assert (root / "docs/ops.md").read_text().endswith(listing), "paste the output of `conform-diff ops`"


@pytest.mark.framework
@pytest.mark.parametrize(
    ("framework", "checklist"),
    [("torch", f"{IN_PLACE} + {TORCH_VIEWS}"), ("paddle", IN_PLACE)],
    ids=["torch", "paddle"],
)
def test_each_op_of_the_framework_is_covered_or_listed_as_left_out(root, request, framework, checklist):
    python = request.getfixturevalue(f"{framework}_python")
    script = f"import {framework} as framework; print(*{checklist})"
    names = subprocess.run([python, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    manual, table = (root / "docs/ops.md").read_text().split("\n## The table\n")
    known = set(re.findall(r"`(\w+)`", manual.split("## Left out")[1]))
    for row in re.findall(r"^\| `(\w+)\(.*?\| .*? \| (.*?) \| (.*?) \|$", table, re.MULTILINE):
        cell = row[1 if framework == "torch" else 2]
        spelled = re.match(r"as `(\w+)`", cell)
        # Paddle also accepts PyTorch's names as aliases for its own functions.
        for name in {row[0], spelled[1] if spelled else row[0]} if cell else ():
            known |= {name, name + "_"} if "in place" in cell else {name}
    assert len(names) > 100
    assert set(names) - known == set()


def test_the_manual_lists_the_planted_faults(conform, root):
    listed = re.findall(
        r"(?m)^  (\S+) +(.*)\n +(https://\S+)$", conform("targets", "builtin", status=0).stdout
    )
    rows = re.findall(
        r"(?m)^\| `(\S+)` \| (.*?) \| .*\((https://\S+)\) \|$", (root / "docs/builtin.md").read_text()
    )
    assert rows == listed != []
