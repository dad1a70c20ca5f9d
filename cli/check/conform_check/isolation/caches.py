"""Lets runs share caches without changing the user's copies of them.

What a run adds to a cache is saved in a *layer*, a folder of our own. Later runs see that layer on top of the
cache.
"""

from __future__ import annotations

import contextlib
import getpass
import hashlib
import importlib.machinery
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, Literal

from conform_check.isolation import paths
from conform_check.user_code import OWN_CODE_FOLDER

CacheKind = Literal["compiled", "bytecode", "models", "temporary", "other"]

# For each environment variable that locates a cache: the kind of cache, and its subfolders that hold it.
# Compiled code is kept from one check to the next. The other kinds last for one check.
VARIABLES: dict[str, tuple[CacheKind, list[str]]] = {
    "TORCHINDUCTOR_CACHE_DIR": ("compiled", [""]),
    "TRITON_CACHE_DIR": ("compiled", [""]),
    "TRITON_HOME": ("compiled", [".triton/cache"]),
    "TORCH_HOME": ("models", ["hub"]),
    "TORCH_EXTENSIONS_DIR": ("models", [""]),
    "HF_HOME": ("models", ["hub", "datasets", "modules"]),
    "HF_HUB_CACHE": ("models", [""]),
    "HF_DATASETS_CACHE": ("models", [""]),
    "HUGGINGFACE_HUB_CACHE": ("models", [""]),
    "TRANSFORMERS_CACHE": ("models", [""]),
    "XDG_CACHE_HOME": ("models", ["huggingface", "huggingface/hub", "torch", "torch_extensions"]),
    "HOME": ("models", [".cache/paddle", ".paddlenlp", ".paddleocr", ".paddlex"]),
}

# Inductor and Triton name their files by a hash, which distinguishes them from files that the script writes
# to the same folder.
COMPILED_FILE = re.compile(
    r"((\w\w|fxgraph|aotautograd|triton|cache|precompiled_headers)/.*)?[A-Za-z0-9]{40}"
)

UNUSED_FOR_SECONDS = 7 * 24 * 3600


def named_by_environment() -> dict[str, CacheKind]:
    """Returns the path and kind of each cache that this process would use."""
    home = os.path.expanduser("~")
    environ = {"HOME": home, "TRITON_HOME": home, "XDG_CACHE_HOME": f"{home}/.cache"} | dict(os.environ)
    try:
        user = re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except (KeyError, OSError):
        user = f"uid_{os.getuid()}"
    # Inductor's precompiled headers are in its default folder, whatever the variable says.
    found: dict[str, CacheKind] = {
        environ["XDG_CACHE_HOME"]: "other",
        f"{tempfile.gettempdir()}/torchinductor_{user}": "compiled",
    }
    for name, (kind, folders) in VARIABLES.items():
        if environ.get(name):
            found |= {os.path.join(os.path.expanduser(environ[name]), folder): kind for folder in folders}
    with contextlib.suppress(OSError):  # A relative path means nothing if the working folder is gone.
        return {os.path.realpath(path): kind for path, kind in found.items()}
    return {}


def files_in(folder: str) -> Iterator[str]:
    """Yields the relative path of each file.

    Skips absolute links, which stand for files that the run only read.
    """
    for entry in paths.entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from (f"{entry.name}/{name}" for name in files_in(entry.path))
        elif not os.path.isabs(os.readlink(entry.path)) if entry.is_symlink() else entry.is_file():
            yield entry.name


def publish(source: str, target: str) -> None:
    """Links or copies a file atomically, so that a concurrent check never sees part of it."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    unfinished = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        try:
            os.link(source, unfinished, follow_symlinks=False)
        except OSError:
            shutil.copy2(source, unfinished, follow_symlinks=False)
        os.replace(unfinished, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(unfinished)


def short_name(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


class Caches:
    def __init__(self, scratch: str, project: list[str]) -> None:
        self.scratch = scratch
        self.project = project
        # With this name, `rm -r /tmp/torchinductor_*` clears the store together with Inductor's own cache.
        self.store = f"{os.path.dirname(scratch)}/torchinductor_conform-diff_{os.geteuid()}"
        if os.path.lexists(self.store) and not self.owns_store():
            self.store = f"{scratch}/store"
        self.bytecode = f"{self.store}/bytecode"
        self.kinds: dict[str, CacheKind] = {self.bytecode: "bytecode"}
        self.add(named_by_environment())
        self.remove_unused_layers()

    def owns_store(self) -> bool:
        """Whether only this user can write to the store. That is required, since runs load code from it."""
        found = os.lstat(self.store)
        return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o022

    def remove_unused_layers(self) -> None:
        """Deletes layers that have not been used for a week.

        The store has a layer for each cache folder, so it would grow without limit for users who name a new
        folder each time.
        """
        with contextlib.suppress(OSError):
            for layer in self.layers().values():
                os.utime(layer)
            for entry in paths.entries(self.store):
                if entry.stat().st_mtime < time.time() - UNUSED_FOR_SECONDS:
                    shutil.rmtree(entry.path)

    def add(self, kinds: dict[str, CacheKind]) -> None:
        for path, kind in kinds.items():
            # Don't treat the project as a cache, or the next run would start from a checkpoint that this one
            # saved.
            holds_project = any(paths.within(folder, path) for folder in self.project)
            if not paths.within(self.scratch, path) and (kind == "compiled" or not holds_project):
                self.kinds.setdefault(path, kind)

    def layer_of(self, path: str) -> str:
        if self.kinds[path] == "bytecode":
            return path
        if self.kinds[path] == "compiled":
            return f"{self.store}/{short_name(path)}"
        return f"{self.scratch}/kept{path}"

    def layers(self) -> dict[str, str]:
        """For each cache that runs have added to, the folder that has the additions."""
        trusted = os.path.lexists(self.store) and self.owns_store()
        layers = {path: self.layer_of(path) for path in self.kinds}
        return {
            path: layer
            for path, layer in layers.items()
            if os.path.isdir(layer) and (trusted or not paths.within(layer, self.store))
        }

    def keep(self, kinds: set[CacheKind], written: Callable[[str], str]) -> None:
        """Saves the new files that a run added to caches of those kinds.

        `written` maps a folder to the place where the sandbox has the run's changes to it.
        """
        for path in [path for path, kind in self.kinds.items() if kind in kinds]:
            kind, source, layer = self.kinds[path], written(path), self.layer_of(path)
            if kind == "temporary":
                os.makedirs(layer, exist_ok=True)
            for name in files_in(source):
                is_new = kind == "bytecode" or not os.path.lexists(f"{path}/{name}")
                is_wanted = not name.endswith(".lock") and (kind != "compiled" or COMPILED_FILE.match(name))
                if is_new and is_wanted:
                    with contextlib.suppress(OSError):  # On a full disk, later runs are merely slower.
                        if not paths.within(layer, self.store) or self.make_store():
                            publish(f"{source}/{name}", f"{layer}/{name}")

    def make_store(self) -> bool:
        os.makedirs(self.store, 0o700, exist_ok=True)
        return self.owns_store()


def use_cached_models() -> None:
    """Puts Hugging Face's libraries offline.

    Without a network they would retry for minutes before using their cache.
    """
    os.environ["HF_HUB_OFFLINE"] = "1"
    for name in ("huggingface_hub.constants", "datasets.config"):
        if name in sys.modules:
            vars(sys.modules[name])["HF_HUB_OFFLINE"] = True


def keep_bytecode_in(folder: str) -> None:
    """Caches bytecode in the folder. uv installs libraries without bytecode, so each run would otherwise
    recompile them."""
    loader: Any = importlib.machinery.SourceFileLoader
    read, write = loader.get_data, loader.set_data

    def get_data(self: Any, path: str) -> Any:
        if str(path).endswith(".pyc") and os.access(folder, os.F_OK):
            with contextlib.suppress(OSError):
                return read(self, f"{folder}/{short_name(path)}")
        return read(self, path)

    def set_data(self: Any, path: str, data: bytes, **options: Any) -> None:
        if not path.startswith(OWN_CODE_FOLDER) and "/torchinductor_" not in path:
            write(self, f"{folder}/{short_name(path)}", data, **options)

    loader.get_data, loader.set_data = get_data, set_data
