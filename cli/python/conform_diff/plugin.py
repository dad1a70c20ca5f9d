"""The pytest marker `compiled_equals_eager`: once the test has passed, it is checked like a script."""

from __future__ import annotations

import os

import pytest

from conform_diff import assert_check_passes

MARKER = "compiled_equals_eager"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--no-conform-check", action="store_true", help=f"disregard the marker {MARKER}")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}: compare each compiled call of the test with eager mode")


# It runs after pytest's own hook, and so only if the test has passed.
# A wrapper would do too, but pluggy 1.0 can't load a plugin that has one.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    is_being_checked = "CONFORM_CHECK_RUN" in os.environ
    if (
        item.get_closest_marker(MARKER)
        and not item.config.getoption("no_conform_check")
        and not is_being_checked
    ):
        test = f"{item.path}::{item.nodeid.partition('::')[2]}"
        # The project's own options may start workers or measure coverage, which one test does not need.
        alone = ["-o", "addopts=", "-p", "no:cacheprovider"]
        importing = f"--import-mode={item.config.getoption('importmode')}"
        assert_check_passes("-m", "pytest", "--", test, importing, *alone)
