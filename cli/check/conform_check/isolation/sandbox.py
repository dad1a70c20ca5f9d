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
from conform_check.records import listed

SHARED_MEMORY = "/dev/shm"


@dataclass
class Job:
    """Sandboxed work that starts from the user's real files: a run, the server's imports, or its warm-up."""

    folder: str  # In the scratch folder. Writes here are not redirected.
    reduced: bool  # See Request.reduced.
    layers: dict[str, str]  # See Caches.layers.
    channels: list[str]  # The Unix sockets and FIFOs that it may use.
    copies: dict[str, int] = field(default_factory=dict)  # Paths to copy before the run, and their modes.
    in_mirror: bool = False  # Its working folder is in the mirror.

    # The runner fills these in while the job runs.
    denied: list[str] = field(default_factory=list)
    used_network: bool = False
    must_restart: bool = False  # It wrote to a place whose redirection must be set up before a run starts.


class Sandbox(abc.ABC):
    """The runner creates the sandbox, and the server and the runs inherit it.

    A constructor raises OSError if the kernel refuses a feature that its sandbox needs.
    """

    advice = ""  # What to do about a denied write.
    redirects_all_writes = False
    descriptors: tuple[int, ...] = ()  # The server must keep them open.

    def __init__(self, scratch: str) -> None:
        self.scratch = os.path.realpath(scratch)
        self.working_folder = os.getcwd()
        self.project = [self.working_folder]
        self.temporary = os.path.realpath(tempfile.gettempdir())
        self.caches = Caches(self.scratch, self.project)
        self.capabilities = linux.capabilities() & linux.HARMLESS_CAPABILITIES

    # These methods are called in the runner.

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
        """Returns the folder that really holds what the job has written to `folder`."""

    @abc.abstractmethod
    def discard(self, job: Job) -> None:
        """Removes what a run has written."""

    def keep_servers_files(self, job: Job) -> None:
        """Keeps what the server wrote to caches, and any temporary folder that a library made at import for
        later use."""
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
        names = listed(reversed(job.denied))
        return f"conform-diff denied a write to {names}, {self.advice}" if job.denied else ""

    # These are called in the server and the runs.

    @abc.abstractmethod
    def start_server(self) -> int | None:
        """Sets up the server while it still has one thread.

        Returns the descriptor for a `Listener`, if there is one.
        """

    @abc.abstractmethod
    def enter(self, job: Job) -> None:
        """Switches this process to the job's view of the files. The server may enter another job later."""

    def confine(self, job: Job) -> None:
        """Drops privileges, so that a run that has entered its job can't leave it."""
        if job.reduced:
            use_cached_models()
        disconnect_open_files()
        linux.forbid_new_privileges()
        linux.keep_capabilities(self.capabilities)

    def start_python(self) -> None:
        """Sets up a new Python process of a run, which has not inherited the server's patches."""
        return

    # These may be called in any process.

    def path_in_run(self, job: Job, path: str) -> str:
        """The name under which the run can write to one of the user's files."""
        return path

    def real_path(self, path: str) -> str:
        """The reverse of `path_in_run`."""
        return path


def disconnect_open_files() -> None:
    """Points inherited descriptors of folders and writable files at /dev/null.

    A library in the server may have opened a log file. Closing the descriptor would let its number be reused.
    """
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
            if descriptor > 2 and (stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and writes)):
                os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)
