"""What releases 0.2 and 0.3 stored still opens, and an older folder is refused.

To stay small, each folder of release 0.2 keeps only three of its sample programs.
"""

import json
import shutil
from pathlib import Path

import pytest

RELEASE_0_2 = Path(__file__).parent / "release-0.2"
# In the format of release 0.3. Its findings were merged from release 0.1, so they have no record.jsonl.
WITHOUT_RECORDS = Path(__file__).parent / "release-0.3/merged"
# Its findings are cases of format 2, with an unmodelled op, with gradients and with Python numbers.
PADDLE_0_3 = Path(__file__).parent / "release-0.3/paddle"
FAULTS = ["--fault=gapped-write", "--fault=noop-alias"]


@pytest.mark.slow
def test_a_killed_campaign_resumes_though_it_names_a_removed_switch(
    conform, tmp_path, summary_in, statuses_in
):
    out = shutil.copytree(RELEASE_0_2 / "killed", tmp_path / "out")
    before = summary_in(out)
    assert not before["finished"]
    assert "without=mutation" in before["checkpoint"]["setup"]  # A feature switch that has been removed.
    flags = [*FAULTS, "--fault=late-copy", "--programs=1500"]
    done = conform("fuzz", "--out", out, *flags, status=1)
    assert f"resuming after {before['programs']} programs" in done.stdout
    after = summary_in(out)
    assert (after["programs"], after["seed"], after["finished"]) == (1500, before["seed"], True)
    assert set(statuses_in(RELEASE_0_2 / "killed")) <= set(statuses_in(out))
    assert list(out.glob("pending/*")) == []


def test_campaigns_merge_and_every_key_stays(conform, tmp_path, summary_in):
    folders = [RELEASE_0_2 / "finished", RELEASE_0_2 / "killed"]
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


def test_findings_of_release_0_2_are_carried(conform, tmp_path, statuses_in):
    conform("fuzz", "--out", tmp_path, *FAULTS, "--carry", RELEASE_0_2 / "finished", "--programs=1", status=1)
    assert statuses_in(tmp_path) == statuses_in(RELEASE_0_2 / "finished")


@pytest.mark.parametrize("flags", [FAULTS, ["--fault=cse-across-write", "--without=models"]])
def test_a_cause_that_release_0_2_accepted_stays_known(conform, tmp_path, summary_in, flags):
    night = ["--corpus", RELEASE_0_2 / "corpus", "--programs=1500", "--seed=3"]
    conform("fuzz", "--out", tmp_path, *flags, *night, status=0)
    assert max(finding["hits"] for finding in summary_in(tmp_path)["findings"]) > 2


def test_a_paddle_campaign_of_release_0_3_is_merged_whole_without_paddle(conform, tmp_path, summary_in):
    conform("merge", PADDLE_0_3, "--out", tmp_path, status=1)
    merged = {finding["id"]: finding for finding in summary_in(tmp_path)["findings"]}
    assert len(merged) == 3
    for old in summary_in(PADDLE_0_3)["findings"]:
        new = merged[old["id"]]
        assert (new["kinds"], new["hits"], new["harm"]) == (old["kinds"], old["hits"], old["harm"])
        assert old["cause"].items() <= new["cause"].items()
        before, after = (
            json.loads((folder / "findings" / old["id"] / "record.jsonl").read_text())
            for folder in (PADDLE_0_3, tmp_path)
        )
        for key in ("case", "eager", "static", "traceback", "differences", "answers"):
            assert after.get(key) == before.get(key), key


def test_findings_without_records_are_merged_whole(conform, tmp_path, summary_in):
    def listed(folder):
        return {found["id"]: (found["kinds"], found["hits"]) for found in summary_in(folder)["findings"]}

    def program(folder, name):
        return json.loads((folder / "findings" / name / "case.json").read_text())["program"]

    first, second = tmp_path / "first", tmp_path / "second"
    conform("merge", WITHOUT_RECORDS, "--out", first, status=1)
    conform("merge", first, "--out", second, status=1)
    assert listed(second) == listed(WITHOUT_RECORDS)
    assert summary_in(second)["programs"] == summary_in(WITHOUT_RECORDS)["programs"]
    for name in listed(second):
        assert program(second, name) == program(WITHOUT_RECORDS, name)
        assert "to_static" in (second / "findings" / name / "repro.py").read_text()
        assert "repro case.json --report" in (second / "findings" / name / "report.md").read_text()
    conform("accept", second / "findings", "--corpus", tmp_path / "known", "--python=missing", status=0)


def test_a_finding_without_runs_keeps_the_title_of_its_report(conform, tmp_path, summary_in):
    """`unshared-view` loses sharing, but the title that release 0.3 put in its summary says the opposite."""

    def merged_titles(source, out):
        conform("merge", source, "--out", out, status=1)
        return {found["id"]: found["title"] for found in summary_in(out)["findings"]}

    titles = {
        "dropped-write": "paddle.jit.to_static leaves an input in another state than eager mode: `add_`",
        "unshared-view": "paddle.jit.to_static returns tensors that share memory differently than in "
        "eager mode: `view_as_real`",
    }
    assert merged_titles(WITHOUT_RECORDS, tmp_path / "first") == titles
    assert merged_titles(tmp_path / "first", tmp_path / "second") == titles

    bare = shutil.copytree(WITHOUT_RECORDS, tmp_path / "bare")
    (bare / "findings/unshared-view/report.md").unlink()
    (bare / "findings/dropped-write/report.md").write_text("No heading.\n")
    assert merged_titles(bare, tmp_path / "third") == {name: name for name in titles}


def test_a_merge_in_place_keeps_the_reports_of_findings_without_records(conform, tmp_path):
    out = shutil.copytree(WITHOUT_RECORDS, tmp_path / "out")
    conform("merge", RELEASE_0_2 / "finished", "--out", out, status=1)
    for name in ("dropped-write", "unshared-view"):
        report = Path("findings", name, "report.md")
        assert (out / report).read_text() == (WITHOUT_RECORDS / report).read_text()


def test_a_campaign_diagnoses_a_carried_finding_without_a_record(conform, tmp_path, summary_in, statuses_in):
    old, flags = tmp_path / "old", ["--fault=noop-alias", "--seed=1"]
    conform("fuzz", "--out", old, *flags, "--programs=300", status=1)
    summary = summary_in(old)
    summary["findings"][0] |= {"id": "old-name", "cause": None}
    (old / "summary.json").write_text(json.dumps(summary))
    (old / "findings/noop-alias/record.jsonl").unlink()
    (old / "findings/noop-alias").rename(old / "findings/old-name")
    conform("fuzz", "--out", tmp_path / "new", "--carry", old, *flags, "--programs=1", status=1)
    assert statuses_in(tmp_path / "new") == {"noop-alias": "new"}


def test_a_folder_from_before_release_0_2_is_refused_and_left_untouched(conform, write_case, tmp_path):
    old = tmp_path / "old"
    write_case(["x.add_(1)"], "old/findings/lost/case.json", target="builtin", faults=["drop-inplace"])
    summary = {"target": "builtin", "findings": [{"id": "lost", "kinds": ["mutation"]}]}
    (old / "summary.json").write_text(json.dumps(summary))

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in old.rglob("*")}

    before = contents()
    for command in (
        ["fuzz", "--programs=1", "--out", old],
        ["fuzz", "--programs=1", "--carry", old, "--out", tmp_path / "new"],
        ["merge", old, "--out", tmp_path / "new"],
        ["merge", RELEASE_0_2 / "finished", "--out", old],
        ["accept", old / "findings/lost", "--corpus", tmp_path / "new"],
    ):
        assert "before release 0.2" in conform(*command, status=2).stderr
    assert contents() == before
    assert not (tmp_path / "new").exists()
    conform("run", old / "findings", status=1)
