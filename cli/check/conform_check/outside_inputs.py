"""Determines from a script's source whether it may read values from outside, such as files or arguments."""

from __future__ import annotations

import ast
import re

from conform_check.program import IMPORTS, names_used

# These modules read no user data, except through the functions that READS_FILES matches.
SELF_CONTAINED_MODULES = {
    *("torch", "functorch", "paddle", "numpy", "__future__", "abc", "collections", "contextlib", "copy"),
    *("dataclasses", "enum", "functools", "itertools", "math", "operator", "random", "typing", "warnings"),
}
READS_FILES = re.compile(r"load|file|read(?!s)|memmap|hub|dataset|datasource|package|fromtxt|fromregex", re.I)
READS_ENVIRONMENT = {"environ", "environb", "getenv", "expandvars"}
RUNS_ANYTHING = {"open", "eval", "exec", "__import__"}


def outside_inputs(tree: ast.Module, arguments: list[str]) -> list[str]:
    """Lists the kinds of outside input that the script may read.

    If there are none, all its data is in its source.
    """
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
