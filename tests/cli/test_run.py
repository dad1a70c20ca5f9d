"""The commands `run` and `eval`."""

import os
import re
import subprocess

import pytest


def test_a_case_that_agrees(conform_json, write_case):
    path = write_case(["v = x[0]", "v.add_(10)", "return v"])
    run = {
        "outputs": [{"dtype": "float32", "shape": [2], "data": [11, 12]}],
        "inputs": {"x": {"dtype": "float32", "shape": [2, 2], "data": [11, 12, 3, 4]}},
        "aliases": [["x", 0]],
    }
    line = {"case": str(path), "target": "builtin", "verdict": "agree", "kinds": []}
    assert conform_json(path, status=0) == [line | {"reference": run, "eager": run, "static": run}]
    assert conform_json("eval", path, status=0) == [{"case": str(path), "reference": run}]


def test_a_divergence_is_shown_side_by_side(conform, dropped_write):
    text = conform("run", dropped_write(), status=1).stdout
    assert "diverge: value, mutation (new)" in text
    assert "x.add_(x)" in text
    assert re.search(
        r"! output 0 \(y\) +float32\[2, 2\] \[\[3, 5\], \[7, 9\]\] +.*\[\[2, 3\], \[4, 5\]\]", text
    )
    assert "\x1b" not in text


def test_parallel_jobs_give_the_same_verdicts_and_report(conform, dropped_write, write_case, tmp_path):
    for number in range(12):
        dropped_write(f"cases/{number}-wrong.json")
        write_case(["return x + 1"], f"cases/{number}-right.json")
    (tmp_path / "cases/broken.json").write_text("{")

    def replay(jobs):
        out = tmp_path / f"out-{jobs}"
        lines = conform("run", tmp_path / "cases", "--json", "--jobs", jobs, "--out", out, status=2).stdout
        return sorted(lines.splitlines()), re.findall(
            r'<testcase [^>]*\bname="(.*?)"', (out / "junit.xml").read_text()
        )

    lines, reported = replay(1)
    assert len(lines) == 25
    assert len(reported) >= 25
    assert replay(4) == (lines, reported)


def test_parallel_jobs_say_once_that_a_target_does_not_start(conform, write_case, tmp_path):
    cases = [write_case(["return x"], f"{number}.json") for number in range(8)]
    done = conform("run", *cases, "--target=paddle", "--python", tmp_path / "missing", "-j4", status=3)
    assert done.stderr.count("does not start") == 1


def test_flags_override_the_case(conform, dropped_write):
    conform(dropped_write(), "--no-faults", status=0)
    conform(dropped_write(), "--fault", "accept-illegal", status=0)
    conform(dropped_write(target="paddle", faults=[]), "--target", "builtin", status=0)
    conform(dropped_write(target="paddle", faults=[]), "--fault", "drop-inplace", status=1)


@pytest.mark.parametrize(
    ("record", "flags", "status", "exit_status"),
    [
        ({"status": "open", "kinds": ["value", "mutation"]}, [], "known", 0),
        ({"status": "wontfix", "kinds": ["mutation", "value", "alias"]}, [], "known", 0),
        ({"status": "open", "kinds": ["value"]}, [], "new", 1),
        ({"status": "fixed", "kinds": ["value", "mutation"]}, [], "new", 1),
        ({"status": "open", "kinds": ["value", "mutation"]}, ["--ignore-known"], "new", 1),
        ({"status": "open", "kinds": ["value", "mutation"]}, ["--no-faults"], "fixed", 0),
    ],
)
def test_known_records(conform_json, dropped_write, record, flags, status, exit_status):
    [line] = conform_json(dropped_write(known={"builtin": record}), *flags, status=exit_status)
    assert line["status"] == status


def test_the_rest_of_a_corpus_runs_after_a_bad_file(
    conform, conform_json, write_case, dropped_write, tmp_path
):
    write_case(["y = x + 1", "y.ad_(1)"], "a.json")
    (tmp_path / "b.json").write_text('{\n"format": 1,\n')
    dropped_write("c.json", faults=["no-such"])
    write_case(["return x"], "d.json", target="tvm")
    dropped_write("sub/e.json")

    done = conform(tmp_path, status=2)
    assert "a.json: program line 2: unknown op 'ad_'" in done.stderr
    assert re.search(r"b\.json: not valid JSON: .*line 3", done.stderr)
    assert re.search(r"c\.json: .*no-such", done.stderr)
    assert "d.json: unknown target 'tvm'" in done.stderr
    assert "5 cases: 1 diverge (new), 4 error" in done.stdout
    assert [line["verdict"] for line in conform_json(tmp_path, status=2)] == ["error"] * 4 + ["diverge"]
    verdicts = [line.get("verdict") for line in conform_json("eval", tmp_path, status=2)]
    assert verdicts == ["error", "error", None, None, None]


def test_the_highest_status_wins(conform, write_case, dropped_write, tmp_path):
    write_case(["return x"], "a.json", target="paddle")
    write_case(["return x"], "b.json", target="paddle")
    write_case(["return y"], "c.json")
    dropped_write("d.json")
    done = conform(tmp_path, "--python", tmp_path / "missing", status=3)
    assert done.stderr.count("does not start") == 1
    assert "d.json: diverge" in done.stdout


@pytest.mark.parametrize("command", ["run", "eval"])
def test_an_empty_folder_or_a_missing_file_is_status_2(conform, tmp_path, command):
    assert "no case files" in conform(command, tmp_path, status=2).stderr
    assert "No such file" in conform(command, tmp_path / "gone.json", status=2).stderr


def test_an_undefined_program_is_not_a_finding(conform_json, write_case):
    path = write_case(["y = x * 1e30", "z = y.to(int32)", "return z"])
    [line] = conform_json(path, status=0)
    assert line["verdict"] == "undefined"
    assert "range" in line["rule"]
    assert conform_json("eval", path, status=0)[0]["verdict"] == "undefined"


def test_eval_takes_the_dialect_from_the_flag_the_case_or_its_target(conform_json, write_case):
    def dtype(*flags, **keys):
        [line] = conform_json("eval", write_case(["y = x + 1", "x.eq_(y)"], **keys), *flags, status=0)
        return line["reference"]["inputs"]["x"]["dtype"]

    assert dtype() == dtype("--dialect", "torch", dialect="paddle") == "float32"
    assert dtype("--dialect", "paddle") == dtype(dialect="paddle") == dtype(target="paddle-sot") == "bool"


def test_eval_shows_the_error_of_an_illegal_program_with_status_0(conform, write_case):
    done = conform("eval", write_case(["i = x.to(int64)", "i.add_(x)"]), status=0)
    assert "raises program line 2: add_" in done.stdout


def test_passes_can_be_dumped_and_left_out(conform, write_case):
    path = write_case(["y = x * 2", "return y"])
    stages = re.findall(r"^after (\S+):", conform(path, "--dump-passes", status=0).stderr, re.MULTILINE)
    assert stages[0] == "functionalize"
    dump = conform(path, "--dump-passes", "--disable-pass", stages[1], status=0).stderr
    assert re.findall(r"^after (\S+):", dump, re.MULTILINE) == stages[:1] + stages[2:]


def test_control_characters_in_a_path_do_not_reach_the_terminal(conform, conform_json, write_case, tmp_path):
    write_case(["return x"], os.fsdecode(b'a "b"\x1b[2J\xff.json'))
    assert 'a "b"?[2J\ufffd.json: agree' in conform(tmp_path, status=0).stdout
    assert conform_json(tmp_path, status=0)[0]["case"].endswith('a "b"\x1b[2J\ufffd.json')


def test_output_that_cannot_be_written_is_an_error(binary, write_case):
    with open("/dev/full", "w") as full:
        done = subprocess.run([binary, write_case(["return x"])], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert b"cannot write to standard output" in done.stderr


def test_a_case_that_was_not_compiled_is_not_fixed(conform_json, write_case):
    known = {"builtin": {"status": "open", "kinds": ["mutation"]}}
    (line,) = conform_json(write_case(["x.add_(1)"], known=known), "--eager-only", status=0)
    assert "status" not in line
    (line,) = conform_json(write_case(["x.add_(1)"], known=known, setup=["y = x[5]"]), status=2)
    assert line["verdict"] == "error"
    assert "setup line 1" in line["rule"]


def test_a_typo_in_a_known_record_is_pointed_out(conform, write_case):
    known = {"torch_aot": {"status": "open", "kinds": ["mutaton"]}}
    errors = conform(write_case(["x.add_(1)"], known=known, target="builtin"), status=0).stderr
    assert "'torch-aot'" in errors
    assert "'mutation'" in errors
    assert "'torch-aot'" in conform(write_case(["x.add_(1)"], known=known), status=2).stderr


def test_an_unmodelled_call_is_unsupported_and_not_illegal(conform, conform_json, write_case):
    path = write_case(["y = pad(x, [-1, 0])", "return y"])
    (line,) = conform_json("eval", path, status=0)
    assert line["verdict"] == "unsupported"
    assert "assert_close" in conform("repro", path, "--target", "torch-aot", status=0).stdout


def test_two_names_for_one_tensor_are_a_malformed_line(conform, write_case):
    assert "line 1: add: returns one tensor" in conform(write_case(["a, b = x.add(1)"]), status=2).stderr
