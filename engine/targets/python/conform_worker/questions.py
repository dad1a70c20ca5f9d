"""Answers the engine's questions about unmodelled ops. The C++ side is engine/eager/framework.h."""

from __future__ import annotations

import signal
from typing import Any

from conform_worker.adapter import Adapter
from conform_worker.calls import run_statement
from conform_worker.proposals import propose, propose_keyword

CPU_SECONDS = 3
SMALL_OPERANDS = 1 << 16  # In hexadecimal digits.


def answer(adapter: Adapter, question: dict[str, Any]) -> dict[str, Any]:
    adapter.switch_to_cpu()
    if question["question"] == "ops":
        return {"ops": [op._asdict() | {"overloads": None} for op in adapter.ops]}
    if question["question"] == "keyword":
        return propose_keyword(adapter, question)
    if question["question"] == "pattern":
        patterns = adapter.patterns
        return {"case": patterns.draw_case(question["seed"], question["avoided"]) if patterns else None}
    # A kernel may take a small operand for a huge size. Only a signal can end it then, along with the worker.
    is_small = sum(map(len, question.get("blocks", []))) < SMALL_OPERANDS
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS if is_small else 0)
    try:
        if question["question"] == "propose":
            return propose(adapter, adapter.ops[question["op"]], question)
        is_sized_by_data = question["name"] in adapter.sized_by_data
        return run_statement(adapter, question) | {"sized_by_data": is_sized_by_data}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
