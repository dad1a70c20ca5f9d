"""Extracts the part of a framework's error message that says what went wrong."""

from __future__ import annotations

import re


def torch_message(error: BaseException) -> str:
    text = str(error).strip()
    head = re.split(r"\n\n|\n  Hint:|\sframe #0: ", text)[0]
    # Each C++ compiler words the same error differently. The wording goes in brackets, because text in
    # brackets is ignored when an error is matched against a known bug.
    if head.endswith("C++ compile error") and (first := re.search(r": error: ([^][\n]*)", text)):
        return f"{head} [{first[1].strip()}]"
    # Dynamo lists a failed call's arguments before the cause, and would push it past the length limit.
    return re.sub(r" at 0x[0-9a-f]+|\(\*\(.*\)(?=: got )", "", head)


def paddle_message(error: BaseException) -> str:
    # to_static quotes the source, and the error that it wraps comes last.
    text = re.split(r"^\s*[\w.]*(?:Error|Exception|EnforceNotMet): ", str(error), flags=re.MULTILINE)[-1]
    return re.sub(r"\(at [^)]*\)", "", text)
