"""The sandbox for machines that refuse namespaces, as Docker does by default.

Landlock denies writes outside the scratch folder. It can't control a file's mode, owner and times, or tell
who created a file in /dev/shm, so the runner decides those system calls. The home, temporary and cache
folders are redirected to a mirror (see mirror.py). So is the working folder, once the script has tried to
write there.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import stat
import tempfile
from typing import Any

from conform_worker.processes import in_child, remove_tree

from conform_check.isolation import caches, landlock, paths, seccomp
from conform_check.isolation.hidden_links import hide_mirror_links
from conform_check.isolation.listener import Call, Change
from conform_check.isolation.mirror import Mirror
from conform_check.isolation.sandbox import SHARED_MEMORY, Job, Sandbox

REDIRECTED = {*caches.VARIABLES, "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"}
DEVICES = ("/dev", "/proc")


class Restricted(Sandbox):
    advice = (
        "since it cannot redirect that write where user namespaces are refused; have the script write to a "
        "relative path or a folder from tempfile, or allow user namespaces (see docs/check.md)"
    )

    def __init__(self, scratch: str) -> None:
        super().__init__(scratch)
        landlock.version()
        if os.waitpid(in_child(try_listener), 0)[1]:
            raise OSError(errno.EPERM, "seccomp: a filter with a listener is refused")
        self.mirror = Mirror(self.scratch, self.temporary)
        self.shared_memory = os.path.realpath(SHARED_MEMORY)
        self.own_shared_memory: set[str] = set()
        self.mirrors_project = False

    def prepare(self, folder: str, reduced: bool, arguments: list[str]) -> Job:
        job = super().prepare(folder, reduced, arguments)
        job.in_mirror = self.mirrors_project
        remove_tree(self.mirror.root)
        self.mirror.create(job.layers)
        # Copy the project's nearby files now. Some code resolves links, or won't descend into them.
        for project in set(self.project) if job.in_mirror else ():
            for path in paths.nearby(project):
                if not paths.within(path, self.scratch, self.caches.store):
                    with contextlib.suppress(OSError):
                        self.mirror.make_writable(path)
        return job

    def answer(self, job: Job, call: Call) -> int | None:
        for change in call.changes():
            if change.effect == "network":
                job.used_network = True
                continue
            read_link = functools.partial(self.mirror.read_link, empty=change.empties)
            path = call.resolve(change, paths.link_at if change.effect == "connect" else read_link)
            if change.effect == "attributes" or call.name == "rmdir":
                # Replace the mirror's link with a copy, or the call would act on the link itself.
                self.mirror.read_link(path)
            if error := self.refusal(job, change, path):
                return error
        return None

    def refusal(self, job: Job, change: Change, path: str) -> int | None:
        """Returns the errno with which the change must fail, or None if it is allowed."""
        if change.effect == "enter" or paths.within(path, self.mirror.root, job.folder, "/proc"):
            return None
        if change.effect == "connect":
            return (
                errno.ECONNREFUSED
                if job.reduced and not paths.within(path, *self.own_shared_memory)
                else None
            )
        kind = paths.kind_of(path)
        if not kind and path.endswith(" (deleted)"):  # A descriptor of a file that has no name.
            return None
        if paths.within(path, self.shared_memory) and self.claim_shared_memory(change, path, bool(kind)):
            return None
        is_stream = kind in (stat.S_IFCHR, stat.S_IFIFO) and paths.within(path, *DEVICES, *job.channels)
        if is_stream and change.effect in ("write", "update"):
            return None
        if kind and change.effect == "create":
            return errno.EEXIST
        if not kind and (change.effect in ("update", "remove", "attributes") or not has_folder(path)):
            return errno.ENOENT
        if "/__pycache__" not in path:
            job.denied.append(path)
            if not job.in_mirror and (change.is_relative or paths.within(path, *self.project)):
                job.must_restart = self.mirrors_project = True
        return errno.EACCES

    def claim_shared_memory(self, change: Change, path: str, exists: bool) -> bool:
        """Whether a change in /dev/shm is allowed.

        Semaphores and tensors are shared there, but a run may change only its own.
        """
        if paths.within(path, *self.own_shared_memory):
            if change.effect == "remove" and not os.path.isdir(path):
                self.own_shared_memory.discard(path)
            return True
        if exists or os.path.dirname(path) != self.shared_memory:
            return False
        if change.effect in ("write", "create", "replace"):
            self.own_shared_memory.add(path)
        return True

    def written(self, job: Job, folder: str) -> str:
        path = self.mirror.root + folder
        return path if os.path.realpath(path) == path else os.devnull

    def discard(self, job: Job) -> None:
        remove_tree(self.mirror.root)
        while self.own_shared_memory:
            remove_tree(self.own_shared_memory.pop())

    def start_server(self) -> int | None:
        # Existing files stay writable for now. Each run needs different FIFOs, and can't regain a right that
        # the server gave up.
        landlock.restrict([self.scratch, self.shared_memory], ["/"])
        seccomp.deny_unwatched_changes()
        self.start_python()
        return seccomp.watch_changes()

    def start_python(self) -> None:
        self.redirect_variables_as_they_are_set()
        hide_mirror_links()

    def redirect_variables_as_they_are_set(self) -> None:
        """Points a cache variable into the mirror when the script sets it, as many scripts do."""
        environ: Any = type(os.environ)
        original = environ.__setitem__

        def set_variable(variables: Any, name: Any, value: Any) -> None:
            if name in REDIRECTED and os.path.isabs(value) and not paths.within(value, self.scratch):
                value = self.mirror.root + value
            original(variables, name, value)

        environ.__setitem__ = set_variable

    def enter(self, job: Job) -> None:
        os.environ.update({name: os.environ[name] for name in REDIRECTED if name in os.environ})
        os.environ["TMPDIR"] = tempfile.tempdir = self.mirror.temporary
        os.environ["PWD"] = self.path_in_run(job, self.working_folder)
        os.chdir(os.environ["PWD"])

    def confine(self, job: Job) -> None:
        folders = [self.mirror.root, job.folder, self.shared_memory]
        fifos = [path for path in job.channels if paths.kind_of(path) == stat.S_IFIFO]
        landlock.restrict(folders, [*DEVICES, *fifos], scoped=job.reduced)
        if job.reduced:
            seccomp.deny_network()
        super().confine(job)

    def path_in_run(self, job: Job, path: str) -> str:
        is_ours = paths.within(path, self.caches.store)
        is_mirrored = job.in_mirror and os.path.isabs(path) and not paths.within(path, self.scratch)
        return self.mirror.root + path if is_ours or is_mirrored else path

    def real_path(self, path: str) -> str:
        return path[len(self.mirror.root) :] or "/" if paths.within(path, self.mirror.root) else path


def has_folder(path: str) -> bool:
    return os.path.isdir(os.path.dirname(path))


def try_listener() -> None:
    try:
        seccomp.watch_changes()
    except OSError:
        os._exit(1)
