"""Receives the system calls that `seccomp.watch_changes` has suspended, and decodes their arguments."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
from collections.abc import Callable
from typing import NamedTuple

from conform_check.isolation import paths, seccomp

RECEIVE, SEND = 0xC0502100, 0xC0182101
NOTIFICATION, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
CONTINUE = 1
WORKING_FOLDER, NO_FOLLOW, FOLLOW = -100, 0x100, 0x400
LONGEST_PATH = 4096

CALLS = {seccomp.number_of(call): name for name, call in seccomp.WATCHED.items()}


class Change(NamedTuple):
    """What a system call would do to one file."""

    # As in seccomp.Operand, but "bind" is "create", a "write" that creates no file is "update", and a
    # connection that has no path is "network".
    effect: seccomp.Effect
    path: str  # Absolute, with its links unresolved.
    follows: bool = False  # The call follows a link at the end of the path.
    is_relative: bool = False  # The call gave a relative path.
    empties: bool = False  # The file's contents will be lost.


class Call(NamedTuple):
    thread: int
    name: str
    arguments: list[int]

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address)
        finally:
            os.close(descriptor)

    def changes(self) -> list[Change]:
        """Raises OSError if the process can't be read."""
        return [change for operand in seccomp.WATCHED[self.name].operands for change in self.change(operand)]

    def change(self, operand: seccomp.Operand) -> list[Change]:
        effect, follows = operand.effect, operand.follows
        address = 0 if operand.path is None else self.arguments[operand.path]
        if effect in ("bind", "connect"):
            text = self.memory(address, min(self.arguments[2] & 0xFFFFFFFF, LONGEST_PATH))
            if int.from_bytes(text[:2], "little") != socket.AF_UNIX:
                return [Change("network", "")] if effect == "connect" else []
            effect, text = "create" if effect == "bind" else effect, text[2:]
            if text[:1] in (b"", b"\0"):  # An abstract socket has no file.
                return []
        else:
            text = self.memory(address, LONGEST_PATH if address else 0)
        path = os.fsdecode(text.partition(b"\0")[0])
        flags = 0 if operand.flags is None else self.arguments[operand.flags]
        empties = effect == "write" and (operand.flags is None or bool(flags & os.O_TRUNC))
        if effect != "write":
            follows = not path or bool(flags & FOLLOW) or (follows and not flags & NO_FOLLOW)
            follows |= effect == "attributes" and path.endswith("/")
        elif flags & os.O_CREAT and flags & os.O_EXCL:
            effect, follows = "create", False
        elif operand.flags is not None and not flags & os.O_CREAT:
            effect = "update"
        folder = (
            WORKING_FOLDER if operand.folder is None else ctypes.c_int(self.arguments[operand.folder]).value
        )
        base = f"/proc/{self.thread}/" + ("cwd" if folder == WORKING_FOLDER else f"fd/{folder}")
        return [Change(effect, os.path.join(base, path), follows, not os.path.isabs(path), empties)]

    def resolve(self, change: Change, read_link: Callable[[str], str | None]) -> str:
        def link_for_caller(path: str) -> str | None:
            return str(self.thread) if path in ("/proc/self", "/proc/thread-self") else read_link(path)

        return paths.resolve(change.path, change.follows, link_for_caller)


class Listener:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def fileno(self) -> int:
        return self.descriptor

    def answer(self, decide: Callable[[Call], int | None]) -> None:
        """Answers a system call, if one is waiting.

        `decide` returns None to let the kernel execute the call, or else the result to give the caller: 0 or
        an errno.
        """
        waiting = select.poll()
        waiting.register(self.descriptor, select.POLLIN)
        if not any(events & select.POLLIN for _, events in waiting.poll(0)):
            return
        notification = bytearray(NOTIFICATION.size)
        with contextlib.suppress(FileNotFoundError, InterruptedError):  # The caller got a signal, or died.
            fcntl.ioctl(self.descriptor, RECEIVE, notification)
            identity, thread, _, number, _, _, *arguments = NOTIFICATION.unpack(notification)
            try:
                result = decide(Call(thread, CALLS[number], arguments))
            except OSError as error:
                result = error.errno or errno.EIO
            except OverflowError:
                result = errno.EFAULT
            response = RESPONSE.pack(identity, 0, -(result or 0), CONTINUE if result is None else 0)
            fcntl.ioctl(self.descriptor, SEND, response)
