import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

SHORT = ["--", "--programs=5", "--seed=1"]
DIVERGES = {
    "program": ["x.add_(x)", "y = x + 1", "return y"],
    "faults": ["drop-inplace"],
    "dialect": "paddle",
}
FIXED = {"status": "fixed", "kinds": ["value"]}


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def night(root, binary, tmp_path):
    (tmp_path / "known causes").mkdir()

    def run(*flags, status, binary=binary):
        command = [
            root / "scripts/nightly.sh",
            "--state",
            "state é",
            "--corpus=known causes",
            "--libfuzzer=0",
        ]
        missing = {f"CONFORM_{name}_PYTHON": str(tmp_path / f"missing-{name.lower()}") for name in ("PADDLE", "TORCH", "EXECUTORCH")}
        env = os.environ | missing | {"CONFORM_BINARY": str(binary)}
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

    # A target that doesn't start fails the run, but earlier findings are kept.
    other = ["--targets=paddle builtin", "--shards=1", "--", "--programs=1", "--seed=1"]
    night(*other, status=3)
    assert summary_in(report)["faults"] == []
    assert statuses_in(report)["gapped-write"] == "new"

    conform("accept", report / "findings/gapped-write", "--corpus", corpus, status=0)
    night("--only=shard-7", *flags, "--programs=1", status=0)
    night("--only=merge", status=0)


@pytest.mark.parametrize(
    "flag",
    [
        "--shards=0",
        "--only=all",
        "--targets=../x",
        "--corpus=nowhere",
        "--tim=1",
        "--targets= ",
        "--only=libfuzzer",
    ],
)
def test_a_wrong_flag_is_refused_before_anything_is_made(night, tmp_path, flag):
    assert flag.split("=")[0] in night(flag, status=2).stderr
    assert not (tmp_path / "state é").exists()


@pytest.mark.parametrize("folder", ["", "builtin", "by/team", "linked", "builtin/linked"])
def test_the_replay_finds_a_case_in_any_layout(night, write_case, tmp_path, folder):
    write_case(["return x"], "known causes/builtin/agrees.json", target="builtin")
    if folder.endswith("linked"):
        (tmp_path / "elsewhere").mkdir()
        (tmp_path / "known causes" / folder).symlink_to(tmp_path / "elsewhere")
    write_case(name=f"known causes/{folder}/got worse.json", target="builtin", **DIVERGES)
    assert "got worse.json: diverge" in night("--only=replay", "--targets=builtin", status=1).stdout


def test_the_replay_runs_each_case_where_it_is_meant_to(night, write_case, tmp_path):
    cases = {
        "own": {"target": "torch-inductor", "known": {"torch-inductor": FIXED}},
        "also": {"target": "torch-inductor", "known": {"torch-aot": FIXED, "torch-export": FIXED}},
        "recorded": {"known": {"torch-export": FIXED}},
        "anywhere": {},
        "other": {"target": "paddle"},
        "paddle/by-folder": {},
        "by-dialect": {"dialect": "paddle"},
    }
    for name, keys in cases.items():
        write_case(["return x"], f"known causes/{name}.json", **keys)
    # No framework starts here, but the reports say where each case was sent.
    done = night("--only=replay", "--targets=torch-aot", status=3)
    assert {
        (os.path.basename(case.get("file")), case.get("classname"))
        for path in tmp_path.glob("state é/replay/*/junit.xml")
        for case in ElementTree.parse(path).iterfind(".//testcase[@file]")
    } == {
        ("own.json", "torch-inductor"),
        ("also.json", "torch-inductor"),
        ("also.json", "torch-aot"),
        ("recorded.json", "torch-export"),
        ("anywhere.json", "torch-aot"),
    }
    left_out = done.stdout.split("other frameworks: 3\n")[1]
    assert all(f"{name}.json" in left_out for name in ("other", "by-folder", "by-dialect"))


def test_a_runtimes_cases_are_replayed_only_on_request_and_a_missing_runtime_fails(night, write_case, tmp_path):
    for name in ("executorch", "openvino"):
        write_case(["return x"], f"known causes/torch/{name}.json", target=f"torch-{name}")
    done = night("--only=replay", "--targets=torch-executorch", status=3)
    assert [path.name for path in tmp_path.glob("state é/replay/*")] == ["on-torch-executorch"]
    assert f"{tmp_path}/missing-executorch" in done.stderr
    assert "openvino.json" in done.stdout.split("other frameworks: 1\n")[1]


def test_the_replay_fails_if_no_case_is_replayed(night, write_case):
    assert "nothing was replayed" in night("--only=replay", "--targets=builtin", status=2).stderr
    write_case(["return x"], "known causes/a.json", target="paddle")
    assert "nothing was replayed" in night("--targets=builtin", "--shards=1", *SHORT, status=2).stderr


@pytest.mark.parametrize(
    "text", ["{", "[]", json.dumps({"target": "troch-aot"}), json.dumps({"known": {"troch": FIXED}}), None]
)
def test_a_file_that_is_not_a_case_fails_the_replay(night, write_case, tmp_path, text):
    write_case(["return x"], "known causes/good.json", target="builtin")
    bad = tmp_path / "known causes/bad.json"
    bad.write_text(text) if text else bad.symlink_to("gone")
    done = night("--only=replay", "--targets=builtin", status=2)
    assert "bad.json" in done.stderr
    assert "good.json: agree" in done.stdout


def test_a_replay_that_compares_too_little_fails(night, write_case, tmp_path):
    write_case(["y = x * 1e30", "z = y.to(int32)", "return z"], "known causes/undefined.json")
    assert "only 0 of 1 case" in night("--only=replay", "--targets=builtin", status=2).stderr
    idle = write_program(tmp_path / "idle", "true")
    assert "wrote no report" in night("--only=replay", "--targets=builtin", status=2, binary=idle).stderr


def test_a_mistyped_target_fails_the_replay(night, write_case):
    write_case(["return x"], "known causes/a.json", target="builtin")
    assert "torch-inductor" in night("--only=replay", "--targets=builtin torch-inducter", status=2).stderr


def test_a_shard_gets_the_cases_beside_its_frameworks_folder(night, write_case, tmp_path, summary_in):
    for name in ("builtin/a", "beside", "more/b", "paddle/c"):
        write_case(["return x"], f"known causes/{name}.json")
    night("--only=shard-1", "--targets=builtin", *SHORT, status=0)
    assert summary_in(tmp_path / "state é/shards/builtin-1")["programs"] == 5 + 3


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        (["--targets=builtin", "--shards=2"], "shard builtin-2 is missing"),
        (["--shards=2"], "shard builtin-2 is missing"),
        (["--targets=builtin paddle"], "every shard of paddle is missing"),
    ],
)
def test_a_missing_shard_fails_the_merge_and_shows_in_its_reports(night, tmp_path, flags, sentence):
    night("--only=shard-1", "--targets=builtin", *SHORT, status=0)
    assert sentence in night("--only=merge", *flags, status=2).stderr
    suite = ElementTree.parse(tmp_path / "state é/report/junit.xml").find("testsuite")
    assert ([error.text for error in suite.iter("error")], suite.get("errors")) == ([sentence], "1")
    for report in ("index.html", "summary.md", "summary.json"):
        assert sentence in (tmp_path / "state é/report" / report).read_text()


def test_last_nights_shard_is_not_reused_for_a_missing_one(night):
    flags = ["--targets=builtin", "--shards=2"]
    for there, missing in ((1, 2), (2, 1)):
        night(f"--only=shard-{there}", *flags, *SHORT, status=0)
        assert f"builtin-{missing} is missing" in night("--only=merge", *flags, status=2).stderr
    for number in (1, 2):
        night(f"--only=shard-{number}", *flags, *SHORT, status=0)
    night("--only=merge", *flags, status=0)


def test_a_shard_that_wrote_no_summary_fails(night, binary, tmp_path):
    # A sanitizer or a wrapper may exit with 1, which is also the status of a campaign that found a new cause.
    dies = write_program(tmp_path / "dies", f'[[ $* != *builtin-2\\ * ]] || exit 1; exec "{binary}" "$@"')
    sentence = "shard builtin-2 wrote no summary"
    assert sentence in night("--targets=builtin", "--shards=2", *SHORT, status=2, binary=dies).stderr
    assert sentence in night("--only=shard-2", "--targets=builtin", *SHORT, status=2, binary=dies).stderr
    night("--only=shard-1", "--targets=builtin", *SHORT, status=0)
    assert sentence in night("--only=merge", status=2).stderr


@pytest.mark.parametrize(
    ("log", "ends", "status"),
    [
        ("Done 12 runs in 1 second(s)", 0, 0),
        ("==1== libFuzzer: run interrupted; exiting", 72, 2),
        ("INFO: exiting as requested", 0, 2),
        ("SUMMARY: libFuzzer: deadly signal", 77, 1),
        ("SUMMARY: AddressSanitizer: heap-use-after-free", 0, 1),
    ],
)
def test_libfuzzer_passes_only_if_each_run_finishes(root, tmp_path, log, ends, status):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(root / "scripts/libfuzzer.sh", tmp_path / "scripts")
    write_program(tmp_path / "bin/cmake", "true")
    for name in ("differential", "roundtrip"):
        write_program(tmp_path / f"build-fuzz/fuzz-{name}", "echo 'Done 12 runs in 1 second(s)'")
    write_program(tmp_path / "build-fuzz/fuzz-parser", f"echo '{log}'; exit {ends}")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    done = subprocess.run([script, "4"], env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("parser" in done.stderr) == (status != 0)
