"""What release 0.2 wrote still opens. The folders keep three of their samples each."""

import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "release-0.2"
FAULTS = ["--fault=gapped-write", "--fault=noop-alias"]


@pytest.mark.slow
def test_a_killed_campaign_resumes(conform, tmp_path, summary_in, statuses_in):
    out = shutil.copytree(RELEASED / "killed", tmp_path / "out")
    before = summary_in(out)
    assert not before["finished"]
    flags = [*FAULTS, "--fault=late-copy", "--programs=1500", "--without=mutation"]
    done = conform("fuzz", "--out", out, *flags, status=1)
    assert f"resuming after {before['programs']} programs" in done.stdout
    after = summary_in(out)
    assert (after["programs"], after["seed"], after["finished"]) == (1500, before["seed"], True)
    assert set(statuses_in(RELEASED / "killed")) <= set(statuses_in(out))
    assert list(out.glob("pending/*")) == []


def test_campaigns_merge_and_every_key_stays(conform, tmp_path, summary_in):
    folders = [RELEASED / "finished", RELEASED / "killed"]
    conform("merge", *folders, "--out", tmp_path, status=1)
    merged, parts = summary_in(tmp_path), [summary_in(folder) for folder in folders]
    assert merged["programs"] == sum(part["programs"] for part in parts)
    assert parts[0].keys() <= merged.keys()
    for old in parts[0]["findings"]:
        [new] = [finding for finding in merged["findings"] if finding["id"] == old["id"]]
        assert old.keys() <= new.keys()
        assert old["cause"].keys() <= new["cause"].keys()
        assert new["hits"] == sum(f["hits"] for p in parts for f in p["findings"] if f["id"] == old["id"])
        assert new["title"]


def test_its_findings_are_carried(conform, tmp_path, statuses_in):
    conform("fuzz", "--out", tmp_path, *FAULTS, "--carry", RELEASED / "finished", "--programs=1", status=1)
    assert statuses_in(tmp_path) == statuses_in(RELEASED / "finished")


@pytest.mark.parametrize("flags", [FAULTS, ["--fault=cse-across-write", "--without=models"]])
def test_a_cause_that_it_accepted_stays_known(conform, tmp_path, summary_in, flags):
    night = ["--corpus", RELEASED / "corpus", "--programs=500", "--seed=3"]
    conform("fuzz", "--out", tmp_path, *flags, *night, status=0)
    assert max(finding["hits"] for finding in summary_in(tmp_path)["findings"]) > 2
