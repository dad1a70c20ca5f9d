"""A folder includes only its own headers and those of the folders before it. See docs/development.md.

Likewise, the Python modules of `check` have no import cycle, and probabilities are kept in the policy.
"""

import ast
import graphlib
import re

FOLDERS = [
    "engine/support",
    "engine/tensor",
    "engine/program",
    "engine/ops",
    "engine/eager",
    "engine/compiler",
    "engine/targets",
    "oracle/verdict",
    "oracle/reducer",
    "oracle/causes",
    "oracle/findings",
    "reports",
    "fuzz/generator",
    "fuzz/mutator",
    "fuzz/campaign",
    "fuzz/libfuzzer",
    "cli",
]


def rank(path):
    [found] = [place for place, folder in enumerate(FOLDERS) if path.startswith(folder + "/")]
    return found


def test_no_file_includes_a_header_from_a_later_folder(root):
    includes = [
        (path.relative_to(root).as_posix(), header)
        for top in {folder.split("/")[0] for folder in FOLDERS}
        for pattern in ("*.h", "*.cpp")
        for path in (root / top).rglob(pattern)
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
    ]
    assert len(includes) > 500
    assert [(path, header) for path, header in includes if rank(header) > rank(path)] == []


def arguments_of_percent(text):
    for call in re.finditer(r"\bpercent\(", text):
        end = call.end()
        while text.count("(", call.start(), end) > text.count(")", call.start(), end):
            end = text.index(")", end) + 1
        yield text[call.end() : end - 1]


def test_the_generator_and_the_mutator_have_no_literal_probability(root):
    """A probability belongs in fuzz/generator/odds.h, or in policy.cpp if it is drawn for each program."""
    arguments = [
        (path.relative_to(root).as_posix(), argument)
        for folder in ("fuzz/generator", "fuzz/mutator")
        for pattern in ("*.h", "*.cpp")
        for path in (root / folder).rglob(pattern)
        if path.name != "policy.cpp"
        for argument in arguments_of_percent(path.read_text())
    ]
    assert len(arguments) > 100
    assert [(path, argument) for path, argument in arguments if re.search(r"\b\d", argument)] == []


def names_imported_by(path):
    """Includes the imports inside functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_modules_of_check_have_no_import_cycle(root):
    top = root / "cli/check"
    paths = {
        ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (top / "conform_check").rglob("*.py")
    }
    imports = {
        module: {name if name in paths else name.rpartition(".")[0] for name in names_imported_by(path)}
        for module, path in paths.items()
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())  # This raises if there is a cycle.
    assert order.index("conform_check.records") < order.index("conform_check.session")
