"""The log of the eager run: its values before and after each event, saved on disk for comparison with other
runs."""

from __future__ import annotations

import functools
import math
import os
import pickle
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from conform_worker.observe import shared_pairs
from numpy.typing import NDArray

from conform_check.execution import Execution
from conform_check.frameworks import Framework, dtype_of
from conform_check.records import Event
from conform_check.state import Leaf, Role
from conform_check.watcher import Leaves, RandomState, Watcher

MOST_BYTES = 16 << 30

# To save space, a large parameter that has not been written is stored in full only for the first WHOLE_EVENTS
# events. After that about SAMPLE of its elements are stored.
WHOLE_EVENTS = 8
SAMPLE = 4096


class Stored(NamedTuple):
    """A tensor in the log. `offset` and `length` locate its bytes in the file of values."""

    dtype: str
    shape: tuple[int, ...]
    numpy_dtype: str  # The dtype of the stored bytes, such as float32 for a bfloat16 tensor.
    offset: int
    length: int
    is_sample: bool = False


class Entry(NamedTuple):
    value: Any  # Stored, or a plain value.
    role: Role
    required: bool


class Snapshot(NamedTuple):
    entries: dict[str, Entry]
    shared: set[tuple[str, str]]


class Record(NamedTuple):
    before: Snapshot
    after: Snapshot
    # The random generators' states before and after the event, if it changed them.
    random: tuple[RandomState, RandomState] | None


UNREADABLE = "<a tensor whose elements can't be read>"


def elements_of(framework: Framework, value: Any) -> NDArray[Any] | None:
    if isinstance(value, np.ndarray):
        return value
    try:
        return framework.read(value)
    except Exception:  # Each subclass of tensor raises in its own way.
        return None


def has_elements(framework: Framework, leaf: Leaf) -> bool:
    return isinstance(leaf.value, (framework.tensor, np.ndarray))


def sample_of(values: NDArray[Any]) -> NDArray[Any]:
    sample: NDArray[Any] = values.flat[:: values.size // SAMPLE | 1]
    return sample


def sharing(framework: Framework, leaves: Leaves, readable: list[str]) -> set[tuple[str, str]]:
    """Returns the pairs of names whose tensors overlap in memory."""
    names = [
        n for n in readable if isinstance(leaves[n].value, framework.tensor) and leaves[n].role != "gradient"
    ]
    names.sort()
    pairs = shared_pairs([framework.placement(leaves[name].value) for name in names])
    return {(names[i], names[j]) for i, j in pairs}


class Log:
    """The part of the log that one process writes."""

    def __init__(self, folder: Path, process: int, writing: bool) -> None:
        self.records = (folder / f"{process}.records").open("ab" if writing else "rb")
        path = folder / f"{process}.values"
        # A file that is open for both reading and writing would move its offset when a fork closes it.
        self.new_values = path.open("ab") if writing else None
        self.values = path.open("rb")

    def add(self, data: bytes) -> int:
        """Appends to the values, and returns the offset."""
        assert self.new_values is not None
        offset = self.new_values.tell()
        self.new_values.write(data)
        self.new_values.flush()
        return offset

    def bytes_of(self, stored: Stored) -> bytes:
        self.values.seek(stored.offset)
        return self.values.read(stored.length)

    def array_of(self, stored: Stored) -> NDArray[Any]:
        flat = np.frombuffer(self.bytes_of(stored), stored.numpy_dtype)
        return flat if stored.is_sample else flat.reshape(stored.shape)

    def record_of(self, event: Event) -> Record:
        self.records.seek(event.position)
        record: Record = pickle.load(self.records)
        return record


class Recorder(Watcher):
    """The watcher of the eager run, which writes the log."""

    def __init__(self, framework: Framework, execution: Execution) -> None:
        super().__init__(framework, execution)
        self.folder = execution.folder
        self.room = min(MOST_BYTES, shutil.disk_usage(self.folder).free // 2)

    def start_process(self) -> None:
        super().start_process()
        vars(self).pop("log", None)
        self.latest: dict[tuple[str, bool], Stored] = {}
        self.write_stamps: dict[str, object] = {}
        self.starts: dict[int, tuple[Snapshot, RandomState]] = {}  # Of the events in progress, by thread.

    @functools.cached_property
    def log(self) -> Log:
        return Log(self.folder, os.getpid(), writing=True)

    def begin(self, event: Event, leaves: Leaves) -> None:
        if sum(path.stat().st_size for path in self.folder.glob("*.values")) > self.room:
            self.execution.send("facts", {"disk full": True})
            self.execution.stop()
        self.starts[event.actor.thread] = self.snapshot(leaves), self.random_state()

    def finish(self, event: Event, leaves: Leaves) -> None:
        before, first_random = self.starts.pop(event.actor.thread)
        random = self.random_state()
        # Python's generator must give both sides the same numbers, so only the other two count as draws.
        event.draws = (random.framework, random.numpy) != (first_random.framework, first_random.numpy)
        after = self.snapshot(leaves)
        for name, entry in after.entries.items():
            is_whole = isinstance(entry.value, Stored) and not entry.value.is_sample
            is_unread = entry.value is UNREADABLE
            if (is_whole and entry != before.entries.get(name)) or (entry.role == "result" and is_unread):
                event.outputs.append(name)
            if is_unread:
                event.unread.append(name)
        states = (first_random, random) if random != first_random else None
        event.position = self.log.records.tell()
        pickle.dump(Record(before, after, states), self.log.records)
        self.log.records.flush()

    def snapshot(self, leaves: Leaves) -> Snapshot:
        entries = {
            name: Entry(
                self.store(name, leaf.value) if has_elements(self.framework, leaf) else leaf.value,
                leaf.role,
                leaf.required,
            )
            for name, leaf in leaves.items()
        }
        readable = [name for name, entry in entries.items() if isinstance(entry.value, Stored)]
        return Snapshot(entries, sharing(self.framework, leaves, readable))

    def store(self, name: str, tensor: Any) -> Stored | str:
        values = elements_of(self.framework, tensor)
        if values is None:
            return UNREADABLE
        write_stamp = self.framework.write_stamp(tensor) if math.prod(values.shape) > 16 * SAMPLE else None
        if write_stamp is not None:
            before = self.latest.get((name, True))
            sample = self.append(
                name, Stored(dtype_of(tensor), values.shape, values.dtype.str, 0, 0, True), sample_of(values)
            )
            is_untouched = self.write_stamps.get(name) == write_stamp and sample == before
            self.write_stamps[name] = write_stamp
            if is_untouched and self.thread.events > WHOLE_EVENTS:
                return sample
        return self.append(name, Stored(dtype_of(tensor), values.shape, values.dtype.str, 0, 0), values)

    def append(self, name: str, form: Stored, values: NDArray[Any]) -> Stored:
        data = values.tobytes()
        latest = self.latest.get((name, form.is_sample))
        if latest is None or latest[:3] != form[:3] or self.log.bytes_of(latest) != data:
            latest = form._replace(offset=self.log.add(data), length=len(data))
            self.latest[name, form.is_sample] = latest
        return latest
