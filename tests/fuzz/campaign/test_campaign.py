import json
import re
import subprocess
import sys

import pytest

PADDLE_FAULTS = ["--dialect=paddle", "--fault=drop-inplace", "--fault=stale-view", "--fault=accept-illegal"]
DROPPED = ["--fault=drop-inplace"]
UNIFORM = [f"--without={feature}" for feature in ("observable", "novelty", "steering")]
EIGHT_FAULTS = (
    "gapped-write lost-offset noop-alias late-copy cse-across-write clobbered-result sunk-read early-reuse"
)


@pytest.fixture
def fuzz(conform, tmp_path):
    """Runs a campaign in tmp_path/out, and returns its summary."""

    def run(*args, status, out="out", seed=1):
        conform("fuzz", "--out", tmp_path / out, "--seed", seed, *args, status=status)
        return json.loads((tmp_path / out / "summary.json").read_text())

    return run


def hits(summary):
    return {finding["id"]: finding["hits"] for finding in summary["findings"]}


def statuses(summary):
    return {finding["id"]: finding["status"] for finding in summary["findings"]}


def statements(path):
    case = json.loads(path.read_text())
    return case.get("setup", []) + [line for line in case["program"] if not line.startswith("return")]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_common_fault_does_not_hide_the_rarer_ones(fuzz, tmp_path, seed):
    summary = fuzz(*PADDLE_FAULTS, "--programs=400", status=1, seed=seed)
    simulated = sorted(
        finding["cause"]["model"] for finding in summary["findings"] if finding["cause"]["model"]
    )
    assert simulated == ["accept-illegal", "drop-inplace", "stale-view"]
    assert {"dropped-write", "wrong-view-write", "accepted-write"} <= set(hits(summary))
    # The others come from the buffer reuse that these faults enable.
    assert len(summary["findings"]) <= 6
    for finding in hits(summary):
        assert len(statements(tmp_path / "out/findings" / finding / "case.json")) <= 4


def test_eight_faults_at_once_give_eight_to_ten_findings(fuzz):
    summary = fuzz(*(f"--fault={fault}" for fault in EIGHT_FAULTS.split()), "--programs=1500", status=1)
    assert set(EIGHT_FAULTS.split()) <= {finding["cause"]["model"] for finding in summary["findings"]}
    assert len(summary["findings"]) <= 10


@pytest.mark.slow
def test_without_simulated_bugs_each_fault_is_found_with_few_duplicates(fuzz, conform, tmp_path):
    faults = ["gapped-write", "noop-alias", "cse-across-write", "clobbered-result"]
    summary = fuzz(*(f"--fault={fault}" for fault in faults), "--programs=800", "--without=models", status=1)
    assert {finding["cause"]["model"] for finding in summary["findings"]} == {""}
    for fault in faults:
        conform(tmp_path / "out/findings", f"--fault={fault}", status=1)
    assert len(summary["findings"]) <= 4 * len(faults)


def test_a_report_gives_the_steps_the_ops_the_pass_and_the_hits(fuzz, tmp_path):
    summary = fuzz("--fault=cse-across-write", "--programs=600", status=1)
    [finding] = summary["findings"]
    report = (tmp_path / "out/findings/cse-across-write/report.md").read_text()
    assert re.search(
        r"1\. any computation of (.*) \(whose result is unused\)\n  2\. any write to \1\n", report
    )
    assert "`add_`" in report.split("that triggered it: ")[1].splitlines()[0]
    assert "when `merge-common` is switched off" in report
    assert f"Programs that hit it: {finding['hits']}." in report


def test_a_known_cause_is_steered_away_from_but_still_tested(fuzz):
    steered, free = (
        hits(fuzz(*DROPPED, "--programs=1000", *flags, status=1))["dropped-write"]
        for flags in ([], ["--without=steering"])
    )
    assert 5 < steered < free / 5


def test_an_accepted_cause_keeps_its_id_and_is_reported_when_fixed(fuzz, conform, tmp_path):
    # Without simulated bugs, the id comes from whichever minimal case the seed finds first.
    flags = ["--fault=late-copy", "--without=models", "--programs=500"]
    first = fuzz(*flags, status=1, out="first")["findings"][0]["id"]
    conform("accept", tmp_path / "first/findings", "--corpus", tmp_path / "corpus", "--issue=u", status=0)
    (tmp_path / f"corpus/{first}.json").rename(tmp_path / "corpus/0 renamed.json")
    conform("fuzz", "--out", tmp_path / "out", "--seed=2", *flags, "--corpus", tmp_path / "corpus")
    again = json.loads((tmp_path / "out/summary.json").read_text())
    assert (statuses(again)[first], again["findings"][0]["issue"]) == ("known", "u")
    assert hits(again)[first] > 1

    mended = fuzz(*flags, "--disable-pass=remove-noops", "--corpus", tmp_path / "corpus", status=0)
    assert mended["findings"] == []
    path = str(tmp_path / "corpus/0 renamed.json")
    assert {"id": first, "case": path, "issue": "u", "target": "builtin"} in mended["fixed"]


def test_accept_can_record_a_cause_and_a_damaged_one_is_named(conform, write_case, tmp_path):
    path = write_case(["y = x.abs()", "z = y * 1", "return z, y"], "twins.json", faults=["noop-alias"])
    conform("accept", path, "--corpus", tmp_path / "corpus", "--diagnose", status=0)
    case = json.loads((tmp_path / "corpus/twins.json").read_text())
    cause = case["known"]["builtin"]["cause"]
    assert (cause["id"], cause["passes"]) == ("noop-alias", ["remove-noops"])

    cause["showings"][0]["steps"][0]["memory"] = 99
    (tmp_path / "corpus/twins.json").write_text(json.dumps(case))
    done = conform(
        "fuzz", "--out", tmp_path / "out", "--programs=5", "--corpus", tmp_path / "corpus", status=2
    )
    assert "twins.json: known: builtin: cause: showings: steps: memory: expected an integer" in done.stderr


def test_an_accepted_unreduced_finding_hides_no_other_bug(fuzz, conform, tmp_path):
    flags = ["--programs=300", "--no-reduce", "--without=models"]
    fuzz("--fault=gapped-write", *flags, status=1, out="first")
    conform("accept", tmp_path / "first/findings", "--corpus", tmp_path / "corpus", status=0)
    both = ["--fault=gapped-write", "--fault=clobbered-result", "--corpus", tmp_path / "corpus"]
    assert statuses(fuzz(*both, *flags, status=1))["unreduced-wrong"] == "new"


def test_a_bug_stays_known_if_its_case_has_a_dtype_that_is_not_tested(fuzz, conform, tmp_path):
    flags = ["--fault=noop-alias", "--programs=300", "--without=steering"]
    fuzz(*flags, "--dtype=float32", status=1, out="first")
    conform("accept", tmp_path / "first/findings", "--corpus", tmp_path / "corpus", status=0)
    flags += ["--dtype=int64", "--corpus", tmp_path / "corpus"]
    assert hits(fuzz(*flags, status=0))["noop-alias"] > 1
    fuzz(*flags, "--ignore-known", status=1, out="ignoring")


def test_both_bugs_of_a_known_case_are_known(fuzz, write_case, tmp_path):
    known = {"builtin": {"status": "open", "kinds": ["value", "mutation", "alias"]}}
    lines = ["y = x.abs()", "z = y * 1", "w = x * 2", "w.neg_()", "return y, z, w"]
    write_case(lines, "corpus/two.json", known=known)
    summary = fuzz(
        *DROPPED, "--fault=noop-alias", "--programs=200", "--corpus", tmp_path / "corpus", status=0
    )
    assert statuses(summary) == {"dropped-write": "known", "noop-alias": "known"}


@pytest.mark.slow
def test_no_fault_hides_behind_eight_known_ones(fuzz, conform, tmp_path):
    known = "strided-write lost-offset expanded-result noop-alias cse-across-write clobbered-result sunk-read"
    faults = [f"--fault={fault}" for fault in [*known.split(), "early-reuse"]]
    night = [*faults, "--programs=1500", "--corpus", tmp_path / "corpus"]
    fuzz(*faults, "--programs=4000", status=1, out="first")
    conform("accept", tmp_path / "first/findings", "--corpus", tmp_path / "corpus", status=0)
    fuzz(*night, status=0, seed=2)
    for fault in ("gapped-write", "late-copy", "copy-back-alias", "overlapping-read", "dtype-view-read"):
        fuzz(*night, f"--fault={fault}", status=1, seed=2, out=fault)


def test_a_finding_leads_with_its_title(conform, tmp_path, summary_in):
    done = conform("fuzz", "--out", tmp_path, "--fault=late-copy", "--programs=500", "--seed=1", status=1)
    [finding] = summary_in(tmp_path)["findings"]
    title = finding["title"]
    assert title in done.stdout.splitlines()
    assert f'message="{title} (' in (tmp_path / "junit.xml").read_text()
    assert f"### {title}" in (tmp_path / "summary.md").read_text()
    assert (tmp_path / "findings/late-copy/report.md").read_text().splitlines()[0].endswith(f": {title}")


def test_only_findings_of_the_given_harm_fail_a_campaign_and_its_merge(fuzz, conform, tmp_path):
    flags = ["--fault=accept-illegal", "--programs=300"]
    summary = fuzz(*flags, "--fail-on=wrong-result", status=0)
    assert statuses(summary) == {"accepted-write": "new"}
    assert 'failures="0"' in (tmp_path / "out/junit.xml").read_text()
    conform("merge", tmp_path / "out", "--out", tmp_path / "merged", status=0)

    fuzz(*flags, "--fail-on", summary["findings"][0]["harm"], status=1, out="strict")
    conform("merge", tmp_path / "out", tmp_path / "strict", "--out", tmp_path / "both", status=1)
    fuzz(*flags, *DROPPED, "--fail-on=wrong-result", status=1, out="wrong")
    assert "did you mean 'crash'" in conform("fuzz", "--out", tmp_path, "--fail-on=crsh", status=2).stderr


def test_a_campaign_runs_with_its_features_switched_off(fuzz):
    features = "packing shortcuts observable novelty steering cheap-reduction models blame generalizing"
    flags = [f"--without={feature}" for feature in features.split()]
    assert "without=steering" in fuzz(*DROPPED, *flags, "--programs=30", status=1)["checkpoint"]["setup"]


@pytest.mark.parametrize("name", ["prediction", "mutation", "thrift", "yields"])
def test_a_removed_feature_switch_is_an_unknown_name(conform, tmp_path, name):
    done = conform("fuzz", "--out", tmp_path / "out", "--programs=1", f"--without={name}", status=2)
    assert re.search(f"--without: unknown .* '{name}'", done.stderr)
    assert not (tmp_path / "out").exists()


def test_an_unknown_feature_switch_is_refused(conform, tmp_path):
    assert "did you mean 'packing'" in conform("fuzz", "--out", tmp_path, "--without=packng", status=2).stderr


@pytest.mark.slow
def test_every_divergence_is_matched_or_counted_and_every_finding_replays(fuzz, conform_json, tmp_path):
    summary = fuzz(*PADDLE_FAULTS, "--programs=500", status=1)
    assert sum(summary["verdicts"].values()) == summary["programs"] == 500
    assert sum(hits(summary).values()) + summary["unreduced"] >= summary["verdicts"]["diverge"]
    assert max(hits(summary).values()) <= summary["verdicts"]["diverge"]
    assert {path.name for path in (tmp_path / "out/findings").iterdir()} == set(hits(summary))
    assert not list((tmp_path / "out").rglob(".*"))
    for finding in summary["findings"]:
        [replay] = conform_json(tmp_path / "out/findings" / finding["id"], status=1)
        assert replay["kinds"] == finding["kinds"]


def test_a_seed_and_a_count_replay_exactly(fuzz, tmp_path):
    first, second = (fuzz(*DROPPED, "--programs=400", status=1, out=out) for out in "ab")
    assert hits(first) == hits(second)
    for finding in hits(first):
        texts = {(tmp_path / out / "findings" / finding / "case.json").read_text() for out in "ab"}
        assert len(texts) == 1


def test_the_programs_do_not_depend_on_the_number_of_jobs(fuzz):
    one, three = (fuzz(*DROPPED, *UNIFORM, "--programs=600", "--jobs", jobs, status=1) for jobs in (1, 3))
    assert one["verdicts"] == three["verdicts"]
    assert sum(hits(three).values()) + three["unreduced"] == three["verdicts"]["diverge"]


def test_time_ends_a_campaign(fuzz):
    summary = fuzz(*DROPPED, "--time=1s", status=1)
    assert summary["seconds"] >= 1
    assert 0 < summary["reduction_seconds"] < summary["seconds"]


def test_no_reduce_leaves_findings_unreduced(fuzz):
    summary = fuzz(*DROPPED, "--programs=300", "--no-reduce", status=1)
    assert summary["reduction_seconds"] == 0
    assert all(finding.startswith("unreduced-") for finding in hits(summary))
    assert sum(hits(summary).values()) == summary["verdicts"]["diverge"]


@pytest.mark.slow
def test_accepted_findings_hide_no_other_fault(fuzz, conform, tmp_path):
    fuzz("--fault=noop-alias", "--programs=1000", status=1, out="first")
    conform("accept", *(tmp_path / "first/findings").iterdir(), "--corpus", tmp_path / "corpus", status=0)
    again = ["--fault=noop-alias", "--programs=1000", "--corpus", tmp_path / "corpus"]
    assert set(statuses(fuzz(*again, status=0)).values()) == {"known"}
    assert set(statuses(fuzz(*again, "--ignore-known", status=1)).values()) == {"new"}
    assert statuses(fuzz(*again, "--fault=accept-illegal", status=1))["accepted-write"] == "new"


def test_a_known_case_need_not_be_minimal(fuzz, write_case, tmp_path):
    known = {"builtin": {"status": "open", "kinds": ["value", "mutation"]}}
    write_case(["y = x * 2", "x.add_(y)", "z = x.sum()", "return z"], "corpus/long.json", known=known)
    summary = fuzz(
        *DROPPED, "--fault=noop-alias", "--programs=300", "--corpus", tmp_path / "corpus", status=1
    )
    assert statuses(summary) == {"dropped-write": "known", "noop-alias": "new"}


def test_a_fixed_case_that_diverges_again_is_new_whatever_else_is_known(fuzz, write_case, tmp_path):
    for name, status in (("open", "open"), ("came back", "fixed")):
        known = {"builtin": {"status": status, "kinds": ["mutation"]}}
        write_case(["x.neg_()"], f"corpus/{name}.json", known=known)
    summary = fuzz(*DROPPED, "--programs=1", "--corpus", tmp_path / "corpus", status=1)
    assert statuses(summary)["corpus-came-back"] == "new"


def test_a_malformed_case_does_not_stop_the_campaign(conform, write_case, tmp_path):
    write_case(["y = x.ad(1)"], "corpus/bad.json")
    write_case(["y = x.add(1)"], "corpus/good.json")
    done = conform(
        "fuzz", "--out", tmp_path / "out", "--programs=5", "--corpus", tmp_path / "corpus", status=2
    )
    assert "bad.json: program line 1" in done.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["programs"] == 6


def test_bad_paths_are_refused_before_anything_is_written(conform, tmp_path):
    done = conform("fuzz", "--out", tmp_path / "out", "--programs=5", "--corpus", tmp_path / "typo", status=2)
    assert "typo" in done.stderr
    assert not (tmp_path / "out").exists()
    (tmp_path / "file").write_text("mine")
    assert "file" in conform("fuzz", "--out", tmp_path / "file", "--programs=5", status=2).stderr
    assert (tmp_path / "file").read_text() == "mine"


def test_a_second_campaign_keeps_what_the_folder_holds(fuzz, tmp_path):
    fuzz(*DROPPED, "--programs=100", status=1)
    notes = tmp_path / "out/findings/dropped-write/notes.txt"
    notes.write_text("mine")
    fuzz(*DROPPED, "--programs=100", status=1, seed=2)
    assert fuzz("--programs=100", status=0)["findings"] == []
    assert notes.read_text() == "mine"


@pytest.mark.framework
def test_paddles_three_bugs_give_separate_small_reproducible_findings(
    fuzz, write_case, root, binary, paddle_python, tmp_path
):
    # Each program has the common bug, a dropped update, and two have a rarer one as well.
    inputs = {name: {"dtype": "float64", "shape": [3, 4], "data": list(range(12))} for name in "ab"}
    endings = {
        "common": ["s = b.sum()", "return s"],
        "stale": ["v = a.transpose(0, 1)", "a[1] = 50", "s = v.sum(0)", "return b, s"],
        "illegal": ["c = a * 2", "row = a.sum(0)", "row.add_(c)", "return b"],
    }
    for name, ending in endings.items():
        write_case(["b.mul_(a)", *ending], f"corpus/{name}.json", inputs=inputs)
    paddle = ["--target=paddle", "--python", paddle_python]
    one_program = ["--programs=1", "--op=neg", "--statements=1", "--illegal=0"]
    summary = fuzz(*paddle, "--corpus", tmp_path / "corpus", *one_program, status=1)
    assert {"dropped-write", "wrong-view-write", "accepted-write"} <= set(hits(summary))

    check = [sys.executable, root / "scripts/check_paddle_campaign.py", "--binary", binary]
    done = subprocess.run(
        [*check, "--python", paddle_python, tmp_path / "out"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.framework
@pytest.mark.parametrize(
    ("target", "blamed"),
    [
        ("paddle", {"result-overwrites-input-after-setitem": ("", ["inplace"])}),
        (
            "torch-aot",
            {
                "view-of-aliased-input-loses-offset": ("aot_eager", ["view-replay"]),
                "polygamma-in-place": ("aot_eager", []),
            },
        ),
    ],
)
def test_real_bugs_are_traced_to_their_pass_and_matched_to_the_corpus(
    fuzz, conform, request, root, tmp_path, target, blamed
):
    framework = target.split("-")[0]
    flags = ["--target", target, "--python", request.getfixturevalue(f"{framework}_python")]
    cases = [root / "corpus" / framework / f"{name}.json" for name in blamed]
    conform("accept", *cases, "--diagnose", "--corpus", tmp_path / "corpus", *flags, status=0)
    for name, blame in blamed.items():
        case = json.loads((tmp_path / f"corpus/{name}.json").read_text())
        cause = case.pop("known")[target]["cause"]
        assert (cause["stage"], cause["passes"]) == blame
        (tmp_path / f"corpus/{name}.json").write_text(json.dumps(case))

    # Without their records they are like generated programs, and the shipped corpus has to recognize them.
    corpora = ["--corpus", root / "corpus" / framework, "--corpus", tmp_path / "corpus"]
    summary = fuzz(
        *flags,
        *corpora,
        "--programs=1",
        "--op=neg",
        "--statements=1",
        "--illegal=0",
        status=0,
    )
    for path in cases:
        assert hits(summary)[json.loads(path.read_text())["known"][target]["cause"]["id"]] >= 2


@pytest.mark.framework
def test_the_corpus_knows_other_forms_of_paddles_bugs(conform, paddle_python, root, write_case, tmp_path):
    block = {"args": ["p"], "program": ["t = p.tile([2])", "t[0] = 7.0", "return t"], "transforms": ["grad"]}
    write_case(["return ops.f(x)"], "forms/grad.json", format=2, custom_ops={"f": block})
    vector = {"x": {"dtype": "float32", "shape": [2], "data": [1, 2]}}
    write_case(["v = x.squeeze(0)", "t = stack([x, v])"], "forms/rank.json", inputs=vector, dynamic=True)
    # This crash is only a consequence: the write detaches the operand whose gradient `prelu` then computes.
    leaves = {name: {"dtype": "float32", "shape": [1], "data": [1], "requires_grad": True} for name in "xy"}
    lines = ["with no_grad():", "    x[...] = 2", "return F.prelu(x, y)"]
    write_case(lines, "forms/state.json", format=2, inputs=leaves, backward=True)
    flags = ["--target=paddle", "--python", paddle_python, "--corpus", root / "corpus/paddle"]
    flags += ["--corpus", tmp_path / "forms", "--programs=1", "--op=neg", "--statements=1", "--illegal=0"]
    printed = conform("fuzz", *flags, "--seed=1", "--out", tmp_path / "out", status=0).stdout
    counts = hits(json.loads((tmp_path / "out/summary.json").read_text()))
    assert counts["derivative-ignores-setitem"] == counts["dynamic-squeeze-guesses-rank"] == 2
    assert "derivative-ignores-setitem" not in printed, "known bugs would bury the new ones in a log"


@pytest.mark.framework
def test_the_shipped_corpus_gives_no_new_finding_on_inductor(fuzz, torch_python, root):
    # A case that is recorded only for other targets would fail every user's first campaign.
    flags = ["--target=torch-inductor", "--python", torch_python, "--corpus", root / "corpus/torch"]
    summary = fuzz(*flags, "--programs=1", "--op=neg", "--statements=1", "--illegal=0", status=0)
    assert len(summary["findings"]) > 100
