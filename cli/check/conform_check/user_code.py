"""Distinguishes the user's own code from the standard library, installed packages and the checker."""

from __future__ import annotations

import functools
import glob
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable
from types import FrameType

from conform_check import notebook
from conform_check.records import Error, Site

OWN_CODE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
STDLIB_FOLDER = sysconfig.get_path("stdlib") + os.sep
PROGRAMS_FOLDER = sysconfig.get_path("scripts") + os.sep  # It holds launchers such as pytest.


@functools.cache
def holds_packages(folder: str) -> bool:
    named = os.path.basename(folder) in ("site-packages", "dist-packages")
    return named or bool(glob.glob("*.dist-info" if not folder else f"{glob.escape(folder)}/*.dist-info"))


@functools.cache
def is_installed(path: str) -> bool:
    return any(path.startswith(folder + os.sep) and holds_packages(folder) for folder in sys.path[1:])


@functools.cache
def is_users_file(path: str) -> bool:
    return (
        os.path.isabs(path)
        and not path.startswith((OWN_CODE_FOLDER, STDLIB_FOLDER, PROGRAMS_FOLDER))
        and not is_installed(path)
    )


def file_of(kind: type) -> str:
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or ""


def is_users_class(kind: type) -> bool:
    return is_users_file(file_of(kind))


def is_pythons_class(kind: type) -> bool:
    path = file_of(kind)
    return not path or (path.startswith((OWN_CODE_FOLDER, STDLIB_FOLDER)) and not is_installed(path))


def current_site() -> Site | None:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    return None if frame is None else Site(os.path.normpath(frame.f_code.co_filename), frame.f_lineno)


def is_importing_library() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and not (frame.f_code.co_name == "<module>" and is_installed(frame.f_code.co_filename)):
        frame = frame.f_back
    return frame is not None


def format_frame(frame: traceback.FrameSummary) -> str:
    text = traceback.format_list([frame])[0]
    if not notebook.is_notebook(frame.filename):
        return text
    place = notebook.place_of(frame.filename, frame.lineno or 0, f'"{frame.filename}"')
    return text.replace(f'"{frame.filename}", line {frame.lineno}', place, 1)


def describe(error: BaseException, message: Callable[[BaseException], str] = str) -> Error:
    """Describes an exception. `message` returns an error's text without the framework's boilerplate."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    inner = getattr(error, "inner_exception", error)
    said = message(inner)
    if type(inner).__name__ == "ProcessRaisedException":  # It quotes a child's whole traceback.
        said = re.split(r"\n(?=\S)", said.rpartition("Traceback (most recent call last):")[2], maxsplit=1)[-1]
    summary = f"{type(inner).__name__}: {' '.join(said.split())}"[:400].removesuffix(": ")
    words = re.findall(r"\b[A-Za-z]{2,}\b", re.sub(r"'[^']*'|\"[^\"]*\"", "", summary))
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(OWN_CODE_FOLDER)
    ]
    sites = [Site(f.filename, f.lineno or 0) for f in frames if is_users_file(f.filename)]
    texts = ["".join(traceback.format_exception_only(type(link), link)) for link in chain]
    whole = "".join(["Traceback (most recent call last):\n", *map(format_frame, frames), texts[0]])
    return Error(summary, " ".join(words[:8]), "".join(texts), whole, sites[-1] if sites else None)
