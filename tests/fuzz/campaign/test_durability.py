"""However a campaign is stopped, it loses nothing and can be resumed."""

import json
import random
import resource
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

FAULTS = [f"--fault={fault}" for fault in ("gapped-write", "noop-alias", "late-copy", "sunk-read")]


@pytest.fixture
def start(binary, tmp_path, wait_until):
    """Starts a campaign in tmp_path/out, and waits until it has opened the folder."""
    processes = []

    def run(*flags):
        command = ["env", "--default-signal=INT", binary, "fuzz", "--out", tmp_path / "out", *flags]
        with (tmp_path / "log").open("w") as log:
            processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        wait_until(lambda: "seed" in (tmp_path / "log").read_text())
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_kills_lose_no_finding_and_the_budget_is_met_exactly(
    start, conform, tmp_path, summary_in, statuses_in
):
    out, flags, dice, seen = tmp_path / "out", [*FAULTS, "--programs=4000"], random.Random(1), set()
    for _ in range(6):
        process = start(*flags)
        time.sleep(dice.uniform(0, 0.1))
        process.kill()
        process.wait()
        seen |= {path.name for path in (out / "findings").iterdir()}
        assert set(statuses_in(out)) <= seen
        ElementTree.parse(out / "junit.xml")
        for path in out.rglob("*.json"):
            json.loads(path.read_text())
    seed = summary_in(out)["seed"]
    conform("fuzz", "--out", out, *flags, status=1)
    summary = summary_in(out)
    assert (summary["programs"], summary["seed"], summary["finished"]) == (4000, seed, True)
    assert seen <= set(statuses_in(out)) == {path.name for path in (out / "findings").iterdir()}
    assert not list(out.rglob(".*"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_same_command_resumes_and_keeps_the_elapsed_time(start, tmp_path, summary_in, wait_until, ending):
    out, summaries = tmp_path / "out", []
    for _ in range(2):
        process = start(*FAULTS, "--time=1h")
        wait_until(lambda: summary_in(out)["findings"])
        process.send_signal(ending)
        assert process.wait(60) == 1
        summaries.append(summary_in(out))
    first, second = summaries
    assert f"resuming after {first['programs']} program" in (tmp_path / "log").read_text()
    assert not second["finished"]
    assert second["seconds"] >= first["seconds"]
    assert second["checkpoint"]["end_seconds"] == 3600
    assert second["campaigns"][0]["id"] == first["campaigns"][0]["id"]


@pytest.fixture
def waiting(conform, write_case, tmp_path):
    """Puts a pending divergence in a finished campaign's folder. Returns it and the campaign's flags."""
    flags = ["--fault=gapped-write", "--programs=1", "--op=abs", "--statements=1", "--seed=1"]
    conform("fuzz", "--out", tmp_path / "out", *flags, status=0)
    pinned = {"target": "builtin", "faults": ["gapped-write"], "dialect": "torch"}
    inputs = {"x": {"dtype": "float32", "shape": [7], "data": [1, 2, 3, 4, 5, 6, 7]}}
    lines = ["y = x * 2", "w = x.unfold(0, 2, 4)", "w.neg_()", "return y"]
    return write_case(lines, "out/pending/1.json", inputs=inputs, **pinned), flags


def test_a_pending_divergence_is_reduced_by_the_next_campaign(
    conform, write_case, waiting, tmp_path, statuses_in
):
    pending, flags = waiting
    foreign = write_case(["return x"], "out/pending/2.json", target="paddle")
    conform("fuzz", "--out", tmp_path / "out", *flags, status=1)
    assert statuses_in(tmp_path / "out") == {"gapped-write": "new"}
    assert (pending.exists(), foreign.exists()) == (False, True)


@pytest.mark.parametrize("flag", ["--no-reduce", "--strides", "--eager-only"])
def test_a_campaign_with_other_settings_leaves_a_pending_divergence(conform, waiting, tmp_path, flag):
    pending, flags = waiting
    conform("fuzz", "--out", tmp_path / "out", *flags, flag, status=0)
    assert pending.exists()


def test_a_pending_divergence_is_carried_through_a_merge(conform, waiting, tmp_path, statuses_in):
    conform("merge", tmp_path / "out", "--out", tmp_path / "merged", status=0)
    conform("fuzz", "--out", tmp_path / "next", "--carry", tmp_path / "merged", *waiting[1], status=1)
    assert statuses_in(tmp_path / "next") == {"gapped-write": "new"}


def test_a_bug_that_came_back_is_new_every_night(conform, waiting, tmp_path, statuses_in):
    case = json.loads(waiting[0].read_text())
    waiting[0].unlink()
    (tmp_path / "corpus").mkdir()
    for status in ("open", "fixed"):
        known = {"builtin": {"status": status, "kinds": ["mutation"]}}
        (tmp_path / f"corpus/{status}.json").write_text(json.dumps(case | {"known": known}))
    for _ in range(2):
        conform("fuzz", "--out", tmp_path / "out", "--corpus", tmp_path / "corpus", *waiting[1], status=1)
        assert statuses_in(tmp_path / "out") == {"gapped-write": "known", "corpus-fixed": "new"}


def test_a_campaign_that_compiles_nothing_calls_nothing_fixed(conform, waiting, tmp_path, summary_in):
    conform("fuzz", "--out", tmp_path / "out", *waiting[1], status=1)
    conform("fuzz", "--out", tmp_path / "next", "--carry", tmp_path / "out", *waiting[1], "--eager-only")
    assert summary_in(tmp_path / "next")["fixed"] == []


def test_a_finding_that_was_not_yet_listed_is_kept(conform, tmp_path, summary_in, statuses_in):
    command = ["fuzz", "--out", tmp_path, "--fault=noop-alias", "--programs=300", "--seed=1"]
    conform(*command, status=1)
    unlisted = summary_in(tmp_path) | {"findings": [], "finished": False}
    (tmp_path / "summary.json").write_text(json.dumps(unlisted))
    conform(*command, status=1)
    assert statuses_in(tmp_path) == {"noop-alias": "new"}
    assert summary_in(tmp_path)["programs"] == 300


def test_two_campaigns_cannot_share_a_folder(start, conform, tmp_path):
    conform("fuzz", "--out", tmp_path / "other", "--programs=5", status=0)
    first = start("--time=1h")
    assert "in use" in conform("fuzz", "--out", tmp_path / "out", "--programs=5", status=2).stderr
    assert "in use" in conform("merge", tmp_path / "other", "--out", tmp_path / "out", status=2).stderr
    assert first.poll() is None


def test_a_write_that_fails_stops_the_campaign_and_loses_nothing(binary, conform, tmp_path, statuses_in):
    # The page exceeds this limit with the first findings. With this seed, no case file does so earlier.
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = ["fuzz", "--out", tmp_path, *FAULTS, "--programs=2000", "--seed=2"]
    done = subprocess.run([binary, *command], preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2
    assert "index.html: cannot write it" in done.stderr
    assert (tmp_path / "index.html").read_text().endswith("</html>\n")
    before = set(statuses_in(tmp_path))
    assert "resuming" in conform(*command, status=1).stdout
    assert set() < before <= set(statuses_in(tmp_path)) == {flag.removeprefix("--fault=") for flag in FAULTS}


def test_a_damaged_summary_is_named_and_left_alone(conform, tmp_path):
    (tmp_path / "summary.json").write_text(
        '{"target": "builtin", "campaigns": [], "findings": [{"id": "../x"}]}'
    )
    done = conform("fuzz", "--out", tmp_path, "--programs=5", status=2)
    assert "summary.json: findings: id: expected a name" in done.stderr
    assert "../x" in (tmp_path / "summary.json").read_text()


def test_carried_findings_are_new_known_or_fixed(conform, tmp_path, summary_in, statuses_in):
    first, second, corpus = tmp_path / "first", tmp_path / "second", tmp_path / "corpus"
    conform("fuzz", "--out", first, *FAULTS, "--programs=1500", "--seed=1", status=1)
    conform("accept", first / "findings/sunk-read", "--corpus", corpus, status=0)
    flags = ["--carry", first, "--corpus", corpus, "--programs=1", "--disable-pass=remove-noops"]
    conform("fuzz", "--out", second, *FAULTS, *flags, "--seed=2", status=1)
    statuses = statuses_in(second)
    assert (statuses["sunk-read"], statuses["gapped-write"]) == ("known", "new")
    assert "noop-alias" in {fixed["id"] for fixed in summary_in(second)["fixed"]} - set(statuses)
    assert (second / "retired/noop-alias/case.json").exists()
    assert len(list((second / "corpus").iterdir())) > len(list((first / "corpus").iterdir())) / 2
