"""The system calls that Python 3.9 has no function for."""

from __future__ import annotations

import ctypes
import os
import struct

NEW_MOUNTS, NEW_USERS, NEW_NETWORK, OWN_WORKING_FOLDER = 0x20000, 0x10000000, 0x40000000, 0x200
READ_ONLY, REMOUNT, BIND, MOVE, RECURSIVE, PRIVATE = 0x1, 0x20, 0x1000, 0x2000, 0x4000, 0x40000

SET_NO_NEW_PRIVILEGES = 38
CAPABILITIES_VERSION = 0x20080522

# The capabilities that root needs to use files and its own processes as usual: CHOWN, DAC_OVERRIDE, FOWNER,
# FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE, IPC_LOCK and SYS_NICE. None of them bypasses a sandbox.
HARMLESS_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10, 14, 23))

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object, name: str = "") -> int:
    """Calls a function of libc. If it fails, raises an OSError whose message starts with `name`."""
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = getattr(libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name or function}: {os.strerror(number)}")
    return result


def mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())


def forbid_new_privileges() -> None:
    """Keeps this process and its descendants from gaining privileges by starting a setuid program."""
    call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def capabilities() -> int:
    sets = ctypes.create_string_buffer(24)
    call("capget", ctypes.create_string_buffer(struct.pack("Ii", CAPABILITIES_VERSION, 0)), sets)
    return int(struct.unpack_from("I", sets)[0])


def keep_capabilities(kept: int) -> None:
    kept &= capabilities()
    header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITIES_VERSION, 0))
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
