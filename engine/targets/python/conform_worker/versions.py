"""The oldest releases of the frameworks that are supported."""

from __future__ import annotations

import re

OLDEST = {"torch": (2, 11)}


class TooOld(Exception):
    pass


def check_release(framework: str) -> None:
    """Raises TooOld. Call this before importing our code for the framework, which would fail obscurely."""
    version = __import__(framework).__version__
    oldest = OLDEST.get(framework, ())
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
        supported = ".".join(map(str, oldest))
        raise TooOld(
            f"{framework} {version} is older than {supported}, the oldest release that conform-diff supports"
        )
