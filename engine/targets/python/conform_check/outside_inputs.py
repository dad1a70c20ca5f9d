"""Tells from a script's text whether it may take values from anywhere but that text."""

from __future__ import annotations

import ast
import re

from conform_check.program import IMPORTS, names_used

# Nothing in these reads a user's data, apart from what READS_FILES matches.
SELF_CONTAINED_MODULES = {
    *("torch", "functorch", "paddle", "numpy", "__future__", "abc", "collections", "contextlib", "copy"),
    *("dataclasses", "enum", "functools", "itertools", "math", "operator", "random", "typing", "warnings"),
}
READS_FILES = re.compile(r"load|file|read(?!s)|memmap|hub|dataset|datasource|package|fromtxt|fromregex", re.I)
READS_ENVIRONMENT = {"environ", "environb", "getenv", "expandvars"}
RUNS_ANYTHING = {"open", "eval", "exec", "__import__"}


def outside_inputs(tree: ast.Module, arguments: list[str]) -> list[str]:
    """What the script may need of its user's. If that is nothing, all its data is made up in its text."""
    modules: set[str] = set()
    members = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    for node in ast.walk(tree):
        if isinstance(node, IMPORTS):
            names = [alias.name for alias in node.names]
            sources = names if isinstance(node, ast.Import) else [node.module or "."]
            modules.update(source.partition(".")[0] or "." for source in sources)
            members.update(part for name in [*names, *sources] for part in name.split("."))
    needs = ["command-line arguments"] if arguments else []
    needs += ["environment variables"] if members & READS_ENVIRONMENT else []
    reads = names_used(tree) & RUNS_ANYTHING or any(map(READS_FILES.search, members))
    others = modules - SELF_CONTAINED_MODULES or members & {"os", "sys"}
    if reads:
        return [*needs, "data files"]
    return needs or ([f"data for {', '.join(sorted(others))}"] if others else [])
