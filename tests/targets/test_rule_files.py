import json

import pytest

RULE = {"name": "ours", "errors": ["Nope"], "source": "our tracker"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ([], "found array, expected an object"),
        ({"format": 2}, "'format' must be 1"),
        ({"format": 1, "refusal": []}, "unknown key 'refusal'"),
        ({"format": 1, "refusals": [RULE, RULE | {"errors": [""]}]}, "refusals, rule 2: 'errors' must be"),
        ({"format": 1, "refusals": [RULE | {"source": None}]}, "refusals, rule 1: 'source' must be"),
        ({"format": 1, "refusals": [RULE | {"targets": ["tf"]}]}, "'tf' is not the target"),
        ({"format": 1, "unpromised": [{"name": "a", "when": "always", "source": "b"}]}, "'when' is 'always'"),
    ],
)
def test_a_malformed_rule_file_is_refused_with_its_place(conform, write_case, tmp_path, content, cause):
    rules = tmp_path / "rules.json"
    rules.write_text(content if isinstance(content, str) else json.dumps(content))
    done = conform(write_case(["return x"]), "--target", "paddle", "--rules", rules, status=2)
    assert f"{rules}: " in done.stderr
    assert cause in done.stderr
