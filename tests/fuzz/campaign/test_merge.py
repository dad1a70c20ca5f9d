import json
import shutil
from pathlib import Path

import pytest

PADDLE_CAMPAIGN = Path(__file__).parent / "release-0.3/merged"


@pytest.fixture(scope="module")
def shards(conform, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for seed, other in ((1, "noop-alias"), (2, "late-copy")):
        flags = ["--fault=cse-across-write", f"--fault={other}", "--programs=500", f"--seed={seed}"]
        conform("fuzz", "--out", folder / str(seed), *flags, status=1)
    return folder / "1", folder / "2"


def hits(summary):
    return {finding["id"]: finding["hits"] for finding in summary["findings"]}


def length(path):
    case = json.loads(path.read_text())
    return len(case.get("setup", [])) + sum(not line.startswith("return") for line in case["program"])


def test_findings_are_merged_by_cause_and_counts_add_up(conform, conform_json, shards, tmp_path, summary_in):
    conform("merge", *shards, "--out", tmp_path, status=1)
    one, two, merged = map(summary_in, [*shards, tmp_path])
    assert hits(merged) == {
        name: hits(one).get(name, 0) + hits(two).get(name, 0) for name in hits(one) | hits(two)
    }
    assert (merged["programs"], sum(merged["verdicts"].values())) == (1000, 1000)
    assert [campaign["seed"] for campaign in merged["campaigns"]] == [1, 2]
    assert (
        f"Programs that hit it: {hits(merged)['cse-across-write']}."
        in (tmp_path / "findings/cse-across-write/report.md").read_text()
    )
    assert {line["status"] for line in conform_json(tmp_path / "findings", status=1)} == {"new"}


def test_one_cause_under_two_names_keeps_its_smallest_case(conform, write_case, tmp_path, summary_in):
    conform("fuzz", "--out", tmp_path / "small", "--fault=noop-alias", "--programs=300", "--seed=1", status=1)
    large = tmp_path / "large"
    shutil.copytree(tmp_path / "small", large)
    shutil.rmtree(large / "findings")
    summary = summary_in(large)
    summary["findings"][0]["id"] = summary["findings"][0]["cause"]["id"] = "other-name"
    summary["campaigns"][0]["id"] = "another"
    (large / "summary.json").write_text(json.dumps(summary))
    lines = ["a = x.abs()", "b = a.neg()", "c = b * 1", "return b, c"]
    write_case(lines, "large/findings/other-name/case.json", target="builtin", faults=["noop-alias"])

    conform("merge", large, tmp_path / "small", "--out", tmp_path / "merged", status=1)
    [finding] = (tmp_path / "merged/findings").iterdir()
    assert length(finding / "case.json") == length(tmp_path / "small/findings/noop-alias/case.json") < 3


def test_a_campaign_counts_once_however_often_it_is_given(conform, shards, tmp_path, summary_in):
    whole, steps = tmp_path / "whole", tmp_path / "steps"
    conform("merge", *shards, "--out", whole, status=1)
    for inputs in ([shards[0]], [shards[1]], [shards[1], shards[1]], [*shards, steps], [whole, shards[0]]):
        conform("merge", *inputs, "--out", steps, status=1)
        if inputs != [shards[0]]:
            assert (summary_in(steps)["programs"], hits(summary_in(steps))) == (1000, hits(summary_in(whole)))


def test_the_corpus_is_pruned_and_still_agrees(conform, shards, tmp_path, write_case):
    mine = write_case(["return x"], "corpus/mine.json")
    conform("merge", *shards, "--out", tmp_path, status=1)
    sizes = [len(list((folder / "corpus").iterdir())) for folder in (*shards, tmp_path)]
    assert min(sizes[:2]) / 2 < sizes[2] < sum(sizes[:2]) * 0.9
    assert mine.exists()
    conform(tmp_path / "corpus", status=0)


def test_a_finding_accepted_after_its_campaign_is_known_in_the_merge(conform, shards, tmp_path, statuses_in):
    conform("merge", *shards, "--out", tmp_path / "before", status=1)
    conform("accept", tmp_path / "before/findings", "--corpus", tmp_path / "corpus", status=0)
    conform("merge", *shards, "--out", tmp_path / "after", "--corpus", tmp_path / "corpus", status=0)
    assert statuses_in(tmp_path / "after") == dict.fromkeys(statuses_in(tmp_path / "before"), "known")


def test_a_damaged_finding_is_named_and_the_rest_is_merged(conform, shards, tmp_path, statuses_in):
    shutil.copytree(shards[0], tmp_path / "shard")
    (tmp_path / "shard/findings/noop-alias/record.jsonl").write_text("{")
    done = conform("merge", tmp_path / "shard", "--out", tmp_path / "out", status=2)
    assert "noop-alias/record.jsonl: not valid JSON" in done.stderr
    assert set(statuses_in(tmp_path / "out")) == set(statuses_in(shards[0])) - {"noop-alias"}


def test_carried_findings_that_nobody_retired_stay(conform, shards, tmp_path, summary_in):
    carry = ["--carry", PADDLE_CAMPAIGN, "--carry", shards[1]]
    conform("merge", shards[0], *carry, "--out", tmp_path, status=1)
    assert hits(summary_in(tmp_path)) == (
        hits(summary_in(shards[1])) | hits(summary_in(shards[0])) | hits(summary_in(PADDLE_CAMPAIGN))
    )
    assert summary_in(tmp_path)["programs"] == 500


@pytest.mark.parametrize("in_place", [False, True])
def test_a_finding_that_a_later_campaign_retired_is_dropped(
    conform, shards, tmp_path, summary_in, statuses_in, in_place
):
    earlier, shard = tmp_path / "earlier", tmp_path / "shard"
    conform("merge", shards[0], "--out", earlier, status=1)
    flags = ["--fault=cse-across-write", "--fault=noop-alias", "--disable-pass=remove-noops", "--programs=1"]
    conform("fuzz", "--out", shard, "--carry", earlier, *flags, "--seed=3", status=1)
    out = earlier if in_place else tmp_path / "out"
    conform("merge", shard, "--out", out, *([] if in_place else ["--carry", earlier]), status=1)
    shutil.rmtree(shard)
    assert set(statuses_in(out)) == set(statuses_in(shards[0])) - {"noop-alias"}
    [fixed] = summary_in(out)["fixed"]
    assert (fixed["id"], Path(fixed["case"]).exists()) == ("noop-alias", True)


def test_two_findings_of_one_campaign_stay_two(conform, shards, tmp_path, summary_in, statuses_in):
    twins = tmp_path / "twins"
    shutil.copytree(shards[0], twins)
    shutil.copytree(twins / "findings/noop-alias", twins / "findings/twin")
    summary = summary_in(twins)
    [finding] = [finding for finding in summary["findings"] if finding["id"] == "noop-alias"]
    summary["findings"].insert(0, finding | {"id": "twin", "cause": finding["cause"] | {"id": "twin"}})
    summary["campaigns"][0]["id"] = "another"
    (twins / "summary.json").write_text(json.dumps(summary))
    conform("merge", shards[0], twins, "--out", tmp_path / "out", status=1)
    assert set(statuses_in(tmp_path / "out")) == {"twin", *statuses_in(shards[0])}


def test_a_merged_finding_keeps_the_traceback(conform, shards, tmp_path):
    shard = shutil.copytree(shards[0], tmp_path / "shard")
    record = Path("findings/noop-alias/record.jsonl")
    (shard / record).write_text(json.dumps(json.loads((shard / record).read_text()) | {"traceback": "in f"}))
    conform("merge", shard, "--out", tmp_path / "night", status=1)
    assert json.loads((tmp_path / "night" / record).read_text())["traceback"] == "in f"


def test_a_campaign_that_has_called_thousands_of_ops_opens(conform, summary_in, tmp_path):
    out = tmp_path / "out"
    conform("fuzz", "--programs", 30, "--seed", 1, "--out", out, status=0)
    summary = summary_in(out)
    summary["exercised"]["calls"] = {f"op{number}": 1 for number in range(3000)}
    (out / "summary.json").write_text(json.dumps(summary))
    conform("merge", out, "--out", tmp_path / "merged", status=0)
    assert len(summary_in(tmp_path / "merged")["exercised"]["calls"]) == 3000


def test_a_pattern_has_fired_if_it_fired_in_any_campaign(conform, shards, tmp_path, summary_in):
    copies = [shutil.copytree(shard, tmp_path / shard.name) for shard in shards]
    for copy, fired, other in zip(copies, "ab", "ba"):
        patterns = {"registered": 5, "enabled": 3, "fired": [fired], "not_fired": [other, "c"]}
        (copy / "summary.json").write_text(json.dumps(summary_in(copy) | {"patterns": patterns}))
    conform("merge", *copies, "--out", tmp_path / "all", status=1)
    expected = {"registered": 5, "enabled": 3, "fired": ["a", "b"], "not_fired": ["c"]}
    assert summary_in(tmp_path / "all")["patterns"] == expected
    assert "2 of the compiler's 3 enabled" in (tmp_path / "all/index.html").read_text()
    assert "patterns" not in summary_in(shards[0])
