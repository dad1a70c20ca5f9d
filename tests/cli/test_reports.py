"""The reports of `run` and `fuzz`, as CI reads them."""

import json
import re
import shlex
from xml.etree import ElementTree

OPEN = {"builtin": {"status": "open", "kinds": ["value", "mutation"], "issue": "https://example.org/1"}}


def test_a_replay_has_a_test_for_each_case(conform, write_case, dropped_write, tmp_path):
    dropped_write("cases/new <b>&é.json")
    dropped_write("cases/known.json", known=OPEN)
    dropped_write("cases/fixed.json", known=OPEN, faults=[])
    write_case(["return x"], "cases/agrees.json")
    write_case(["y = x.ad(1)"], "cases/bad.json")
    conform("run", "cases", "--out", "report", cwd=tmp_path, status=2)

    suite = ElementTree.parse(tmp_path / "report/junit.xml").find("testsuite")
    assert {case.get("name"): [part.tag for part in case] for case in suite.iter("testcase")} == {
        "cases/new <b>&é.json": ["failure"],
        "cases/known.json": ["skipped"],
        "cases/fixed.json": ["system-out"],
        "cases/agrees.json": [],
        "cases/bad.json": ["error"],
    }
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "1"]
    markdown = (tmp_path / "report/summary.md").read_text()
    assert "1 new, 1 known, 1 fixed" in markdown
    assert re.search(r"\| \*\*new\*\* \| [^|]+ \| wrong result \| `cases/new <b>&é.json` \|", markdown)
    assert "unknown op 'ad'" in markdown
    assert "new &lt;b&gt;&amp;é.json" in (tmp_path / "report/index.html").read_text()


def test_a_replay_does_not_replace_a_campaigns_reports(conform, write_case, tmp_path):
    conform("fuzz", "--out", tmp_path / "out", "--programs=5", status=0)
    assert "holds a campaign" in conform(write_case(["return x"]), "--out", tmp_path / "out", status=2).stderr


def test_reports_record_the_seed_and_a_command_that_a_shell_reads_back(conform, tmp_path, summary_in):
    out = tmp_path / "l'été $HOME"
    words = ["fuzz", "--out", str(out), "--fault=noop-alias", "--programs=200", "--seed=987654"]
    conform(*words, status=1)
    command = summary_in(out)["command"]
    assert shlex.split(command) == ["conform-diff", *words]
    properties = {
        item.get("name"): item.get("value") for item in ElementTree.parse(out / "junit.xml").iter("property")
    }
    assert (properties["command"], properties["seed"]) == (command, "987654")
    for name in ("summary.md", "findings/noop-alias/report.md"):
        assert command in (out / name).read_text()


def test_coverage_counts_match_what_was_generated(conform, tmp_path, summary_in):
    conform("fuzz", "--out", tmp_path, "--op=fill_", "--illegal=0", "--programs=100", "--seed=1", status=0)
    coverage = summary_in(tmp_path)["exercised"]
    assert coverage["ops"]["matmul"] == 0 < coverage["ops"]["fill_"] <= 100
    assert sum(coverage["writes"]["scatter"].values()) == 0 < coverage["writes"]["fill"]["base"]
    assert coverage["hazards"]["a statement that eager mode rejects"] == 0
    assert coverage["hazards"]["a write to an argument"] > 0


ABOUT = "An in-place call is silently dropped."


def assert_reports_have_title(folder, title):
    assert f"<h3>{title}</h3>" in (folder / "index.html").read_text()
    assert f"| {title} |" in (folder / "summary.md").read_text()
    assert f"{title} (" in (folder / "junit.xml").read_text()


def test_the_about_note_is_the_title_of_a_replayed_case(conform, dropped_write, tmp_path):
    case = dropped_write(notes={"about": ABOUT})
    assert ABOUT in conform("run", case, "--out", tmp_path / "run", status=1).stdout
    assert_reports_have_title(tmp_path / "run", ABOUT)
    assert ABOUT in conform("explain", case, status=1).stdout
    assert ABOUT in conform("check", case, "--out", tmp_path / "check", status=1).stdout
    assert f"<h3>{ABOUT}</h3>" in (tmp_path / "check/index.html").read_text()
    assert conform("repro", case, "--report", status=0).stdout.splitlines()[0].endswith(f": {ABOUT}")


def test_the_about_note_is_the_title_of_a_known_finding(conform, tmp_path, summary_in):
    about = "A result shares memory with an input."
    fuzz = ["fuzz", "--fault=noop-alias", "--programs=300", "--seed=1"]
    corpus = tmp_path / "corpus"
    conform(*fuzz, "--out", tmp_path / "first", status=1)
    conform("accept", tmp_path / "first/findings", "--corpus", corpus, status=0)
    case = corpus / "noop-alias.json"
    case.write_text(json.dumps(json.loads(case.read_text()) | {"notes": {"about": about}}))

    for name, command in (
        ("second", [*fuzz, "--corpus", corpus]),
        ("merged", ["merge", tmp_path / "first", "--corpus", corpus]),
        ("merged-again", ["merge", tmp_path / "merged"]),
    ):
        out = tmp_path / name
        printed = conform(*command, "--out", out, status=0).stdout.splitlines()
        assert (about in printed) == (command[0] == "merge"), "a campaign prints only new findings"
        assert [finding["title"] for finding in summary_in(out)["findings"]] == [about]
        assert (out / "findings/noop-alias/report.md").read_text().splitlines()[0].endswith(f": {about}")
        assert_reports_have_title(out, about)
