"""Finds the origin of a difference: the module, op, line and pass where the first wrong value appears.

The compiled run is repeated once while the compiler's graphs are recorded, and once more if the fault is in
the generated code. For Paddle, the eager run is first repeated while the value of each line is recorded.
"""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any

from conform_worker.locating.traces import Location, Source

from conform_check.judge import Judge, Judgement
from conform_check.locating import Located
from conform_check.notebook import json_of_place
from conform_check.privacy import Privacy, shown_path
from conform_check.program import source_of
from conform_check.records import Locating
from conform_check.rounding_analysis import norm_of
from conform_check.workarounds import shown


def run_locating(judge: Judge, whole: Judgement, locating: Locating, compiled: bool = True) -> Located | None:
    assert whole.compiled is not None
    request = judge.compiled_request(whole.request, whole.eager, 120 + 10 * whole.compiled.seconds)
    run = judge.runner.run(
        dataclasses.replace(
            request, last_event=whole.differences[0].event, locating=locating, compiled=compiled
        )
    )
    judge.runner.discard(run)
    located: Located | None = run.facts.get("located")
    return located


def find_origin(judge: Judge, whole: Judgement, framework: str) -> Located | None:
    """Returns None if no graph shows the bug, as when the tracer itself is at fault."""
    found, events = whole.differences[0], whole.eager.events
    is_missing_check = found.kind == "legality" and found.side == "eager"
    if found.event >= len(events) or found.kind in ("crash", "timeout") or is_missing_check:
        return None
    stages = events[found.event].options.get("stages")
    if stages and (
        stages[0] == "conversion" or not {"to_static", "decompositions", "conversion"} & {*stages}
    ):
        return None  # The exported model has no two graphs that can be compared op by op.
    errors = [
        d.deviation.distance / (norm_of(d.deviation) or 1) for d in whole.differences if d.deviation.parts
    ]
    locating = Locating(max(errors, default=1), events[found.event].kind == "backward")
    if framework == "paddle" and (locating.is_backward or found.kind == "legality"):
        return None
    located = run_locating(judge, whole, locating, compiled=framework != "paddle")
    if located and located.again and (closer := run_locating(judge, whole, located.again)):
        return located._replace(location=closer.location)
    return located


def describe_place(op: str, source: Source, privacy: Privacy | None) -> dict[str, Any]:
    text = ""
    with contextlib.suppress(OSError, SyntaxError, ValueError, IndexError):  # Generated code has no file.
        text = source_of(source.file).split("\n")[source.line - 1].strip()
    place: dict[str, Any] = {"module": source.module, "function": source.function, "op": op}
    place |= {"file": source.file and shown(source.file), "text": text}
    place |= json_of_place(source.file, source.line)
    if privacy:
        place |= {"file": source.file and shown_path(source.file), "text": privacy.source_line(text)}
        place |= {key: privacy.sentence(place[key]) for key in ("module", "function", "op")}
    return {key: value or None for key, value in place.items()}


def describe_origin(location: Location, privacy: Privacy) -> dict[str, Any]:
    """Returns the message that tells conform-diff the origin."""

    def described(privacy: Privacy | None) -> dict[str, Any]:
        write = location.write
        return describe_place(location.op, location.source, privacy) | {
            "stage": location.stage,
            "pass": privacy.sentence(location.part) if privacy else location.part,
            "is_gradient": location.is_gradient,
            "write": write and describe_place(write.op, write.source, privacy),
        }

    return {
        "origin": described(None),
        "signature": {"stage": location.stage, "pass": location.part, "op": location.signature_op},
        "shareable": {"origin": described(privacy)},
    }
