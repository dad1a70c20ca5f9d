"""Asks conform-diff whether rounding explains a difference. oracle/verdict/rounding.h has the rule."""

from __future__ import annotations

import json
import math
import socket
from typing import Any, NamedTuple

from conform_worker.processes import send

from conform_check.control import STOP, read_line
from conform_check.deviation import Deviation, Magnitude
from conform_check.runner import Interrupted


class Ruling(NamedTuple):
    is_wrong: bool
    allowed: float  # The norm of the greatest error that would have passed.


def noise_of(samples: list[Deviation], part: int) -> Magnitude:
    """Returns the largest error of any sample, separately for each field of Magnitude."""
    errors = [(sample.parts[part].error, sample.size) for sample in samples]
    # A sample's error may happen to be orthogonal to the values, so use at least what random noise typically
    # has.
    errors = [(e._replace(along=max(e.along, e.norm / math.sqrt(size))), size) for e, size in errors]
    return Magnitude(*map(max, zip(Magnitude(), *(error for error, _ in errors))))


def ask(control: socket.socket, evidence: list[dict[str, Any]]) -> Any:
    send(control, {"rounding": evidence})
    line = read_line(control)
    if line == STOP:
        read_line(control)
        raise Interrupted
    return json.loads(line)


def apply_rule(control: socket.socket, questions: list[tuple[Deviation, list[Deviation]]]) -> list[Ruling]:
    """Judges whether each deviation is only rounding. Each is paired with those of the eager samples."""
    evidence = [
        {
            "dtype": found.dtype,
            "value": part.value,
            "error": part.error,
            "noise": noise_of(samples, place),
        }
        for found, samples in questions
        for place, part in enumerate(found.parts)
    ]
    answers = iter(ask(control, evidence) if evidence else ())
    rulings = [[Ruling(*next(answers)) for _ in found.parts] for found, _ in questions]
    return [
        Ruling(any(part.is_wrong for part in parts), math.hypot(*(part.allowed for part in parts)))
        for parts in rulings
    ]
