"""Workers contain crashes, hangs and stray output, and leave no process or file behind."""

import os
import signal
import subprocess

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def calling(write_case):
    return lambda op, name=None: write_case([f"y = {op}(x)", "return y"], name=f"{name or op}.json")


def test_a_crash_affects_only_one_program(run_on, planted, calling):
    cases = [calling("sin"), calling("neg"), calling("exp"), calling("neg", "last")]
    in_static, after, in_eager, last = run_on("paddle", *cases, env=planted, status=1)
    assert (in_static["kinds"], in_static["side"]) == (["crash"], "static")
    assert in_static["static"] == {"error": "killed by SIGSEGV"}
    assert "outputs" in in_static["eager"]
    assert (in_eager["kinds"], in_eager["side"]) == (["crash"], "eager")
    assert after["verdict"] == last["verdict"] == "agree"


def test_a_hang_affects_only_one_program_and_is_confirmed_at_ten_times_the_limit(run_on, planted, calling):
    hung, after = run_on("paddle", calling("cos"), calling("neg"), "--timeout", "0.5s", env=planted, status=1)
    assert (hung["kinds"], hung["side"]) == (["timeout"], "static")
    assert hung["static"] == {"error": "no result after 5 s"}
    assert after["verdict"] == "agree"


def test_printed_output_is_harmless_and_workers_are_recycled(run_on, planted, calling, tmp_path):
    cases = [calling("abs", f"case{i}") for i in range(205)]
    lines = run_on("paddle", *cases, env=planted | {"PLANTED_LOG": str(tmp_path / "log")}, status=0)
    assert [line["verdict"] for line in lines] == ["agree"] * 205
    assert len(set((tmp_path / "log").read_text().split())) == 2


def test_a_new_divergence_is_confirmed_in_another_worker(run_on, planted, write_case, tmp_path):
    case = write_case(["y = abs(x)", "x.add_(y)"])
    run_on("paddle", case, env=planted | {"PLANTED_LOG": str(tmp_path / "log")}, status=1)
    assert len(set((tmp_path / "log").read_text().split())) == 2


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_behind(
    binary, paddle_python, planted, calling, tmp_path, ending, wait_until, processes_with
):
    room, log = tmp_path / "room", tmp_path / "log"
    room.mkdir()
    command = [binary, calling("cos" if ending else "sin"), "--target", "paddle", "--python", paddle_python]
    env = os.environ | planted | {"HOME": str(room), "TMPDIR": str(room), "PLANTED_LOG": str(log)}
    # A shell that runs the tests in the background makes them ignore SIGINT, and children inherit that.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(command, env=env, cwd=room, stdout=subprocess.DEVNULL) as process:
        if ending:
            wait_until(log.exists)
            assert len(processes_with(str(log))) == 5  # The tool, guard, server, worker and its child.
            process.send_signal(ending)
    wait_until(lambda: not processes_with(str(log)))
    assert list(room.iterdir()) == []


def test_eager_only_compiles_nothing(run_on, planted, calling):
    (line,) = run_on("paddle", calling("sin"), "--eager-only", env=planted, status=0)
    assert "outputs" in line["eager"]
    assert line["static"] == {"error": "not run"}


def test_exceeding_the_memory_limit_is_an_error_and_not_a_finding(run_on, planted, calling):
    cases = [calling("tanh"), calling("neg")]
    greedy, after = run_on("paddle", *cases, "--memory", 800, env=planted, status=2)
    assert (greedy["verdict"], after["verdict"]) == ("error", "agree")
    assert "--memory" in greedy["rule"]
    assert run_on("paddle", cases[0], env=planted, status=0)[0]["verdict"] == "agree"


def test_a_hang_does_not_keep_a_campaign_past_its_time(conform, paddle_python, planted, tmp_path, summary_in):
    flags = ["--target=paddle", "--python", paddle_python, "--op=cos", "--time=10s", "--timeout=1h"]
    conform("fuzz", "--out", tmp_path, *flags, env=planted, timeout=300)
    assert not any("timeout" in finding["kinds"] for finding in summary_in(tmp_path)["findings"])
    assert summary_in(tmp_path)["verdicts"]["error"] == 0


def test_compare_tells_what_broke_from_what_was_fixed(
    conform, conform_json, paddle_python, planted, calling, tmp_path
):
    faulty = tmp_path / "faulty-python"
    faulty.write_text(f'#!/bin/sh\nPYTHONPATH="{planted["PYTHONPATH"]}" exec "{paddle_python}" -B "$@"\n')
    faulty.chmod(0o755)
    cases = [calling("sin"), calling("neg"), "--target=paddle"]
    broke, same = conform_json("compare", *cases, "--old", paddle_python, "--new", faulty, status=1)
    assert (broke["change"], broke["old"]["verdict"], broke["new"]["kinds"]) == ("broke", "agree", ["crash"])
    assert (same["change"], len(same["new"]["commit"])) == ("same", 40)
    done = conform("compare", *cases, "--old", faulty, "--new", paddle_python, status=0)
    assert "sin.json: fixed" in done.stdout
    assert "1 fixed, 1 same" in done.stdout
