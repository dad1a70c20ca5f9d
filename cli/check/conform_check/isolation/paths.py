"""Helpers for absolute paths.

They use strings, not pathlib, since some run for each system call of a script.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Callable, Iterable, Iterator

SMALL_FILE = 1 << 20
NEARBY_ENTRIES, NEARBY_BYTES = 3000, 16 << 20
MOST_LINKS = 40
LEFT_OUT = (".git", ".venv", ".cache", "__pycache__")


def within(path: str, *folders: str) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def ancestry(path: str) -> list[str]:
    """Returns the path and its parents, outermost first: /, /a and /a/b for /a/b."""
    return [path] if path == "/" else [*ancestry(os.path.dirname(path)), path]


def link_at(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def resolve(path: str, follow: bool, read_link: Callable[[str], str | None]) -> str:
    """Like `realpath`, for another process's files. A link at the very end is resolved only with `follow`."""
    resolved, links = "/", 0
    waiting = [name for name in reversed(path.split("/")) if name]
    while waiting:
        step = os.path.normpath(os.path.join(resolved, waiting.pop()))
        target = read_link(step) if (waiting or follow) and links < MOST_LINKS else None
        if target is None:
            resolved = step
        else:
            links += 1
            resolved = "/" if target.startswith("/") else resolved
            waiting += [name for name in reversed(target.split("/")) if name]
    return resolved


def entries(folder: str, limit: int | None = None) -> list[os.DirEntry[str]]:
    """A folder that can't be listed counts as empty."""
    with contextlib.suppress(OSError), os.scandir(folder) as listing:
        return list(itertools.islice(listing, limit))
    return []


def nearby(folder: str) -> Iterator[str]:
    """Yields the folders and small files beneath a folder, nearest first, while they are cheap to copy."""
    waiting, entries_left, bytes_left = [folder], NEARBY_ENTRIES, NEARBY_BYTES
    for current in waiting:
        listed = entries(current, entries_left + 1)
        if len(listed) > entries_left:
            continue
        entries_left -= len(listed)
        yield current
        for entry in listed:
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False) and entry.name not in LEFT_OUT:
                    waiting.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    size = entry.stat().st_size
                    if size <= min(SMALL_FILE, bytes_left):
                        bytes_left -= size
                        yield entry.path


def kind_of(path: str) -> int:
    """One of `stat.S_IFREG` and so on, or 0 if nothing is there."""
    try:
        return stat.S_IFMT(os.lstat(path).st_mode)
    except (OSError, ValueError):
        return 0


def mode_for_copy(path: str) -> int:
    """Returns the mode for a copy of the file.

    The copy belongs to this user, so its owner bits must grant exactly the access that this user has to the
    original.
    """
    granted = sum(bit for bit in (os.R_OK, os.W_OK, os.X_OK) if os.access(path, bit))
    mode = stat.S_IMODE(os.stat(path).st_mode)
    return mode if os.geteuid() == 0 else mode & ~0o700 | granted << 6


def channels(words: Iterable[str], folders: Iterable[str]) -> list[str]:
    """Finds the sockets and FIFOs that a script may need.

    Those are all Unix sockets in use, and any socket or FIFO that one of `words` names or one of `folders`
    contains.
    """
    names = [word.rpartition("=")[2] for word in words]
    with contextlib.suppress(OSError), open("/proc/net/unix", errors="surrogateescape") as table:
        names += [line[line.index(" /") + 1 : -1] for line in table if " /" in line]
    for folder in folders:
        with contextlib.suppress(OSError):
            names += [entry.path for entry in entries(folder) if not entry.is_file() and not entry.is_dir()]
    found = {os.path.realpath(name) for name in set(names) if os.path.exists(name)}
    return sorted(path for path in found if kind_of(path) in (stat.S_IFIFO, stat.S_IFSOCK))
