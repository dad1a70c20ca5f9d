"""The pytest marker `compiled_equals_eager`: once the test has passed, it is checked like a script."""

from __future__ import annotations

from pathlib import Path

import pytest

from conform_diff import assert_compiled_equals_eager

MARKER = "compiled_equals_eager"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--no-conform-check", action="store_true", help=f"disregard the marker {MARKER}")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: compare each compiled call of the test with eager mode")


# It runs after pytest's own hook, and so only if the test has passed.
# A wrapper would do too, but pluggy 1.0 can't load a plugin that has one.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    if item.get_closest_marker(MARKER) and not item.config.getoption("no_conform_check"):
        test = f"{item.path}::{item.nodeid.partition('::')[2]}"
        # The project's own options may start workers, whose calls would not be seen.
        alone = ["--no-conform-check", "-o", "addopts=", "-p", "no:cacheprovider", "--assert=plain"]
        importing = f"--import-mode={item.config.getoption('importmode')}"
        assert_compiled_equals_eager(Path(__file__).with_name("one_test.py"), test, importing, *alone)
