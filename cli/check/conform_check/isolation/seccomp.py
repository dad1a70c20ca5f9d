"""Seccomp filters. One of them suspends each system call that changes a file until the runner answers it."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import signal
import socket
import struct
from typing import Any, Literal, NamedTuple

from conform_check.isolation import linux

# What a system call does to a file. "enter" is a change of working directory. "update" and "network" occur
# only in a listener.Change.
Effect = Literal[
    "write", "create", "remove", "replace", "attributes", "enter", "bind", "connect", "update", "network"
]


class Operand(NamedTuple):
    """A file that a system call names. The numbers are the positions of its arguments."""

    effect: Effect
    path: int | None
    folder: int | None = None  # The descriptor that the path is relative to.
    follows: bool = False  # Whether it follows a link at the end of the path, unless its flags say otherwise.
    flags: int | None = None


class SystemCall(NamedTuple):
    x86_64: int
    aarch64: int | None
    operands: tuple[Operand, ...] = ()


OPENING = {
    "open": SystemCall(2, None, (Operand("write", 0, None, True, 1),)),
    "openat": SystemCall(257, 56, (Operand("write", 1, 0, True, 2),)),
}
ATTRIBUTES_OF_PATH = (Operand("attributes", 0, None, True),)
ATTRIBUTES_OF_LINK = (Operand("attributes", 0),)
ATTRIBUTES_OF_DESCRIPTOR = (Operand("attributes", None, 0, True),)
RENAME_AT = (Operand("remove", 1, 0), Operand("replace", 3, 2))
WATCHED = OPENING | {
    "creat": SystemCall(85, None, (Operand("write", 0, None, True),)),
    "truncate": SystemCall(76, 45, ATTRIBUTES_OF_PATH),
    "mkdir": SystemCall(83, None, (Operand("create", 0),)),
    "mkdirat": SystemCall(258, 34, (Operand("create", 1, 0),)),
    "mknod": SystemCall(133, None, (Operand("create", 0),)),
    "mknodat": SystemCall(259, 33, (Operand("create", 1, 0),)),
    "symlink": SystemCall(88, None, (Operand("create", 1),)),
    "symlinkat": SystemCall(266, 36, (Operand("create", 2, 1),)),
    "link": SystemCall(86, None, (Operand("attributes", 0), Operand("create", 1))),
    "linkat": SystemCall(265, 37, (Operand("attributes", 1, 0, False, 4), Operand("create", 3, 2))),
    "rmdir": SystemCall(84, None, (Operand("remove", 0),)),
    "unlink": SystemCall(87, None, (Operand("remove", 0),)),
    "unlinkat": SystemCall(263, 35, (Operand("remove", 1, 0),)),
    "rename": SystemCall(82, None, (Operand("remove", 0), Operand("replace", 1))),
    "renameat": SystemCall(264, 38, RENAME_AT),
    "renameat2": SystemCall(316, 276, RENAME_AT),
    "chmod": SystemCall(90, None, ATTRIBUTES_OF_PATH),
    "fchmod": SystemCall(91, 52, ATTRIBUTES_OF_DESCRIPTOR),
    "fchmodat": SystemCall(268, 53, (Operand("attributes", 1, 0, True),)),
    "fchmodat2": SystemCall(452, 452, (Operand("attributes", 1, 0, True, 3),)),
    "chown": SystemCall(92, None, ATTRIBUTES_OF_PATH),
    "fchown": SystemCall(93, 55, ATTRIBUTES_OF_DESCRIPTOR),
    "lchown": SystemCall(94, None, ATTRIBUTES_OF_LINK),
    "fchownat": SystemCall(260, 54, (Operand("attributes", 1, 0, True, 4),)),
    "utime": SystemCall(132, None, ATTRIBUTES_OF_PATH),
    "utimes": SystemCall(235, None, ATTRIBUTES_OF_PATH),
    "futimesat": SystemCall(261, None, (Operand("attributes", 1, 0, True),)),
    "utimensat": SystemCall(280, 88, (Operand("attributes", 1, 0, True, 3),)),
    "setxattr": SystemCall(188, 5, ATTRIBUTES_OF_PATH),
    "lsetxattr": SystemCall(189, 6, ATTRIBUTES_OF_LINK),
    "fsetxattr": SystemCall(190, 7, ATTRIBUTES_OF_DESCRIPTOR),
    "removexattr": SystemCall(197, 14, ATTRIBUTES_OF_PATH),
    "lremovexattr": SystemCall(198, 15, ATTRIBUTES_OF_LINK),
    "fremovexattr": SystemCall(199, 16, ATTRIBUTES_OF_DESCRIPTOR),
    "chdir": SystemCall(80, 49, (Operand("enter", 0, None, True),)),
    "bind": SystemCall(49, 200, (Operand("bind", 1),)),
    "connect": SystemCall(42, 203, (Operand("connect", 1, None, True),)),
}
SECCOMP, SOCKET, IOCTL = SystemCall(317, 277), SystemCall(41, 198), SystemCall(16, 29)

# These system calls could change files without being watched: io_uring_setup, openat2, setxattrat,
# removexattrat and file_setattr. They are recent, so a program that gets ENOSYS falls back to older ones.
UNWATCHABLE = (425, 437, 463, 466, 469)
SET_FILE_FLAGS = (0x40086602, 0x401C5820)  # The requests of ioctl that chattr makes.

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
FIRST_X32_CALL = 0x40000000
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
ALLOW, ASK, FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
SET_FILTER, KEEP_SPECULATION, NEW_LISTENER, IGNORE_SIGNALS_ONCE_RECEIVED = 1, 4, 8, 32


def number_of(call: SystemCall) -> int | None:
    return call.x86_64 if platform.machine() == "x86_64" else call.aarch64


def instruction(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)


def load_argument(position: int) -> bytes:
    return instruction(LOAD, 16 + 8 * position)


def return_if(test: int, value: int, action: int) -> list[bytes]:
    return [instruction(test, value, 0, 1), instruction(RETURN, action)]


def for_call(number: int | None, *instructions: bytes) -> list[bytes]:
    """Runs the instructions only for that system call. The last of them must return."""
    return [] if number is None else [instruction(IF_EQUAL, number, 0, len(instructions)), *instructions]


def install(rules: list[bytes], foreign_action: int, flags: int = 0) -> int:
    """Installs a filter. System calls of another architecture, whose numbers differ, get `foreign_action`."""
    if platform.machine() not in ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"seccomp: the system calls of {platform.machine()} are not known")
    instructions = [
        instruction(LOAD, 4),
        instruction(IF_EQUAL, ARCHITECTURES[platform.machine()], 1, 0),
        instruction(RETURN, foreign_action),
        instruction(LOAD, 0),
        *return_if(IF_AT_LEAST, FIRST_X32_CALL, foreign_action),
        *rules,
        instruction(RETURN, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    linux.forbid_new_privileges()
    return linux.call(
        "syscall", number_of(SECCOMP), SET_FILTER, flags | KEEP_SPECULATION, program, name="seccomp"
    )


def watch_changes() -> int:
    """Installs the watching filter, and returns the descriptor for a `Listener`.

    Once that is closed, watched calls fail.
    """
    rules = []
    for name, call in WATCHED.items():
        instructions = [instruction(RETURN, ASK)]
        if name in OPENING:
            flags = load_argument(call.operands[0].flags or 0)
            instructions = [flags, *return_if(IF_ANY_BIT, WRITING, ASK), instruction(RETURN, ALLOW)]
        rules += for_call(number_of(call), *instructions)
    try:
        listener = install(rules, ALLOW, NEW_LISTENER | IGNORE_SIGNALS_ONCE_RECEIVED)
    except OSError:  # The second flag is new in Linux 5.19.
        listener = install(rules, ALLOW, NEW_LISTENER)
    restart_calls_after_sigchld()
    return listener


def restart_calls_after_sigchld() -> None:
    """Makes system calls restart after SIGCHLD.

    A DataLoader installs a handler for it. Without this, a suspended `mkdir` would fail with EINTR whenever a
    compiler's subprocess exits.
    """
    original = signal.signal

    def set_handler(signalnum: int, handler: Any) -> Any:
        previous = original(signalnum, handler)
        if signalnum == signal.SIGCHLD:
            signal.siginterrupt(signalnum, False)
        return previous

    signal.signal = set_handler


def deny_unwatched_changes() -> None:
    rules = [part for number in UNWATCHABLE for part in return_if(IF_EQUAL, number, FAIL | errno.ENOSYS)]
    requests = [part for value in SET_FILE_FLAGS for part in return_if(IF_EQUAL, value, FAIL | errno.EPERM)]
    rules += for_call(number_of(IOCTL), load_argument(1), *requests, instruction(RETURN, ALLOW))
    install(rules, FAIL | errno.ENOSYS)


def deny_network() -> None:
    """Denies new sockets, except netlink and connection-oriented Unix sockets, whose `connect` the runner
    decides."""
    rules = for_call(
        number_of(SOCKET),
        load_argument(0),
        *return_if(IF_EQUAL, socket.AF_NETLINK, ALLOW),
        instruction(IF_EQUAL, socket.AF_UNIX, 0, 6),
        load_argument(1),
        instruction(AND, 0xF),
        *return_if(IF_EQUAL, socket.SOCK_STREAM, ALLOW),
        *return_if(IF_EQUAL, socket.SOCK_SEQPACKET, ALLOW),
        instruction(RETURN, FAIL | errno.ENETUNREACH),
    )
    install(rules, FAIL | errno.ENOSYS)
