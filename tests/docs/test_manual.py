"""The commands in the README and the manual do what the pages show, and their links lead somewhere."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/bugs.md"})
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "docs/bugs.md", *MANUAL]
MAX_WORDS = 15_000

# tests/targets/test_own_backends.py runs this page, with shorter campaigns than it shows.
RUN_ELSEWHERE = {"own-backend.md"}
NEED_NO_FRAMEWORK = {"getting-started.md", "case-files.md", "development.md"}

CODE = r"((?:(?!```).*\n)*)```"
SAVED_FILE = re.compile(rf"Save this as `([\w.]+)`:\n\n```\w+\n{CODE}")
SESSION = re.compile(rf"```sh\n{CODE}(?:\n\n```text\n{CODE})?")
COMMAND = re.compile(r"^(.*?) +# status (\d+)$", re.MULTILINE)
VERDICT_LINE = re.compile(r"\S+: (agree|diverge)\b")
VALUE_LINE = re.compile(r"(!|output|input) ")


def sessions_of(page):
    """Gives the commands of each shell block that states their exit statuses, and the output shown below."""
    blocks = SESSION.findall(page.read_text())
    sessions = [(COMMAND.findall(script.replace("\\\n", "")), shown) for script, shown in blocks]
    return [(commands, shown) for commands, shown in sessions if commands]


def runnable_pages():
    for page in PAGES:
        if sessions_of(page) and page.name not in RUN_ELSEWHERE:
            marks = [] if page.name in NEED_NO_FRAMEWORK else [pytest.mark.framework]
            yield pytest.param(page, id=page.name, marks=marks)


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def stable_lines(shown, commands):
    """Verdicts and values don't depend on wording. A campaign's values change with the generator, though."""
    is_campaign = any(command.startswith("conform-diff fuzz") for command, _ in commands)
    patterns = [VERDICT_LINE] if is_campaign else [VERDICT_LINE, VALUE_LINE]
    return [line for line in lines_of(shown) if any(pattern.match(line) for pattern in patterns)]


@pytest.mark.parametrize("page", list(runnable_pages()))
def test_the_commands_give_the_status_and_output_shown(page, binary, tmp_path, request):
    folders = [binary.parent]
    if page.name not in NEED_NO_FRAMEWORK:
        folders.append(request.getfixturevalue("torch_python").parent)
        (tmp_path / ".envs").mkdir()
        (tmp_path / ".envs/paddle").symlink_to(request.getfixturevalue("paddle_python").parents[1])
    env = {name: value for name, value in os.environ.items() if name != "CONFORM_PYTHON"}
    env["PATH"] = os.pathsep.join([*map(str, folders), env["PATH"]])
    (tmp_path / "corpus").symlink_to(ROOT / "corpus")
    for name, text in SAVED_FILE.findall(page.read_text()):
        (tmp_path / name).write_text(text)

    for commands, shown in sessions_of(page):
        printed = ""
        for command, status in commands:
            # The diagnosis takes most of a check's time, and tests/check/ covers it.
            quick = command.replace("conform-diff check ", "conform-diff check --no-reduce ")
            done = subprocess.run(
                ["bash", "-c", quick], cwd=tmp_path, env=env, capture_output=True, text=True, check=False
            )
            assert done.returncode == int(status), f"{quick}\n{done.stdout}{done.stderr}"
            printed += done.stdout
        expected = stable_lines(shown, commands)
        assert expected or not shown, "nothing in the output shown can be compared"
        assert [line for line in expected if line not in lines_of(printed)] == [], printed


def test_every_task_page_has_a_command_with_its_output():
    for name in ("getting-started", "check", "fuzz", "own-backend", "ci", "fix-a-bug", "development"):
        assert any(shown for _, shown in sessions_of(ROOT / f"docs/{name}.md")), name


def prose_of(page):
    return re.sub(rf"```\w*\n{CODE}", "", page.read_text())


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Gives the file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in links_of(page):
        assert path.exists()
        assert not anchor or anchor in anchors_of(path), path


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links_of(ROOT / "README.md")}


def test_the_manual_names_every_command(conform):
    manual = "".join(page.read_text() for page in MANUAL)
    commands = re.findall(r"^  (\w+)  ", conform("--help", status=0).stdout, re.MULTILINE)
    assert commands
    assert [command for command in commands if f"conform-diff {command}" not in manual] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) < MAX_WORDS
