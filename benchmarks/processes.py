"""Watches the processes of a campaign that a benchmark has started."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILTIN_FAULTS = ("gapped-write", "lost-offset", "noop-alias", "late-copy", "sunk-read", "early-reuse")


def target_flags(target: str) -> list[str]:
    if target == "builtin":
        return [f"--fault={fault}" for fault in BUILTIN_FAULTS]
    environment = "executorch" if target == "torch-executorch" else target.split("-")[0]
    return [f"--target={target}", f"--python={ROOT / '.envs' / environment / 'bin/python'}"]


def marked_processes(scratch: Path) -> list[int]:
    """Returns the processes whose TMPDIR is in that folder, oldest first."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={scratch}".encode() in (process / "environ").read_bytes():
                started = int((process / "stat").read_bytes().rpartition(b")")[2].split()[19])
                found.append((started, int(process.name)))
    return [pid for _, pid in sorted(found)]


def memory_of(pids: list[int]) -> int:
    """Returns their total memory in bytes, dividing each shared page among the processes that share it."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += sum(1024 * int(size) for size in re.findall(r"^Pss: +(\d+)", text, re.MULTILINE))
    return total


def bytes_in(folder: Path) -> int:
    total = 0
    with contextlib.suppress(OSError):
        for path in folder.rglob("*"):
            with contextlib.suppress(OSError):
                total += path.lstat().st_size
    return total
