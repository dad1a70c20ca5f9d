"""Builds a copy-on-write view of the whole file tree out of overlays, and makes it the process's root."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat

from conform_check.isolation import linux, paths
from conform_check.isolation.caches import short_name
from conform_check.isolation.sandbox import SHARED_MEMORY, Job

# A user namespace may not clear these flags of a mount, so a remount has to repeat them.
LOCKED_FLAGS = {"nosuid": 0x2, "nodev": 0x4, "noexec": 0x8}


def read_mounts() -> dict[str, list[str]]:
    """The options of each mount, by its path."""
    with open("/proc/thread-self/mountinfo", "rb") as table:
        rows = [line.split(b" ") for line in table]
    return {
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), row[4])): (
            row[5].decode().split(",")
        )
        for row in rows
    }


def mount_overlay(lowers: list[str], layer: str, target: str, options: str) -> None:
    """Mounts an overlay. `layer` must contain the folders `upper` and `work`.

    The folders are passed as descriptors, since a comma in a path would break the mount options.
    """
    with contextlib.ExitStack() as stack:
        names = []
        for folder in (f"{layer}/upper", f"{layer}/work", *lowers):
            descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            names.append(f"/proc/self/fd/{descriptor}")
        folders = f"upperdir={names[0]},workdir={names[1]},lowerdir={':'.join(names[2:])}"
        linux.mount("overlay", target, 0, "overlay", f"{folders},{options}")


def copy_attributes(source: str, copy: str, mode: int | None = None) -> None:
    with contextlib.suppress(OSError):
        found = os.stat(source)
        if os.geteuid() == 0:
            with contextlib.suppress(OSError):
                os.chown(copy, found.st_uid, found.st_gid)
        os.chmod(copy, paths.mode_for_copy(source) if mode is None else mode)
        os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))


def written_in(layers: str, folder: str) -> str:
    """Where the changes to a folder are, for the view that was built in `layers`."""
    for top in reversed(paths.ancestry(folder)):
        if os.path.isdir(upper := f"{layers}/{short_name(top)}/upper"):
            return os.path.normpath(f"{upper}/{os.path.relpath(folder, top)}")
    return f"{layers}/root{folder}"


class View:
    """A run's view of the file tree.

    Real files appear in it only as a lower layer or read-only, except for /proc, the job's folder, and its
    sockets and FIFOs. A step that fails can therefore hide a file, but can't make one writable.
    """

    def __init__(self, job: Job, scratch: str, layers: str, options: str, in_user_namespace: bool) -> None:
        self.job = job
        self.scratch = scratch
        self.layers = layers
        self.options = options
        self.in_user_namespace = in_user_namespace
        self.root = f"{layers}/root"
        self.mounts = read_mounts()
        self.special = ("/proc", "/sys", "/dev", scratch)

    def enter(self) -> None:
        os.makedirs(self.root)
        linux.mount(self.root, self.root, linux.BIND)
        self.add("/")
        linux.mount("/proc", f"{self.root}/proc", linux.BIND | linux.RECURSIVE)
        for folder in filter(os.path.isdir, ("/sys", "/dev")):  # Devices can be written on a read-only mount.
            self.bind_read_only(folder)
        if os.path.isdir(SHARED_MEMORY):
            self.add(os.path.realpath(SHARED_MEMORY))
        self.bind_read_only(self.scratch, recursive=False)
        linux.mount(self.job.folder, self.root + self.job.folder, linux.BIND)
        # A socket or FIFO seen through an overlay does not reach the other process, so bind the real one.
        for path in self.job.channels:
            with contextlib.suppress(OSError):
                linux.mount(path, self.root + path, linux.BIND)
        os.chdir(self.root)
        linux.mount(".", "/", linux.MOVE)
        os.chroot(".")

    def add(self, path: str) -> None:
        """Puts a folder or a file into the view, with all that is mounted beneath it."""
        holder = os.path.dirname(self.root + path)
        # The view is not the root yet, so a link here would lead out of it.
        if os.path.realpath(holder) != holder:
            return
        lowers = self.lowers_of(path)
        if not lowers or paths.kind_of(path) not in (stat.S_IFDIR, 0):
            self.add_file(path)
            return
        os.makedirs(self.root + path, exist_ok=True)
        has_mounts = path == "/" or bool(self.outermost(path, list(self.mounts)))
        if not (has_mounts and self.in_user_namespace) and self.overlay(path, lowers):
            inner = self.outermost(path, [*self.mounts, *self.job.layers])
        elif has_mounts:
            inner = self.rebuild(path)
        else:
            self.bind_read_only(path)
            return
        for entry in inner:
            if entry not in self.special:
                with contextlib.suppress(OSError):  # The user can't reach it, or it has just been removed.
                    self.add(entry)

    def outermost(self, folder: str, candidates: list[str]) -> list[str]:
        found: list[str] = []
        skipped = [path for path in self.special if not paths.within(folder, path)]
        for path in sorted(candidates):
            if path != folder and paths.within(path, folder) and not paths.within(path, *found, *skipped):
                found.append(path)
        return found

    def lowers_of(self, folder: str) -> list[str]:
        kept = [
            layer + folder[len(cache) :]
            for cache, layer in self.job.layers.items()
            if paths.within(folder, cache)
        ]
        return [path for path in dict.fromkeys([*kept, folder]) if paths.kind_of(path) == stat.S_IFDIR]

    def overlay(self, folder: str, lowers: list[str]) -> bool:
        layer = f"{self.layers}/{short_name(folder)}"
        upper = f"{layer}/upper"
        os.makedirs(upper)
        os.mkdir(f"{layer}/work")
        copies = sorted(path for path in self.job.copies if path != folder and paths.within(path, folder))
        for path in copies:
            copy = f"{upper}/{os.path.relpath(path, folder)}"
            with contextlib.suppress(FileNotFoundError, PermissionError):
                os.mkdir(copy) if os.path.isdir(path) else shutil.copyfile(path, copy)
        for path in [*reversed(copies), folder]:
            copy_attributes(path, f"{upper}/{os.path.relpath(path, folder)}", self.job.copies.get(path))
        try:
            mount_overlay(lowers, layer, self.root + folder, self.options)
        except OSError:
            shutil.rmtree(layer, ignore_errors=True)
            return False
        return True

    def rebuild(self, folder: str) -> list[str]:
        """Creates the folder empty in the view, and returns the entries that must be added to it one by one.

        This is needed in a user namespace, where a folder with mounts beneath it can't be a lower layer.
        """
        # These paths are known even if the folder can't be listed.
        needed = [
            *self.mounts,
            *self.job.layers,
            *self.job.copies,
        ]
        inner = {step for path in needed for step in paths.ancestry(path) if os.path.dirname(step) == folder}
        inner = (inner | {entry.path for entry in paths.entries(folder)}) - {folder}
        for path in inner.intersection(self.special):
            os.mkdir(self.root + path)
        copy_attributes(folder, self.root + folder)
        return sorted(inner)

    def add_file(self, path: str) -> None:
        found, target = os.lstat(path), self.root + path
        if stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(path), target)
            return
        is_wanted = path in self.job.copies or (
            found.st_size <= paths.SMALL_FILE and os.access(path, os.W_OK)
        )
        is_copied = stat.S_ISREG(found.st_mode) and is_wanted and os.access(path, os.R_OK)
        if not os.path.lexists(target):
            os.close(os.open(target, os.O_CREAT, 0o600))
        if is_copied:
            shutil.copyfile(path, target)
            copy_attributes(path, target)
        elif not self.job.reduced or stat.S_IFMT(found.st_mode) not in (stat.S_IFSOCK, stat.S_IFIFO):
            self.bind_read_only(path)

    def bind_read_only(self, path: str, recursive: bool = True) -> None:
        linux.mount(path, self.root + path, linux.BIND | (linux.RECURSIVE if recursive else 0))
        inner = [mount for mount in self.mounts if recursive and paths.within(mount, path)]
        try:
            for mount in filter(os.path.exists, {path, *inner}):
                options = next(
                    self.mounts[top] for top in reversed(paths.ancestry(mount)) if top in self.mounts
                )
                locked = sum(LOCKED_FLAGS.get(option, 0) for option in options)
                linux.mount("", self.root + mount, linux.REMOUNT | linux.BIND | linux.READ_ONLY | locked)
        except Exception as error:  # Don't raise OSError: `add` would ignore it as an unreachable file.
            raise RuntimeError(f"cannot make {path} read-only: {error}") from error
