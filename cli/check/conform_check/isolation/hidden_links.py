"""Makes the mirror's links look to Python like the files and folders that they stand for.

Without this, `os.walk` and `rglob` would skip a dataset, and `realpath` would lead a write out of the mirror.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import Any

# The targets of the mirror's own links start with this, which distinguishes them from the user's links.
MIRROR_LINK_PREFIX = "/."


def is_mirror_target(target: str) -> bool:
    return target.startswith(MIRROR_LINK_PREFIX + "/")


def is_mirror_link(path: Any, dir_fd: int | None) -> bool:
    """Whether the link at `path` is one of the mirror's. The path must be a symbolic link."""
    return is_mirror_target(os.fsdecode(os.readlink(path, dir_fd=dir_fd)))


class FollowedEntry:
    """An `os.DirEntry` for what the link leads to."""

    def __init__(self, link: os.DirEntry[Any]) -> None:
        self.link = link

    def __getattr__(self, name: str) -> Any:
        if name in ("is_dir", "is_file", "stat"):
            return lambda **_: getattr(self.link, name)()
        return getattr(self.link, name)

    def __fspath__(self) -> Any:
        return self.link.path

    def is_symlink(self) -> bool:
        return False


class Listing:
    """A replacement for the iterator that `os.scandir` returns."""

    def __init__(self, entries: Any, dir_fd: int | None) -> None:
        self.entries = entries
        self.dir_fd = dir_fd
        self.close = entries.close

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        entry = next(self.entries)
        return (
            FollowedEntry(entry) if entry.is_symlink() and is_mirror_link(entry.path, self.dir_fd) else entry
        )

    def __enter__(self) -> Listing:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def hide_mirror_links() -> None:
    real_stat, real_scandir = os.stat, os.scandir

    def followed_stat(
        path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True
    ) -> os.stat_result:
        found = real_stat(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
        is_hidden = stat.S_ISLNK(found.st_mode) and is_mirror_link(path, dir_fd)
        return real_stat(path, dir_fd=dir_fd) if is_hidden else found

    def followed_lstat(path: Any, *, dir_fd: int | None = None) -> os.stat_result:
        return followed_stat(path, dir_fd=dir_fd, follow_symlinks=False)

    def followed_scandir(path: Any = None) -> Listing:
        return Listing(real_scandir(path), path if isinstance(path, int) else None)

    for name, function in (("stat", followed_stat), ("lstat", followed_lstat), ("scandir", followed_scandir)):
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if getattr(os, name) in functions:
                functions.add(function)
        setattr(os, name, function)
