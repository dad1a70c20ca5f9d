"""Undoes what a run does to files, so that each run starts alike and the user's files stay as they were."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conform_check.user_code import STANDARD, is_installed, is_users_file

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# For each audit event, its arguments that are a path and the descriptor of that path's folder.
PATHS: dict[str, list[tuple[int, int | None]]] = {
    "open": [(0, None)],
    "os.truncate": [(0, None)],
    "sqlite3.connect": [(0, None)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "os.link": [(1, 3)],
}
COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.exec": 1, "socket.connect": 1}
CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "XDG_CACHE_HOME", "TORCH_HOME", "HF_HOME")


def is_asked_by_user() -> bool:
    frame = sys._getframe(3)
    while frame.f_back and (path := frame.f_code.co_filename).startswith(STANDARD) and not is_installed(path):
        frame = frame.f_back
    return is_users_file(frame.f_code.co_filename)


class Journal:
    """Keeps a copy of each file before Python changes it.

    A reduced script is code that nobody wrote. So with `allowed`, it may only run the commands, and change
    the files, that the whole script did.
    """

    def __init__(self, folder: Path, allowed: frozenset[str] | None, report: Callable[[str], None]) -> None:
        self.folder = folder
        self.allowed = allowed
        self.report = report
        self.kept: set[str] = set()
        self.made: tuple[str, ...] = ()  # What lies in the run's own folders is its own, whoever wrote it.
        self.ignored = (f"{folder.parent}/", "/dev/", "/proc/", "/sys/")
        self.project = (f"{os.getcwd()}/", f"{sys.path[0]}/")

    def start(self) -> Callable[..., None]:
        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in PATHS or event in COMMANDS:
                self.notice(event, args)

        sys.addaudithook(hook)
        return hook

    def notice(self, event: str, args: tuple[Any, ...]) -> None:
        if event in COMMANDS:
            if is_asked_by_user():
                self.permit(repr(args[COMMANDS[event]]))
        elif event != "open" or args[2] & WRITING:
            for name, folder in PATHS[event]:
                if isinstance(args[name], (str, bytes, os.PathLike)):
                    descriptor = -1 if folder is None else args[folder]
                    base = f"/proc/self/fd/{descriptor}" if descriptor >= 0 else ""
                    self.keep(event, os.path.join(base, os.fsdecode(args[name])), folder is None)

    def permit(self, effect: str) -> None:
        if self.allowed is not None and effect not in self.allowed:
            raise PermissionError(f"a reduced script may not touch {effect}")
        self.report(effect)

    def is_cache(self, path: str) -> bool:
        named = tuple(os.path.realpath(os.environ[name]) + "/" for name in CACHES if os.environ.get(name))
        if f"{path}/".startswith(named) or "/torchinductor_" in path or "/__pycache__" in path:
            return True
        hidden = os.path.expanduser("~/.")
        return path.startswith(hidden) and not any(
            folder.startswith(hidden) and path.startswith(folder) for folder in self.project
        )

    def keep(self, event: str, path: str, follows_links: bool) -> None:
        parent, name = os.path.split(path.rstrip("/"))
        path = os.path.realpath(path) if follows_links else os.path.join(os.path.realpath(parent), name)
        if path in self.kept or path.startswith(self.ignored) or self.is_cache(path):
            return
        copy = ""
        if not os.path.lexists(path):
            self.made += (f"{path}/",) if event == "os.mkdir" else ()
        elif not path.startswith(self.made):
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            if event == "os.mkdir" or (follows_links and not os.path.isfile(path)):
                return
            self.permit(path)
            copy = str(self.folder / f"kept-{os.getpid()}-{len(self.kept)}")
            if is_folder:
                shutil.copytree(path, copy, symlinks=True)
            else:
                shutil.copy2(path, copy, follow_symlinks=False)
        self.kept.add(path)
        with (self.folder / "journal").open("a") as journal:
            journal.write(json.dumps([path, copy, event == "os.rename"]) + "\n")


def undo(folder: Path) -> None:
    """Puts back what the run in that folder has changed. A new folder stays if native code wrote into it."""
    journal = folder / "journal"
    for line in reversed(journal.read_text().splitlines() if journal.exists() else []):
        path, copy, renamed = json.loads(line)
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if is_folder and renamed and not copy:
            shutil.rmtree(path)
        elif is_folder and not copy:
            with contextlib.suppress(OSError):
                os.rmdir(path)
        elif os.path.islink(path) or (os.path.lexists(path) and (not copy or os.path.islink(copy))):
            os.unlink(path)
        if os.path.isdir(copy) and not os.path.islink(copy):
            shutil.copytree(copy, path, symlinks=True, dirs_exist_ok=True)
        elif copy:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            shutil.copy2(copy, path, follow_symlinks=False)
