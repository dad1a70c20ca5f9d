"""Fast paths and switches pass their self-tests on the supported frameworks.

One that fails is turned off with a warning.
"""

import json

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def changed_paddle(root):
    folder = str(root / "tests/targets/changed_paddle")
    return lambda change: {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1", "PADDLE_CHANGE": change}


def test_the_switches_pass_their_self_tests_on_sot(conform, paddle_python):
    """framework_packs.cpp checks the same for the targets that have fast paths."""
    text = conform("targets", "paddle-sot", "--python", paddle_python, status=0).stdout
    assert "works: " in text
    assert "warning" not in text


@pytest.mark.parametrize(
    ("change", "subject", "reason"),
    [
        ("renamed", "the fast path 'one-transformer' failed", "no attribute 'func_to_source_code'"),
        ("moved", "the fast path 'one-transformer' failed", "never called"),
        ("fatal", "every fast path and pass switch is off", "SIGSEGV"),
        ("flag_removed", "the switch for the pass 'inplace' failed", "FLAGS_pir_apply_inplace_pass"),
    ],
)
def test_the_warning_names_only_what_failed_its_self_test(
    conform, paddle_python, changed_paddle, change, subject, reason
):
    text = conform(
        "targets", "paddle", "--python", paddle_python, env=changed_paddle(change), status=0
    ).stdout
    (warning,) = [line for line in text.splitlines() if "warning: " in line]
    assert subject in warning
    assert reason in warning


def test_a_switch_that_only_sets_options_is_tested_too(conform, paddle_python, tmp_path):
    target = tmp_path / "ours.json"
    switch = {"name": "gone", "options": {"FLAGS_no_such_flag": False}}
    target.write_text(json.dumps({"format": 1, "extends": "paddle", "switches": [switch]}))
    text = conform("targets", target, "--python", paddle_python, status=0).stdout
    (warning,) = [line for line in text.splitlines() if "warning: " in line]
    assert "the switch for the pass 'gone' failed" in warning
    assert "FLAGS_no_such_flag" in warning


def test_a_campaign_continues_without_a_fast_path_that_gives_wrong_results(
    conform, paddle_python, changed_paddle, tmp_path, summary_in
):
    flags = ["--target=paddle", "--python", paddle_python, "--programs=8", "--seed=1", "--out", tmp_path]
    conform("fuzz", *flags, "--op=sum", "--statements=1", "--illegal=0", env=changed_paddle("redefined"))
    summary = summary_in(tmp_path)
    (warning,) = summary["campaigns"][0]["warnings"]
    assert "'one-transformer'" in warning
    assert "wrong result" in warning
    assert summary["verdicts"]["agree"] > 0
    assert summary["unconfirmed"] == 0
