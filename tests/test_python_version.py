"""The project supports Python 3.9. Ruff checks its syntax against that version, but not its library calls."""

import ast


def test_zip_is_never_given_the_strict_keyword_of_python_3_10(root):
    calls = [
        (path.name, node)
        for folder in ("benchmarks", "cli", "engine", "scripts")
        for path in (root / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "zip"
    ]
    assert calls
    assert [(name, call.lineno) for name, call in calls if call.keywords] == []
