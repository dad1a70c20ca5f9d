"""generate, fuzz, reduce, repro and accept, as a user chains them."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

FUZZ = ("fuzz", "--fault", "drop-inplace", "--dialect", "paddle", "--seed", 1, "--programs", 40)


def files_in(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("dialect", ["torch", "paddle"])
def test_generate_depends_on_the_seed_alone(conform, conform_json, tmp_path, dialect):
    def generate(name, count, seed):
        flags = ("--count", count, "--seed", seed, "--dialect", dialect)
        conform("generate", "--out", tmp_path / name, *flags, status=0)
        return files_in(tmp_path / name)

    first = generate("first", 100, 7)
    assert len(first) == 100
    assert generate("again", 100, 7) == first
    assert generate("fewer", 10, 7).items() <= first.items()
    assert len(set(generate("other", 100, 8).values()) & set(first.values())) < 5
    assert [line["verdict"] for line in conform_json(tmp_path / "first", status=0)] == ["agree"] * 100


def test_generate_obeys_op_statements_and_illegal(conform, conform_json, tmp_path):
    def programs(name, *flags):
        conform("generate", "--out", tmp_path / name, "--count", 40, *flags, status=0)
        raised = sum("error" in line["reference"] for line in conform_json("eval", tmp_path / name, status=0))
        return [json.loads(text)["program"] for text in files_in(tmp_path / name).values()], raised

    bodies, raised = programs("legal", "--illegal", 0, "--statements", 5, "--op", "cumsum")
    assert raised == 0
    assert max(sum(not line.startswith("return") for line in body) for body in bodies) == 5
    assert sum("cumsum" in " ".join(body) for body in bodies) >= 30
    assert programs("illegal", "--illegal", 100)[1] >= 30


def test_a_clean_campaign(conform, tmp_path):
    done = conform("fuzz", "--out", tmp_path, "--programs", 300, "--jobs", 2, "--seed", 1, status=0)
    assert "0 findings (0 new), 300 programs" in done.stdout
    assert "\r" not in done.stdout + done.stderr
    assert json.loads((tmp_path / "summary.json").read_text())["verdicts"]["agree"] == 300
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "0"


def test_a_finding_stays_new_until_it_is_accepted(conform, conform_json, tmp_path):
    out, corpus = tmp_path / "out", tmp_path / "corpus"
    conform(*FUZZ, "--out", out, status=1)
    findings = sorted((out / "findings").iterdir())
    assert len(ElementTree.parse(out / "junit.xml").findall(".//failure")) == len(findings) > 0
    links = re.findall(r'href="([^#"]+)"', (out / "index.html").read_text())
    assert len(links) == 2 * len(findings)
    assert all((out / link).is_file() for link in links)
    assert [line["status"] for line in conform_json(out / "findings", status=1)] == ["new"] * len(findings)

    conform("accept", *findings, "--corpus", corpus, "--issue", "https://example.org/1", status=0)
    assert sorted(files_in(corpus)) == sorted(f"{finding.name}.json" for finding in findings)
    assert [line["status"] for line in conform_json(corpus, status=0)] == ["known"] * len(findings)
    conform(*FUZZ, "--out", tmp_path / "second", "--corpus", corpus, status=0)
    conform(*FUZZ, "--out", tmp_path / "third", "--corpus", corpus, "--ignore-known", status=1)


def test_accepting_a_campaigns_finding_needs_no_framework(conform, write_case, tmp_path):
    finding = write_case(["x.add_(x)"], "out/findings/lost/case.json", target="paddle").parent
    listed = {"id": "lost", "kinds": ["mutation"], "target": "paddle"}
    summary = {"target": "paddle", "campaigns": [], "findings": [listed]}
    (tmp_path / "out/summary.json").write_text(json.dumps(summary))
    flags = ("--corpus", tmp_path / "corpus", "--python", tmp_path / "missing")
    conform("accept", f"{finding}/", *flags, status=0)
    known = json.loads((tmp_path / "corpus/lost.json").read_text())["known"]
    assert known == {"paddle": {"status": "open", "kinds": ["mutation"]}}
    conform("accept", finding, *flags, "--target", "paddle-sot", status=3)


def test_a_finding_can_be_accepted_as_a_duplicate_of_another(conform, tmp_path):
    fuzz = ["fuzz", "--fault=gapped-write", "--without=models", "--seed=1"]
    conform(*fuzz, "--programs=300", "--op=neg", "--out", tmp_path / "out", status=1)
    first = min((tmp_path / "out/findings").iterdir())
    conform("accept", first, "--corpus", tmp_path / "corpus", status=0)
    known = tmp_path / "corpus" / f"{first.name}.json"
    before = json.loads(known.read_text())["known"]["builtin"]["cause"]

    def accept_found(fault, status):
        out = tmp_path / fault
        conform("fuzz", f"--fault={fault}", "--without=models", "--seed=1", "--programs=300", "--out", out)
        finding = min((out / "findings").iterdir())
        return conform("accept", finding, "--corpus", known.parent, "--same-as", known, status=status)

    assert "another stage or pass" in accept_found("noop-alias", 2).stderr
    accept_found("lost-offset", 0)
    after = json.loads(known.read_text())["known"]["builtin"]["cause"]
    assert after["id"] == before["id"]
    assert len(after["showings"]) > len(before["showings"])
    assert list(known.parent.iterdir()) == [known]
    known.write_text(known.read_text().replace('"open"', '"fixed"'))
    assert "no longer diverges" in accept_found("lost-offset", 2).stderr


def test_accept_keeps_other_files_records_and_notes(conform, write_case, dropped_write, tmp_path):
    corpus = tmp_path / "corpus"
    other = write_case(["return x"], "corpus/bug.json").read_text()
    elsewhere = {"paddle": {"status": "fixed", "kinds": ["shape"]}}
    finding = dropped_write("bug.json", notes={"by": "me"}, known=elsewhere)
    conform("accept", finding, "--corpus", corpus, "--issue", 'https://example.org/?q="1"', status=0)
    conform("accept", finding, "--corpus", corpus, "--wontfix", status=0)

    files = files_in(corpus)
    assert sorted(files) == ["bug-2.json", "bug.json"]
    assert files["bug.json"] == other
    record = {"status": "wontfix", "kinds": ["value", "mutation"], "issue": 'https://example.org/?q="1"'}
    record["differences"] = ["mutation: x", "value: output 0"]
    assert json.loads(files["bug-2.json"])["known"] == elsewhere | {"builtin": record}
    assert json.loads(files["bug-2.json"])["notes"] == {"by": "me"}


def test_a_case_that_agrees_is_not_accepted_or_reduced(conform, write_case, tmp_path):
    path = write_case(["return x"])
    assert "nothing to accept" in conform("accept", path, "--corpus", tmp_path / "corpus", status=2).stderr
    assert "nothing to reduce" in conform("reduce", path, "-o", tmp_path / "small.json", status=2).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_reduced_case_replays_without_flags(conform, conform_json, write_case, tmp_path):
    path = write_case(["a = x * 2", "b = a.abs()", "c = b + x", "b.add_(c)", "d = b - a", "return d, c"])
    small = tmp_path / "new/small.json"
    conform("reduce", path, "-o", small, "--fault", "drop-inplace", "--dialect", "paddle", status=0)
    assert len(json.loads(small.read_text())["program"]) <= 3
    assert "value" in conform_json(small, status=1)[0]["kinds"]


def test_repro_needs_no_framework(conform, write_case, tmp_path):
    path = write_case(["x.add_(x)", "return x"], target="paddle")
    script = conform("repro", path, "--python", tmp_path / "missing", status=0).stdout
    assert "to_static" in script
    compile(script, "repro.py", "exec")
    conform("repro", path, "-o", tmp_path / "repro.py", status=0)
    assert (tmp_path / "repro.py").read_text() == script
    assert "torch.compile" in conform("repro", path, "--target", "torch-aot", status=0).stdout
    assert "overwrite" in conform("repro", path, "-o", path, status=2).stderr


def test_builtin_has_a_report_but_no_script(conform, dropped_write):
    assert "--target" in conform("repro", dropped_write(), status=2).stderr
    assert "conform-diff" in conform("repro", dropped_write(), "--report", status=0).stdout


@pytest.mark.parametrize(
    ("interrupt", "budget", "status"),
    [(signal.SIGINT, [], 0), (signal.SIGTERM, [], 0), (signal.SIGINT, ["--time", "10m"], 2)],
)
def test_an_interrupted_campaign_writes_its_reports(binary, tmp_path, interrupt, budget, status):
    screen, terminal = pty.openpty()
    command = [binary, "fuzz", "--out", tmp_path, "--seed", "1", *budget]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}) as run:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # The process has closed the terminal.
            while not re.search(rb"\r0:\d\d  0 findings.*agree", shown):
                shown += os.read(screen, 4096)
        run.send_signal(interrupt)
        assert run.wait(60) == status
    os.close(screen)
    assert b"\n" not in shown
    assert 0 < json.loads((tmp_path / "summary.json").read_text())["seconds"] < 600
