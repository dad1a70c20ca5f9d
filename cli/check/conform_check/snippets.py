"""The snippets of Python that the checker writes into reduced scripts and repros.

conform-diff sends them with its settings. reports/repro_snippets.h describes them.
"""

from __future__ import annotations

from typing import NamedTuple


class Snippets(NamedTuple):
    framework: str
    compiler: str
    head: str
    comparison: str
    fork_and_wait: str
    seed: str
    floats: str
    large_floats: str
    integers: str
    needing_gradient: str
    eagerly: str
    copy: str
    shares: str
    assert_close: str
    imports: str
    same_random: str
    graph_break: str
    uncompiled: str
