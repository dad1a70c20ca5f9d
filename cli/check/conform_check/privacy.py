"""Decides which values may appear in the files that are meant for a public bug tracker.

The script's arguments, the environment and whatever the script loads are private. The reducer never writes
such a value into a script (see placeholders.py). Free text, such as an error message, can't be controlled in
that way, so it is redacted.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import io
import os
import re
import tokenize
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from conform_check.program import parse, parsed
from conform_check.records import Request, Run

HIDDEN = "<hidden>"
WORD = re.compile(r"[^\W_]+")
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
LONE_NUMBER = re.compile(rf"(?<![\w.]){NUMBER.pattern}(?=j?\b)")
QUOTED = re.compile(r"""(?<![\w'])[bf]?(['"])(.*?)(?<!\\)(?:\1|$)""", re.MULTILINE)
PATH = re.compile(r"""(?<=["'])~?/[^"'\n]+(?=["'])|(?<![\w./>)\]])(?:~|\.\.?|-[IL])?/[\w.][^\s"'`:,;)\]]*""")
# A shorter substring of a private value could occur in any text by chance.
SHORTEST_PIECE = 4
# Smaller numbers in a path, or in a variable such as OMP_NUM_THREADS, are not private: they match a tensor's
# size only by chance.
LEAST_IDENTIFYING_NUMBER = 1000

# Names of devices, backends, modes and dtypes. A repro needs them, so they are public wherever they came
# from.
PUBLIC_SETTINGS = {
    *("cpu", "cuda", "gpu", "eager", "aot_eager", "aot_eager_decomp_partition", "inductor"),
    *("default", "reduce-overhead", "max-autotune", "float16", "bfloat16", "float32", "float64"),
}

# A string literal in the checker is taken for message text if it has a space, or a call such as `len(`.
MESSAGE = re.compile(r" |[a-z]\(")
# The single words with which messages name or describe a value.
LABELS = {
    *("result", "args", "grad", "requires_grad", "stop_gradient", "continues"),
    *("__closure__", "cell_contents", "__defaults__", "__kwdefaults__"),
    *("bool", "uint8", "int8", "int16", "int32", "int64", "complex64", "complex128"),
}


def constants_in(trees: Iterable[ast.AST]) -> set[Any]:
    return {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in WORD.findall(text.lower())}


def numbers_in(texts: Iterable[str]) -> set[float]:
    return {float(number) for text in texts for number in NUMBER.findall(text.replace("_", ""))}


@functools.cache
def own_words() -> set[str]:
    """Returns the words in the checker's messages.

    They are not redacted, since a private value may contain one by chance. Words that occur only in the
    checker's comments or identifiers are never shown by the checker, so they get no such exemption.
    """
    trees = (parse(str(path)) for path in Path(__file__).parent.rglob("*.py"))  # Without docstrings.
    messages = [text for text in constants_in(trees) if isinstance(text, str) and MESSAGE.search(text)]
    return words_in([*messages, *LABELS, *PUBLIC_SETTINGS])


def shown_path(path: str) -> str:
    """Shortens a path: a library's file to its path in site-packages, and other Python source to its name."""
    if inner := re.search(r"/(?:site|dist)-packages/(.*)", path):
        return inner[1]
    return os.path.basename(path) if path.endswith(".py") else "<path>"


class Privacy:
    def __init__(self, files: list[str], arguments: list[str], environ: dict[str, str]) -> None:
        """`files` are the user's source files."""
        trees = [*map(parsed, files)]
        self.files = sorted(files, key=len, reverse=True)
        self.constants = constants_in(trees)
        self.source = "\n".join(map(ast.unparse, trees))
        self.source_words = words_in([self.source, *map(os.path.basename, files)])
        self.values = sorted({*arguments, *environ.values()} - PUBLIC_SETTINGS, key=len, reverse=True)

        given = [*arguments, *(value for name, value in environ.items() if name in self.constants)]
        self.given_words = words_in(given)
        self.given_strings = {*given, *(value.partition("=")[2] for value in given)}
        self.given_numbers = numbers_in(value for value in given if not os.path.exists(value))
        self.given_numbers |= {n for n in numbers_in(given) if n >= LEAST_IDENTIFYING_NUMBER}
        numeric = numbers_in(value for value in environ.values() if NUMBER.fullmatch(value))
        reads_any = bool({"environ", "getenv"} & self.source_words)
        self.numbers = self.given_numbers | {n for n in numeric if reads_any or n >= LEAST_IDENTIFYING_NUMBER}
        # Skip variables such as PATH: their folder names are ordinary words, and paths are redacted
        # separately.
        texts = [value for value in environ.values() if not os.path.exists(value.partition(":")[0])]
        self.text = "\n".join([*given, *texts]).lower()

    @classmethod
    def of(cls, request: Request, eager: Run) -> Privacy:
        """`eager` is a run of the user's whole script."""
        files = [request.script, *eager.facts.get("modules", {}).values()]
        # A command may pass further arguments to the processes that it starts.
        passed_on = [] if request.reduced and not request.launcher else eager.facts.get("arguments", [])
        return cls(files, [*request.arguments, *passed_on], {**os.environ, **eager.facts.get("set", {})})

    def is_given(self, value: Any) -> bool:
        """Whether a number or a string may have come from the command line or the environment."""
        if isinstance(value, str):
            return value not in PUBLIC_SETTINGS and value in {*self.given_strings, *self.values}
        return abs(value) not in (0, 1, 2) and abs(value) in self.numbers  # 0, 1 and 2 reveal nothing.

    def is_private_size(self, size: int) -> bool:
        """Whether a size would reveal a private number.

        Above 100, so does a multiple of it or a size within 2 of it.
        """
        return self.is_given(size) or any(
            size > 0 and (size % number == 0 or abs(size - number) <= 2)
            for number in self.given_numbers
            if number > 100
        )

    def is_private_word(self, word: str) -> bool:
        word = word.lower()
        is_piece = len(word) >= SHORTEST_PIECE and word in self.text
        if word.isdecimal():
            return is_piece or self.is_given(float(word))
        if word in self.source_words or word in own_words():
            return False
        return is_piece or word in self.given_words or any(w in word for w in self.given_words if len(w) > 7)

    def without_folders(self, text: str) -> str:
        """Replaces the path of each of the user's source files with its base name."""
        for path in self.files:
            for spelling in (path, os.path.relpath(path)):
                text = text.replace(spelling, os.path.basename(path))
        return text

    def without_paths(self, text: str) -> str:
        text = self.without_folders(text)
        for folder in sorted({os.getcwd(), *map(os.path.dirname, self.files)}, key=len, reverse=True):
            text = text.replace(folder, folder.replace(" ", "_"))  # So that PATH matches all of it.
        return PATH.sub(lambda path: shown_path(path[0]), text)

    def source_line(self, line: str) -> str:
        """Returns a line of source without its comment and with its paths redacted."""
        # The statement may continue on the next line.
        with contextlib.suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(line).readline):
                if token.type == tokenize.COMMENT:
                    line = line[: token.start[1]].rstrip()
        return self.without_paths(line)

    def sentence(self, text: str) -> str:
        """Redacts one of the checker's own messages.

        It may name a tensor by a dictionary key, which can be private data.
        """

        def quoted(match: re.Match[str]) -> str:
            inner = match[2]
            is_public = (
                inner in PUBLIC_SETTINGS or inner.endswith((".py", "<path>")) or inner in self.constants
            )
            is_name = inner.isidentifier() and words_in([inner]) <= self.source_words | own_words()
            return match[0] if (is_public or is_name) and not self.is_given(inner) else HIDDEN

        def index(match: re.Match[str]) -> str:
            is_position = match[1].isdecimal() and len(match[1]) < SHORTEST_PIECE
            return match[0] if is_position or abs(float(match[1])) in self.constants else f"[{HIDDEN}]"

        text = QUOTED.sub(quoted, self.without_paths(text))
        for value in self.values:
            if len(value) >= SHORTEST_PIECE and any(map(self.is_private_word, WORD.findall(value))):
                text = text.replace(value, HIDDEN)
        text = re.sub(rf"(?<=[\w\])])\[(-?{NUMBER.pattern})\]", index, text)
        text = LONE_NUMBER.sub(lambda n: HIDDEN if "." in n[0] and self.is_given(float(n[0])) else n[0], text)
        return WORD.sub(lambda word: HIDDEN if self.is_private_word(word[0]) else word[0], text)

    def error(self, text: str) -> str:
        """Redacts the script's or a library's message. Any number in it may be an element of a tensor."""

        def number(match: re.Match[str]) -> str:
            is_line = match.string.endswith((".py:", '.py", line '), 0, match.start())
            return match[0] if is_line else HIDDEN

        return self.sentence(LONE_NUMBER.sub(number, self.without_paths(text)))
