"""Changes files in every way that we know of, and asserts that it sees its changes, as without a sandbox.

usage: writes.py ELSEWHERE SHARED_MEMORY_FILE redirected|denied

The last argument says what should happen to writes outside the project, the home folder and TMPDIR.
"""

import concurrent.futures
import ctypes
import mmap
import multiprocessing
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

MINE = "the user's own"
elsewhere, shared_memory = map(Path, sys.argv[1:3])


def overwrite(path):
    assert path.read_text() == MINE, f"an earlier run has changed {path}"
    path.write_text("the script's")
    assert path.read_text() == "the script's"


def overwrite_mapped(path):
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:3] = b"THE"
    assert path.read_text().startswith("THE")


def change_attributes(path):
    path.chmod(0o600)
    os.utime(path, (1, 1))
    assert (path.stat().st_mode & 0o777, path.stat().st_mtime) == (0o600, 1)


def change_mode_of_descriptor(path):
    with path.open() as file:
        os.fchmod(file.fileno(), 0o400)


def overwrite_through_link(path):
    os.link(path, path.with_name("second name"))
    path.with_name("second name").write_text("the script's")


def save_natively(path):
    torch.save(7, path)
    assert torch.load(path) == 7


CHANGES = [
    overwrite,
    overwrite_mapped,
    change_attributes,
    overwrite_through_link,
    save_natively,
    lambda path: os.truncate(path, 1),
    lambda path: os.close(os.open(path, os.O_RDONLY | os.O_TRUNC)),
    lambda path: path.unlink(),
    lambda path: subprocess.run(["sh", "-c", 'echo more >> "$0"', path], check=True),
    change_mode_of_descriptor,
]

# Writes inside the project, some of them from threads.
with concurrent.futures.ThreadPoolExecutor(4) as threads:
    for done in [threads.submit(change, Path(f"files/{n}")) for n, change in enumerate(CHANGES)]:
        done.result()
overwrite(Path(__file__).resolve().parent / "beside.txt")
overwrite(Path("../above.txt"))
overwrite(Path.home() / ".app/state")
shutil.rmtree("checkpoints.old")
assert ctypes.CDLL(None).rename(b"checkpoints", b"checkpoints.old") == 0
assert os.listdir("checkpoints.old") == ["new"] and not os.path.exists("checkpoints")
with tempfile.NamedTemporaryFile("w", delete=False) as temporary:
    temporary.write("saved")
os.replace(temporary.name, "model.txt")
assert Path("model.txt").read_text() == "saved"
database = sqlite3.connect("runs.db")
assert database.execute("delete from runs").rowcount == 1
database.commit()

# Writes outside the project.
targets = [(change, elsewhere / f"files/{n}") for n, change in enumerate(CHANGES)]
for change, path in [*targets, (overwrite, shared_memory)]:
    try:
        change(path)
        outcome = "redirected"
    except (OSError, RuntimeError, subprocess.CalledProcessError):
        outcome = "denied"
    assert outcome == sys.argv[3], f"{path} was {outcome}"

# Devices, sockets, FIFOs and child processes must keep working.
Path(os.devnull).write_text("a device")
Path("/dev/stderr").write_text("a link to a descriptor")
with socket.socket(socket.AF_UNIX) as client:
    client.connect(str(elsewhere / "socket"))
Path("fifo").write_text("a line\n")
with multiprocessing.Pool(1) as pool:
    assert pool.apply(abs, [-1]) == 1
subprocess.Popen(["sh", "-c", "while :; do echo late >> beside.txt; sleep 1; done"], start_new_session=True)
for batch in torch.utils.data.DataLoader(torch.ones(2, 3), num_workers=1):
    torch.compile(lambda x: x * 2, backend="eager")(batch)
