import json

import pytest

RULE = {"name": "ours", "errors": ["Nope"], "source": "our tracker"}


def unpromised(when, **keys):
    return {"format": 1, "unpromised": [{"name": "a", "when": when, "source": "b"} | keys]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ([], "expected an object"),
        ({"format": 2}, "format: expected 1, found 2"),
        ({"format": 1, "refusal": []}, "unknown key 'refusal'"),
        (
            {"format": 1, "refusals": [RULE, RULE | {"errors": [""]}]},
            "refusals, rule 2: errors: expected a string that is not empty",
        ),
        ({"format": 1, "refusals": [RULE | {"source": None}]}, "refusals, rule 1: source: expected a string"),
        ({"format": 1, "refusals": [RULE | {"targets": ["tf"]}]}, "'tf' is not the target"),
        ({"format": 1, "unpromised": [{"name": "a", "when": "always", "source": "b"}]}, 'found "always"'),
        (unpromised("values-are-close"), 'expected an object with "tolerances"'),
        (unpromised("values-are-close", tolerances={"int32": {"absolute": 0.5}}), "int32: only floats"),
        (
            unpromised("values-are-close", tolerances={"float32": {"relative": 2}}),
            "relative: expected a number",
        ),
        (unpromised("dtype-is-replaced", dtypes={"float32": "int32"}), "float32: only an integer dtype"),
        (unpromised("eager-raises", dtypes={"int64": "int32"}), "dtypes: a rule with this 'when' takes none"),
        (unpromised("buffer-writes-are-lost"), "only a target file can say"),
        (unpromised("dtype-is-replaced", dtypes={"int64": "int32"}), "only a target file can say"),
        ({"format": 1, "refusals": [RULE | {"when": "always"}]}, "when: expected dtype-as-in-eager"),
        ({"format": 1, "refusals": [RULE | {"unless": "Bug"}]}, "rule 1: unless: expected"),
        ({"format": 1, "unless": []}, "unless: expected a list that is not empty"),
    ],
)
def test_the_error_for_a_malformed_rule_file_says_where(conform, write_case, tmp_path, content, cause):
    rules = tmp_path / "rules.json"
    rules.write_text(content if isinstance(content, str) else json.dumps(content))
    done = conform(write_case(["return x"]), "--target", "paddle", "--rules", rules, status=2)
    assert f"{rules}: " in done.stderr
    assert cause in done.stderr
