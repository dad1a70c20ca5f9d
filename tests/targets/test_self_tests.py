"""Shortcuts and switches fit the supported frameworks. One that doesn't fit is off, with a message."""

import pytest

pytestmark = pytest.mark.framework


@pytest.fixture
def changed_paddle(root):
    folder = str(root / "tests/targets/changed_paddle")
    return lambda change: {"PYTHONPATH": folder, "PYTHONDONTWRITEBYTECODE": "1", "PADDLE_CHANGE": change}


def test_the_switches_pass_their_self_tests_on_sot(conform, paddle_python):
    """framework_packs.cpp asks the same of the targets that have shortcuts."""
    text = conform("targets", "paddle-sot", "--python", paddle_python, status=0).stdout
    assert "works: " in text
    assert "warning" not in text


@pytest.mark.parametrize(
    ("change", "subject", "reason"),
    [
        ("renamed", "the shortcut 'one-transformer' doesn't fit", "no attribute 'func_to_source_code'"),
        ("moved", "the shortcut 'one-transformer' doesn't fit", "never called"),
        ("fatal", "every shortcut and switch is off", "SIGSEGV"),
        ("flag_removed", "the switch for the pass 'inplace' doesn't fit", "FLAGS_pir_apply_inplace_pass"),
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
