"""What the two sandboxes have in common."""

from __future__ import annotations

import abc
import contextlib
import fcntl
import os
import stat
import tempfile
from dataclasses import dataclass, field

from conform_check.isolation import linux, paths
from conform_check.isolation.caches import CacheKind, Caches, use_cached_models
from conform_check.isolation.listener import Call

SHARED_MEMORY = "/dev/shm"
SHOWN_PATHS = 3


@dataclass
class Job:
    """Work that starts from the user's real files: a run, or the server's imports, or its warm-up."""

    folder: str  # In scratch. The job's writes to it are real.
    reduced: bool
    layers: dict[str, str]  # See Caches.layers.
    channels: list[str]  # The Unix sockets and FIFOs that it may use.
    copies: dict[str, int] = field(default_factory=dict)  # What to copy beforehand, with the mode to give it.
    in_mirror: bool = False  # It works in the mirror of the working folder.

    # What the runner finds out meanwhile.
    denied: list[str] = field(default_factory=list)
    used_network: bool = False
    must_restart: bool = False  # It wrote where the sandbox can redirect writes only from the start.


class Sandbox(abc.ABC):
    """The runner makes it, and the server and the runs inherit it. A constructor raises OSError if the kernel
    refuses what that sandbox needs."""

    advice = ""  # What to do about a denied write.
    descriptors: tuple[int, ...] = ()  # The server must keep them open.

    def __init__(self, scratch: str) -> None:
        self.scratch = os.path.realpath(scratch)
        self.working_folder = os.getcwd()
        self.project = [self.working_folder]
        self.temporary = os.path.realpath(tempfile.gettempdir())
        self.caches = Caches(self.scratch, self.project)
        self.capabilities = linux.capabilities() & linux.HARMLESS_CAPABILITIES

    # In the runner.

    def add_project(self, folder: str) -> None:
        """The script's folder is part of the project too."""
        if folder not in self.project and not paths.within(folder, self.scratch):
            self.project.append(folder)

    def prepare(self, folder: str, reduced: bool, arguments: list[str]) -> Job:
        words, folders = [*arguments, *os.environ.values()], {*self.project, self.temporary}
        channels = [] if reduced else paths.channels(words, folders)
        return Job(os.path.realpath(folder), reduced, self.caches.layers(), channels)

    @abc.abstractmethod
    def answer(self, job: Job, call: Call) -> int | None:
        """See Listener.answer."""

    @abc.abstractmethod
    def written(self, job: Job, folder: str) -> str:
        """Where the files are that the job has written in the folder."""

    @abc.abstractmethod
    def discard(self, job: Job) -> None:
        """Removes what a run has written."""

    def keep_servers_files(self, job: Job) -> None:
        """A library may make a temporary folder as it is imported, and use that in the runs."""
        for entry in paths.entries(self.written(job, self.temporary)):
            path = os.path.join(self.temporary, entry.name)
            if (
                entry.is_dir(follow_symlinks=False)
                and not os.path.lexists(path)
                and path != self.caches.store
            ):
                self.caches.add({path: "temporary"})
        self.keep(job, {"temporary", "bytecode", "compiled", "models", "other"})

    def keep(self, job: Job, kinds: set[CacheKind]) -> None:
        self.caches.keep(kinds, lambda folder: self.written(job, folder))

    def describe_denied(self, job: Job) -> str:
        # The last write is the likeliest to have ended the script.
        denied = list(dict.fromkeys(reversed(job.denied)))
        more = f" and {len(denied) - SHOWN_PATHS} more" if len(denied) > SHOWN_PATHS else ""
        names = ", ".join(denied[:SHOWN_PATHS]) + more
        return f"conform-diff denied a write to {names}, {self.advice}" if denied else ""

    # In the server and the runs.

    @abc.abstractmethod
    def start_server(self) -> int | None:
        """Is called while the server has one thread. Gives the descriptor for a `Listener`, if any."""

    @abc.abstractmethod
    def enter(self, job: Job) -> None:
        """Gives this process the job's files. The server may enter another job later."""

    def confine(self, job: Job) -> None:
        """Makes it final, in a run that has entered its job."""
        if job.reduced:
            use_cached_models()
        disconnect_open_files()
        linux.forbid_new_privileges()
        linux.keep_capabilities(self.capabilities)

    # Anywhere.

    def path_in_run(self, job: Job, path: str) -> str:
        """The name under which the run can write to one of the user's files."""
        return path

    def real_path(self, path: str) -> str:
        """The reverse of `path_in_run`."""
        return path


def disconnect_open_files() -> None:
    """A library in the server may have opened a log. Its descriptor stays taken, but leads nowhere."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            if descriptor > 2 and (stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and writes)):
                os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)
