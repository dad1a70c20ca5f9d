"""A copy-on-write image of the file tree that needs no mounts: a folder in scratch, filled with links.

A link that leads out of the mirror stands for the real file or folder. Just before a run writes through such
a link, the runner replaces it with a copy of the file, or with a folder of further links.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import stat

from conform_check.isolation import paths
from conform_check.isolation.hidden_links import MIRROR_LINK_PREFIX, is_mirror_target


class Mirror:
    def __init__(self, scratch: str, temporary: str) -> None:
        self.scratch = scratch
        # Libraries imported in the server remember paths, so the mirror is in the same place for every job.
        self.root = f"{scratch}/files"
        # The path of a Unix socket may have only 107 bytes, and multiprocessing makes some in TMPDIR.
        self.temporary = f"{scratch}/t"
        os.symlink(self.root + temporary, self.temporary)

    def create(self, layers: dict[str, str]) -> None:
        os.mkdir(self.root)
        self.fill(self.root, "/")
        for cache, layer in layers.items():
            if cache != layer:
                with contextlib.suppress(OSError):
                    folder = self.make_writable(cache)
                    os.makedirs(folder, exist_ok=True)
                    self.fill(folder, layer)

    def make_writable(self, path: str) -> str:
        """Makes the mirror's version of a real path writable, and returns its path in the mirror."""
        return paths.resolve(self.root + path, True, self.read_link)

    def read_link(self, path: str, empty: bool = False) -> str | None:
        """Reads a link for `paths.resolve`. A link that leads out of the mirror is replaced by a copy, not
        followed.

        With `empty`, a file's contents are not copied.
        """
        target = paths.link_at(path)
        target = os.path.normpath(target) if target and is_mirror_target(target) else target
        if target is None or not self.leads_out(path, target):
            return target
        kind = paths.kind_of(target)
        if kind == stat.S_IFDIR and os.access(target, os.R_OK):
            os.unlink(path)
            os.mkdir(path)
            self.fill(path, target)
        elif kind == stat.S_IFREG:
            copy = shutil.copy2(os.devnull if empty else target, f"{self.root}.copy")
            os.chmod(copy, paths.mode_for_copy(target))
            os.replace(copy, path)
        else:
            return target
        return None

    def leads_out(self, path: str, target: str) -> bool:
        is_outside = os.path.isabs(target) and not self.is_unmirrored(target)
        return is_outside and paths.within(path, self.root)

    def is_unmirrored(self, path: str) -> bool:
        return paths.within(path, self.scratch, "/proc", "/sys")

    def fill(self, folder: str, source: str) -> None:
        """Adds a link to `folder` for each entry of `source`, and merges the subfolders that both have."""
        for entry in paths.entries(source):
            path = f"{folder}/{entry.name}"
            target = paths.link_at(entry.path) if entry.is_symlink() else None
            if target is not None and os.path.isabs(target):
                target = self.root + target
            try:
                os.symlink(target or MIRROR_LINK_PREFIX + entry.path, path)
            except FileExistsError:
                if (
                    entry.is_dir(follow_symlinks=False)
                    and self.read_link(path) is None
                    and os.path.isdir(path)
                ):
                    self.fill(path, entry.path)
