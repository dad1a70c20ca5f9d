"""Runs a command with fewer privileges than the tests have, to imitate a more restricted machine.

usage: as_on_another_machine.py LIMIT,... COMMAND...

    unprivileged    no capabilities, as for a user who is not root
    no-namespaces   unshare, setns and mount fail, as under Docker's default rules
    no-mounts       only mount fails, as on Ubuntu 24.04
    no-landlock     the kernel has no Landlock
    chroot          the command runs in a chroot, outside which its working folder has other contents
"""

import ctypes
import errno
import os
import platform
import struct
import subprocess
import sys

UNSHARE, SETNS, MOUNT = {"x86_64": (272, 308, 165), "aarch64": (97, 268, 40)}[platform.machine()]
REFUSED = {
    "unprivileged": {},
    "no-namespaces": dict.fromkeys((UNSHARE, SETNS, MOUNT), errno.EPERM),
    "no-mounts": {MOUNT: errno.EACCES},
    "no-landlock": dict.fromkeys((444, 445, 446), errno.ENOSYS),
    "chroot": {},
}
NEW_MOUNTS = 0x20000
SET_SECCOMP, DROP_CAPABILITY, NO_NEW_PRIVILEGES = 22, 24, 38
SET_FILE_CAPABILITIES = 31  # Root can't map itself into a user namespace without it.


def prctl(*arguments):
    words = [ctypes.c_ulong(word) if isinstance(word, int) else word for word in (*arguments, 0, 0, 0)]
    return ctypes.CDLL(None).prctl(*words)


def refuse(calls):
    steps = [(0x20, 0, 0, 0)]
    for number, error in calls.items():
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | error)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    assert prctl(NO_NEW_PRIVILEGES, 1) == 0
    assert prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


def enter_chroot():
    folder = os.getcwd()
    assert ctypes.CDLL(None).unshare(NEW_MOUNTS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--rbind", "/", folder], check=True)
    os.chroot(folder)
    os.chdir(folder)


limits = list(filter(None, sys.argv[1].split(",")))
if "chroot" in limits:
    enter_chroot()
if "unprivileged" in limits:
    for capability in set(range(64)) - {SET_FILE_CAPABILITIES}:
        prctl(DROP_CAPABILITY, capability)
if calls := {number: error for limit in limits for number, error in REFUSED[limit].items()}:
    refuse(calls)
os.execvp(sys.argv[2], sys.argv[2:])
