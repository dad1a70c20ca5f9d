"""The oldest releases of the frameworks that are supported."""

from __future__ import annotations

import re

OLDEST = {"torch": (2, 14, 1)}


def warnings_about(version: str) -> list[str]:
    """`version` is of the form "torch 2.16.0+cpu"."""
    name, number = version.split(maxsplit=1)
    oldest = OLDEST.get(name, ())
    if tuple(map(int, re.findall(r"\d+", number)[:3])) >= oldest:
        return []
    supported = ".".join(map(str, oldest))
    return [f"{version} is older than {supported}, the oldest release that conform-diff supports"]
