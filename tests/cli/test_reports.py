"""The reports of `run` and `fuzz`, as CI reads them."""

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


def test_what_was_exercised_follows_what_was_generated(conform, tmp_path, summary_in):
    conform("fuzz", "--out", tmp_path, "--op=fill_", "--illegal=0", "--programs=100", "--seed=1", status=0)
    exercised = summary_in(tmp_path)["exercised"]
    assert exercised["ops"]["matmul"] == 0 < exercised["ops"]["fill_"] <= 100
    assert sum(exercised["writes"]["scatter"].values()) == 0 < exercised["writes"]["fill"]["base"]
    assert exercised["hazards"]["a statement that eager mode rejects"] == 0
    assert exercised["hazards"]["a write to an argument"] > 0
