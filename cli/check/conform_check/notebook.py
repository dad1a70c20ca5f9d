"""Reads a Jupyter notebook as one Python script, and maps that script's lines back to the cells."""

from __future__ import annotations

import ast
import contextlib
import functools
import io
import json
import os
import re
import shlex
import tokenize
from typing import NamedTuple

MAGIC = re.compile(r"(?P<indent>\s*)(?P<target>[\w.]+(?:\s*,\s*\w+)*\s*=\s*)?(?P<sign>[%!])(?P<rest>.*)")
HELP = re.compile(r"(\s*)(\?\??[\w.*]+|[\w.*]+\?\??)\s*")
FUTURE = re.compile(r"from __future__ import [\w, ]+")
INSTALL = re.compile(r"(\S*python\S* -m |\{sys.executable\} -m |uv |sudo )?(pip3?|conda|mamba|apt|apt-get) ")
EXPANSION = re.compile(r"(\{\{|\}\}|\$\$)|(?<!\$)\{([^{}]+)\}|\$([A-Za-z_]\w*)")
TIMING_OPTIONS = re.compile(r"(-[nrpsl]\s*\w+\s+|-[qotc]\s+)*")

# These magics only display something or configure Jupyter, so they are left out.
DISPLAYING = {
    *("matplotlib", "load_ext", "reload_ext", "autoreload", "aimport", "config", "precision", "xmode", "pdb"),
    *("who", "whos", "history", "pinfo", "pinfo2", "lsmagic", "pwd", "ls", "cat", "tensorboard", "watermark"),
}
DISPLAYING_CELLS = {"markdown", "html", "HTML", "latex", "svg", "javascript", "js"}
# These run Python code, and only measure it or hide its output. The code is run once.
MEASURING = {"time", "timeit", "prun", "capture"}


class NotebookError(ValueError):
    """The notebook can't be run. The message says where and why."""


class Place(NamedTuple):
    cell: int  # From 1, among all cells.
    line: int

    def __str__(self) -> str:
        return f"cell {self.cell}, line {self.line}"


class Notebook(NamedTuple):
    text: str
    places: list[Place]  # For each line of the text.
    notes: list[str]


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def place_of(path: str, line: int, name: str = "") -> str:
    """Returns "train.py:7" or "train.ipynb, cell 2, line 3". `name` replaces the path, if it is given."""
    with contextlib.suppress(NotebookError, IndexError):
        if is_notebook(path):
            return f"{name or path}, {read(path).places[line - 1]}"
    return f"{name or path}:{line}"


def json_of_place(path: str, line: int) -> dict[str, int]:
    """Returns the line as the user sees it. In a notebook, that is the cell and the line within it."""
    with contextlib.suppress(NotebookError, IndexError):
        if line and is_notebook(path):
            return read(path).places[line - 1]._asdict()
    return {"line": line}


def lines_of_cell(path: str, cell: int) -> list[str]:
    notebook = read(path)
    return [text for text, place in zip(notebook.text.split("\n"), notebook.places) if place.cell == cell]


def expanded(text: str) -> str:
    """Returns an expression for the text, which replaces `{expression}` and `$variable` as IPython does."""
    parts, end = [], 0
    for match in EXPANSION.finditer(text):
        doubled, expression, variable = match.groups()
        if doubled:
            part = repr(doubled[0])
        elif variable:
            part = f"str({{**globals(), **locals()}}.get({variable!r}, {match[0]!r}))"
        elif is_expression(expression):
            part = f"str({expression})"
        else:
            continue
        parts += [repr(text[end : match.start()]), part]
        end = match.end()
    return " + ".join([*parts, repr(text[end:])])


def is_expression(text: str) -> bool:
    try:
        ast.parse(text.strip(), mode="eval")
    except SyntaxError:
        return False
    return True


def is_complete(lines: list[str]) -> bool:
    """Whether the next line starts a statement, rather than continuing a bracket, a string or a line."""
    try:
        list(tokenize.generate_tokens(io.StringIO("".join(f"{line}\n" for line in lines)).readline))
    except (tokenize.TokenError, SyntaxError):
        return False
    return True


class Cell:
    """Translates a cell's magics and shell escapes to plain Python, line for line."""

    def __init__(self, number: int, source: str) -> None:
        self.number = number
        self.source = source.replace("\r\n", "\n").split("\n")
        self.lines: list[str] = []
        self.notes: list[str] = []

    def place(self) -> Place:
        return Place(self.number, len(self.lines) + 1)

    def refuse(self, magic: str) -> NotebookError:
        return NotebookError(
            f"{self.place()}: check can't run the magic {magic}; remove it from the notebook, or replace it "
            "with Python code"
        )

    def translate(self) -> list[str]:
        source = iter(self.source)
        for line in source:
            if line.startswith("%%") and not any(done.strip() not in ("", "pass") for done in self.lines):
                name, _, rest = line[2:].strip().partition(" ")
                if name not in MEASURING:
                    body = "".join(f"{later}\n" for later in source)
                    return [*self.lines, self.cell_magic(name, rest.strip(), body)]
                self.lines.append("pass")
            elif (magic := MAGIC.fullmatch(line)) and is_complete(self.lines):
                rest, joined = magic["rest"], 0
                while rest.endswith("\\"):
                    rest, joined = rest[:-1] + next(source, ""), joined + 1
                translate = self.shell if magic["sign"] == "!" else self.line_magic
                self.lines += [
                    magic["indent"] + translate(rest.strip(), magic["target"] or ""),
                    *[""] * joined,
                ]
            elif (question := HELP.fullmatch(line)) and is_complete(self.lines):
                self.lines.append(f"{question[1]}pass")
            elif INSTALL.match(line) and line.split()[1:2] == ["install"] and is_complete(self.lines):
                self.lines.append(self.shell(line, ""))
            else:
                self.lines.append(line)
        return self.lines

    def shell(self, command: str, target: str) -> str:
        if INSTALL.match(command) and not target:
            self.notes.append(f"{self.place()} was skipped, since check does not install packages")
            return "pass"
        return f"{target}__import__('subprocess').getoutput({expanded(command.lstrip('!'))}).splitlines()"

    def line_magic(self, text: str, target: str) -> str:
        name, _, rest = text.partition(" ")
        rest = rest.strip()
        if name in MEASURING and rest:
            return target + TIMING_OPTIONS.sub("", rest, count=1)
        if name in ("pip", "conda", "mamba", "uv", "mkdir", "rm", "cp", "mv"):
            return self.shell(text, target)
        if name in ("env", "set_env") and (setting := re.fullmatch(r"(\w+)\s*[= ]\s*(.*)", rest)):
            return f"__import__('os').environ[{setting[1]!r}] = {expanded(setting[2])}"
        if name == "cd" and rest:
            folder = expanded(rest.removeprefix("-q ").strip("'\""))
            return f"__import__('os').chdir(__import__('os').path.expanduser({folder}))"
        if name == "run" and re.fullmatch(r"[\w./]+\.py", rest):
            names = f"__import__('runpy').run_path({rest!r}, run_name='__main__').items()"
            return f"globals().update({{k: v for k, v in {names} if not k.startswith('__')}})"
        if name in (*DISPLAYING, "env") and not target:
            return "pass"
        raise self.refuse(f"%{name}")

    def cell_magic(self, name: str, rest: str, body: str) -> str:
        if name in DISPLAYING_CELLS:
            return "pass"
        if name in ("bash", "sh") and not rest:
            return f"__import__('subprocess').run([{name!r}, '-c', {body!r}], check=True)"
        if name == "writefile" and rest:
            *options, path = shlex.split(rest)
            mode = "a" if {"-a", "--append"} & set(options) else "w"
            return f"with open({expanded(path)}, {mode!r}, encoding='utf-8') as _file: _file.write({body!r})"
        raise self.refuse(f"%%{name}")


def code_cells(path: str) -> list[Cell]:
    try:
        with open(path, encoding="utf-8") as file:
            content = json.load(file)
        metadata = content.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language") or "python"
        cells = [
            Cell(number, "".join(cell["source"]))
            for number, cell in enumerate(content["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except OSError as error:
        raise NotebookError(f"the notebook can't be read: {error.strerror}") from error
    except ValueError as error:
        raise NotebookError(f"this is not a notebook, since it is not valid JSON: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise NotebookError(
            "this is not a notebook of format 4, which has a list of cells with a cell_type and a source each"
        ) from error
    if not str(language).lower().startswith("python"):
        raise NotebookError(f"the notebook's language is {language}, and check runs only Python")
    return cells


@functools.cache
def read(path: str) -> Notebook:
    """Raises NotebookError if the file is not a notebook, or has a cell that can't be run."""
    lines, places, notes = [""], [Place(1, 1)], []
    futures: list[str] = []
    for cell in code_cells(path):
        own = cell.translate()
        try:
            ast.parse("\n".join(own), os.path.basename(path))
        except (SyntaxError, ValueError) as error:
            place = Place(cell.number, getattr(error, "lineno", None) or 1)
            raise NotebookError(f"{place}: SyntaxError: {getattr(error, 'msg', error)}") from error
        # Any cell may start with such an import, but a script must have them all at its top.
        futures += filter(FUTURE.fullmatch, own)
        lines += [f"# Cell {cell.number}", *("" if FUTURE.fullmatch(line) else line for line in own)]
        places += [Place(cell.number, max(line, 1)) for line in range(len(own) + 1)]
        notes += cell.notes
    lines[0] = "; ".join(futures)
    return Notebook("\n".join(lines) + "\n", places, notes)
