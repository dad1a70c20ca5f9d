"""--out replaces only files that conform-diff wrote, and that nobody has edited since."""

import pytest

STALE = ["row = x[0]", "x.add_(1)", "y = row * 2", "return y"]
MINE = "the user's own"


@pytest.fixture
def commands(conform, write_case, tmp_path):
    """The arguments for each command, without --out."""
    case = write_case(STALE, faults=["stale-view"])
    (tmp_path / "input").write_bytes(bytes(range(64)))
    conform("fuzz", "--programs=1", "--out", tmp_path / "shard", status=0)
    return {
        "check": ["check", case],
        "run": ["run", case],
        "fuzz": ["fuzz", "--programs=1"],
        "merge": ["merge", tmp_path / "shard"],
        "generate": ["generate", "--count=1"],
        "import": ["import", tmp_path / "input"],
    }


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("check", "index.html"),
        ("check", "report.md"),
        ("check", "case.json"),
        ("run", "junit.xml"),
        ("fuzz", "index.html"),
        ("fuzz", "pending/todo.json"),
        ("merge", "summary.md"),
        ("generate", "0-000000.json"),
        ("import", "input.json"),
    ],
)
def test_a_users_file_is_named_and_not_replaced(conform, commands, tmp_path, command, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text(MINE)
    top = name.partition("/")[0]
    assert f"--out: {out / top} " in conform(*commands[command], "--out", out, status=2).stderr
    assert (out / name).read_text() == MINE
    assert [path.name for path in out.iterdir()] == [top]


@pytest.mark.parametrize("command", ["check", "run", "fuzz", "merge", "generate", "import"])
def test_a_command_can_be_repeated_beside_other_files(conform, commands, tmp_path, command):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text(MINE)
    for _ in range(2):
        conform(*commands[command], "--out", out, status=int(command in ("check", "run")))
    assert (out / "notes.txt").read_text() == MINE


def test_an_edited_report_and_a_link_are_not_replaced(conform, commands, tmp_path):
    out = tmp_path / "out"
    conform(*commands["check"], "--out", out, status=1)
    report = out / "report.md"
    edited = report.read_text().replace("compiler", "COMPILER")
    report.write_text(edited)
    assert f"{report} would be replaced" in conform(*commands["check"], "--out", out, status=2).stderr
    assert report.read_text() == edited
    report.unlink()
    report.symlink_to(tmp_path / "elsewhere")
    conform(*commands["check"], "--out", out, status=2)
    assert not (tmp_path / "elsewhere").exists()


def test_check_removes_the_stale_reports_of_earlier_commands(conform, commands, write_case, tmp_path):
    out = tmp_path / "out"
    conform(*commands["run"], "--out", out, status=1)
    conform(*commands["check"], "--out", out, status=1)
    assert names_in(out) == ["case.json", "index.html", "report.md"]
    (out / "repro.py").write_text(MINE)
    conform("check", write_case(STALE, name="healthy.json"), "--no-reduce", "--out", out, status=0)
    assert names_in(out) == ["index.html", "repro.py"]
    assert (out / "repro.py").read_text() == MINE
