"""Makes a digest of the code that a compiler generates, to tell whether two targets generate the same."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import Any

from conform_worker.settings import Derived, Setting

# A comment of Python or C++. A preprocessor line is code, and so is Python's `//` between two operands.
COMMENT = re.compile(r"(?:^|(?<=\s))#(?![a-z]+\b).*|^\s*//.*|(?<=[;{}])\s*//.*", re.MULTILINE)
IMPORT = re.compile(r"^\s*(?:import|from) \w.*", re.MULTILINE)
PATH = re.compile(r"""(?<=['"])/[^'"\s]+(?=['"])""")
# The names that Python code binds, on the left of an assignment or in the head of a function.
BINDING = re.compile(r"^\s*(\w+(?:, \w+)*),? ?(?::[^=\n]*)?= |^\s*def (\w+\(.*)", re.MULTILINE)
NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
# A name that is not an attribute or a keyword argument, a word, or any other character.
TOKEN = re.compile(r"(?<![\w.])([A-Za-z_]\w*)\b(?!=)|\w+|\S")


def canonical(code: str) -> str:
    """Drops comments, imports, paths and spacing, and numbers the code's own names in order of appearance."""
    code = PATH.sub("", IMPORT.sub("", COMMENT.sub("", code)))
    own = {name for binding in BINDING.findall(code) for name in NAME.findall(" ".join(binding))}
    numbers: dict[str, str] = {}
    return " ".join(
        numbers.setdefault(token[1], f"${len(numbers)}") if token[1] in own else token[0]
        for token in TOKEN.finditer(code)
    )


def digest(pieces: Iterable[str]) -> str:
    """A piece that is generated twice counts once, because the other target may have it in a cache."""
    text = "\n".join(sorted(set(map(canonical, pieces))))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest() if text else ""


def after_call(path: str, note: Callable[..., None]) -> Setting:
    """Makes the function at `path` call `note` with its result and then its positional arguments."""

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        def noting(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            note(result, *args)
            return result

        return noting

    return Derived(path, wrap)
