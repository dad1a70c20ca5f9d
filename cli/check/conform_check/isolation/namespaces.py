"""The sandbox in which each run has a mount namespace with a copy-on-write view of all files."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import multiprocessing
import os
import shutil
import socket
import stat
import struct
import tempfile
from pathlib import Path
from typing import Any

from conform_worker.processes import in_child, remove_tree

from conform_check.isolation import linux, paths, seccomp, view
from conform_check.isolation.listener import Call, Change
from conform_check.isolation.sandbox import SHARED_MEMORY, Job, Sandbox

# Mount options for overlayfs; the first set that the kernel accepts is used. Without `volatile`, each run
# would end by syncing the disk.
OVERLAY_OPTIONS = (
    "redirect_dir=on,index=off,metacopy=off,volatile",
    "userxattr,index=off,metacopy=off,volatile",
    "index=off",
)
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 0x1
MOST_RESTARTS = 20


class Namespaces(Sandbox):
    advice = "since it cannot make a copy-on-write view of that place; have the script write elsewhere"
    redirects_all_writes = True

    def __init__(self, scratch: str) -> None:
        super().__init__(scratch)
        self.layers = self.layers_in_runner = f"{self.scratch}/layers"
        self.users: int | None = None  # The user namespace, if one is needed.
        self.maps_all_owners = True
        self.copies: dict[str, int] = {}
        self.restarts = 0
        self.discarded: list[str] = []
        os.mkdir(self.layers)
        ours, theirs = multiprocessing.Pipe()
        child = in_child(lambda: self.make_namespaces(theirs, ours))
        theirs.close()
        try:
            with ours:
                self.adopt_namespaces(child, ours)
        except EOFError:
            raise OSError(errno.EPERM, "the process that asked for them was killed") from None
        finally:
            os.waitpid(child, 0)
        for path in (
            self.working_folder,
            os.path.expanduser("~"),
            self.temporary,
            "/tmp",
            "/var/tmp",
            SHARED_MEMORY,
        ):
            self.copy_before_run(os.path.realpath(path))

    def make_namespaces(self, runner: Any, other_end: Any) -> None:
        """Runs in a child: creates the namespaces, and finds mount options that work.

        The namespaces outlive the child.
        """
        other_end.close()
        with contextlib.suppress(EOFError):
            try:
                try:
                    linux.call("unshare", linux.NEW_MOUNTS)
                    runner.send(False)
                except OSError:
                    linux.call("unshare", linux.NEW_USERS | linux.NEW_MOUNTS)
                    runner.send(True)
                runner.recv()
                linux.mount("", "/", linux.RECURSIVE | linux.PRIVATE)
                try:
                    runner.send((self.find_options(), False))
                except OSError:  # Scratch is on a file system that can't be an upper layer, such as NFS.
                    linux.mount("tmpfs", self.layers, 0, "tmpfs", "mode=700")
                    runner.send((self.find_options(), True))
            except OSError as error:
                runner.send(error)
            runner.recv()

    def find_options(self) -> str:
        for options in OVERLAY_OPTIONS:
            layer = tempfile.mkdtemp(dir=self.layers)
            for name in ("lower", "upper", "work", "view"):
                os.mkdir(f"{layer}/{name}")
            try:
                view.mount_overlay([f"{layer}/lower"], layer, f"{layer}/view", options)
                os.mkdir(f"{layer}/view/trial")
                os.chroot("/")
                return options
            except OSError as error:
                refusal = error
            finally:
                linux.libc.umount(os.fsencode(f"{layer}/view"))
        raise refusal

    def adopt_namespaces(self, child: int, connection: Any) -> None:
        def receive() -> Any:
            if isinstance(message := connection.recv(), OSError):
                raise message
            return message

        if receive():
            self.map_owners(child)
            self.users = os.open(f"/proc/{child}/ns/user", os.O_RDONLY)
        connection.send(None)
        self.options, in_memory = receive()
        self.mounts = os.open(f"/proc/{child}/ns/mnt", os.O_RDONLY)
        self.root = os.open(f"/proc/{child}/root", os.O_PATH)
        self.descriptors = tuple(held for held in (self.mounts, self.root, self.users) if held is not None)
        if in_memory:
            self.layers_in_runner = f"/proc/self/fd/{os.open(f'/proc/{child}/root{self.layers}', os.O_PATH)}"

    def map_owners(self, child: int) -> None:
        """Maps each user and group id to itself. A user other than root can map only their own ids."""
        for name, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
            ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
            table = Path(f"/proc/{child}/{name}")
            try:
                table.write_text("".join(f"{first} {first} {count}\n" for first, _, count in ranges))
            except PermissionError:
                self.maps_all_owners = False
                table.with_name("setgroups").write_text("deny")
                table.write_text(f"{own} {own} 1\n")

    def is_unmapped(self, path: str) -> bool:
        """The kernel can't copy a file or folder to the upper layer if its owner or group is not mapped."""
        if self.maps_all_owners or paths.kind_of(path) not in (stat.S_IFDIR, stat.S_IFREG):
            return False
        found = os.lstat(path)
        return (found.st_uid, found.st_gid) != (os.geteuid(), os.getegid())

    def copy_before_run(self, path: str) -> None:
        """Has the path and its parents copied to the upper layer before each run, where the kernel can't do
        that itself."""
        for step in paths.ancestry(path):
            with contextlib.suppress(OSError):
                self.copies[step] = self.copies.get(step) or paths.mode_for_copy(step)

    def prepare(self, folder: str, reduced: bool, arguments: list[str]) -> Job:
        for path in [*self.project, *self.caches.kinds]:
            if any(map(self.is_unmapped, paths.ancestry(path))):
                self.copy_before_run(path)
        job = super().prepare(folder, reduced, arguments)
        job.copies = dict(self.copies)
        return job

    def answer(self, job: Job, call: Call) -> int | None:
        """Helps system calls that would fail only because of the view.

        Isolation does not depend on the answer.
        """
        root = f"/proc/{call.thread}/root"
        try:
            changes = call.changes()
        except OSError:
            return None
        resolved = []
        for change in changes:
            job.used_network |= change.effect == "network"
            if change.effect in ("network", "connect", "enter") or paths.within(change.path, self.scratch):
                return None
            resolved.append(call.resolve(change, lambda path: paths.link_at(root + path)))
            self.notice(job, root, change, resolved[-1])
        has_flags = call.name == "renameat2" and call.arguments[4] & 0xFFFFFFFF
        if call.name.startswith("rename") and not has_flags and not job.must_restart:
            return self.rename(root, *resolved)
        return None

    def notice(self, job: Job, root: str, change: Change, path: str) -> None:
        """Checks whether the view can redirect a write.

        If not, restarts the job with a copy of the path, or records a denial.
        """
        is_device = paths.within(path, "/dev") and not paths.within(path, SHARED_MEMORY)
        exists = os.path.lexists(root + path)
        if is_device or paths.within(path, "/proc", self.scratch) or (exists and change.effect == "create"):
            return
        if not exists and change.effect in ("update", "remove", "attributes"):
            return
        changed = (
            path if exists and change.effect in ("write", "update", "attributes") else os.path.dirname(path)
        )
        real = next(step for step in reversed(paths.ancestry(changed)) if os.path.lexists(step))
        if not os.access(real, os.W_OK) or not os.path.exists(root + changed):
            return  # The call would fail outside the sandbox too.
        needed = path if change.effect == "remove" and self.is_unmapped(path) else real
        is_read_only = os.statvfs(root + changed).f_flag & os.ST_RDONLY
        missing = [
            step for step in paths.ancestry(needed) if step not in job.copies and self.is_unmapped(step)
        ]
        if is_read_only and paths.kind_of(real) == stat.S_IFREG and real not in job.copies:
            missing.append(real)
        if missing and self.restarts < MOST_RESTARTS:
            self.restarts += not job.must_restart
            job.must_restart = True
            self.copy_before_run(needed)
            if not paths.within(self.scratch, os.path.dirname(path)):
                for neighbour in paths.nearby(os.path.dirname(path)):
                    if self.is_unmapped(neighbour) and os.access(neighbour, os.W_OK):
                        self.copy_before_run(neighbour)
        elif missing or is_read_only:
            job.denied.append(path)

    def rename(self, root: str, source: str, target: str) -> int | None:
        """Emulates the renames that overlayfs refuses: of a folder in a lower layer, or from one overlay to
        another."""
        try:
            devices = {os.stat(root + os.path.dirname(path)).st_dev for path in (source, target)}
        except OSError:
            return None
        if len(devices) == 1 and paths.kind_of(root + source) != stat.S_IFDIR:
            return None

        def move_in_view() -> None:
            try:
                if self.users is not None:
                    linux.call("setns", self.users, linux.NEW_USERS)
                os.chroot(root)
                os.chdir("/")
                linux.keep_capabilities(self.capabilities)
                move(source, target)
            except OSError as error:
                os._exit(error.errno or errno.EXDEV)

        return abs(os.waitstatus_to_exitcode(os.waitpid(in_child(move_in_view), 0)[1]))

    def written(self, job: Job, folder: str) -> str:
        return view.written_in(f"{self.layers_in_runner}/{os.path.basename(job.folder)}", folder)

    def discard(self, job: Job) -> None:
        """Deletes the run's layers in a child process, since that is slow on some disks.

        The child may be killed when the next run ends, so whatever is left is tried again.
        """
        layers = f"{self.layers_in_runner}/{os.path.basename(job.folder)}"
        self.discarded = [*filter(os.path.exists, self.discarded), layers]
        in_child(lambda: list(map(remove_tree, self.discarded)))

    def start_server(self) -> int | None:
        if self.users is not None:
            linux.call("setns", self.users, linux.NEW_USERS)
        # A process can have only one seccomp listener, and WSL installs its own.
        with contextlib.suppress(OSError):
            return seccomp.watch_changes()
        return None

    def enter(self, job: Job) -> None:
        linux.call("unshare", linux.OWN_WORKING_FOLDER)
        linux.call("setns", self.mounts, linux.NEW_MOUNTS)
        # setns resets the root folder, so restore it in case the check was started in a chroot.
        os.fchdir(self.root)
        os.chroot(".")
        linux.call("unshare", linux.NEW_MOUNTS)
        layers = f"{self.layers}/{os.path.basename(job.folder)}"
        view.View(job, self.scratch, layers, self.options, self.users is not None).enter()
        os.chdir(self.working_folder)

    def confine(self, job: Job) -> None:
        if job.reduced:
            leave_network()
        for descriptor in self.descriptors:
            os.close(descriptor)
        super().confine(job)


def leave_network() -> None:
    """Disconnects the run from the network.

    It gets a private loopback, which torch.distributed needs even for one rank.
    """
    try:
        linux.call("unshare", linux.NEW_NETWORK)
    except OSError:
        seccomp.deny_network()
        return
    with contextlib.suppress(OSError), socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))


def move(source: str, target: str) -> None:
    try:
        os.rename(source, target)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    holder = tempfile.mkdtemp(dir=os.path.dirname(target))
    try:
        if paths.kind_of(source) == stat.S_IFDIR:
            os.rename(shutil.copytree(source, f"{holder}/copy", symlinks=True), target)
            shutil.rmtree(source)
        else:
            os.rename(shutil.copy2(source, f"{holder}/copy", follow_symlinks=False), target)
            os.unlink(source)
    finally:
        shutil.rmtree(holder, ignore_errors=True)
