import os
import subprocess

import pytest


@pytest.fixture
def night(root, binary, tmp_path):
    (tmp_path / "known causes").mkdir()

    def run(*flags, status):
        command = [
            root / "scripts/nightly.sh",
            "--state",
            "state é",
            "--corpus=known causes",
            "--libfuzzer=0",
        ]
        env = os.environ | {"CONFORM_BINARY": str(binary), "CONFORM_PADDLE_PYTHON": str(tmp_path / "missing")}
        done = subprocess.run([*command, *flags], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def test_a_cause_is_new_every_night_until_it_is_accepted(night, conform, tmp_path, statuses_in, summary_in):
    report, corpus = tmp_path / "state é/report", tmp_path / "known causes/builtin"
    flags = [
        "--targets=builtin",
        "--shards=2",
        "--",
        "--fault=noop-alias",
        "--fault=gapped-write",
        "--seed=1",
    ]
    night(*flags, "--programs=500", status=1)
    assert statuses_in(report) == {"noop-alias": "new", "gapped-write": "new"}
    assert summary_in(report)["programs"] == 1000

    conform("accept", report / "findings/noop-alias", "--corpus", corpus, status=0)
    night(*flags, "--programs=1", status=1)
    assert statuses_in(report) == {"noop-alias": "known", "gapped-write": "new"}
    assert "0 new, 1 known" in (tmp_path / "state é/replay/builtin/summary.md").read_text()

    # A target that doesn't start fails the night, and costs no finding.
    other = ["--targets=paddle builtin", "--shards=1", "--", "--programs=1", "--seed=1"]
    night(*other, status=3)
    assert summary_in(report)["faults"] == []
    assert statuses_in(report)["gapped-write"] == "new"

    conform("accept", report / "findings/gapped-write", "--corpus", corpus, status=0)
    night("--only=shard-7", *flags, "--programs=1", status=0)
    night("--only=merge", status=0)


@pytest.mark.parametrize(
    "flag", ["--shards=0", "--only=all", "--targets=../x", "--corpus=nowhere", "--tim=1"]
)
def test_a_wrong_flag_is_refused_before_anything_is_made(night, tmp_path, flag):
    assert flag.split("=")[0] in night(flag, status=2).stderr
    assert not (tmp_path / "state é").exists()
