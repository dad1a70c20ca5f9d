"""Landlock, with which a process gives up the right to write outside some folders."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable

from conform_check.isolation import linux

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH = 1, 1

WRITE_FILE, REMOVE_AND_MAKE, REFER, TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000
ABSTRACT_SOCKETS_AND_SIGNALS = 0x3


def version() -> int:
    return linux.call("syscall", CREATE_RULESET, 0, 0, ASK_VERSION, name="Landlock")


def restrict(folders: Iterable[str], existing_files: Iterable[str], scoped: bool = False) -> None:
    """Anything may change in `folders`. Beneath `existing_files`, files may only be written to.

    With `scoped`, signals and abstract sockets reach only this process's descendants, from Linux 6.12 on.
    """
    known = version()
    writing = WRITE_FILE | (TRUNCATE if known >= 3 else 0)
    changing = writing | REMOVE_AND_MAKE | (REFER if known >= 2 else 0)
    attributes = struct.pack("3Q", changing, 0, ABSTRACT_SOCKETS_AND_SIGNALS if scoped and known >= 6 else 0)
    ruleset = linux.call("syscall", CREATE_RULESET, attributes, len(attributes), 0, name="Landlock")
    for path, rights in (dict.fromkeys(existing_files, writing) | dict.fromkeys(folders, changing)).items():
        if os.path.exists(path):
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights, descriptor)
            linux.call("syscall", ADD_RULE, ruleset, PATH_BENEATH, rule, 0, name="Landlock")
            os.close(descriptor)
    linux.forbid_new_privileges()
    linux.call("syscall", RESTRICT_SELF, ruleset, 0, name="Landlock")
    os.close(ruleset)
