#!/usr/bin/env python3
"""Writes each findings/NAME/report.md, and the table in findings/README.md.

A report is made from the folder's example.py, notes.json and runs.json, and from the notes of the corpus case
NAME. With --record, the script first runs the examples and stores what happened in runs.json.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bug_page import FRAMEWORKS, ROOT, release

# The packages whose versions a run records, by the folder of its case. The first is the framework.
PACKAGES = {
    "torch": ("torch", "numpy"),
    "onnx": ("torch", "onnxscript", "onnxruntime", "numpy"),
    "paddle": ("paddlepaddle", "numpy"),
}
# An example and its patch run under the same settings, and neither may reuse a graph that the other compiled.
SETTINGS = {
    "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
    "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
    "ORT_DISABLE_TELEMETRY": "1",
}
TABLE_HEADER = "| report | first seen in | patch |\n"

DESCRIBE = """\
import json, platform, sys
from importlib.metadata import version
found = {name: version(name) for name in sys.argv[1:]}
system = " ".join([platform.system(), platform.machine(), *platform.libc_ver()])
print(json.dumps(found | {"Python": platform.python_version(), "system": system}))
"""

REPORT = """\
# {title}

## My comment

<!-- For the person who files this: run the example, then say here in your own words what you saw and why it
matters to you. -->

## AI-generated report

A language model wrote everything under this heading, including the example. The bug was found by the fuzzer
conform-diff. The outputs and the results for each release were recorded from real runs.

```python
{example}```

On {newest}, this prints the following and then fails its assertion:

```text
{output}```

**Who would be hit.** {who}

**Releases.** {releases}

**Related reports.** {related}

**Place in the source.** {place}

**Proof.** {proof}

**Suggested fix.** {fix}
{patch}
<details><summary>Environment</summary>

{environment}

</details>
"""


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def run(python: Path, script: Path) -> tuple[str, str]:
    """Gives the outcome, which is "right", "wrong" or "error", and the script's output or error."""
    done = subprocess.run(
        [python, script], env=os.environ | SETTINGS, capture_output=True, text=True, timeout=900, check=False
    )
    if done.returncode == 0:
        return "right", done.stdout
    # An example prints its results just before its assertion, so the framework's assertions don't count.
    if "eager:" in done.stdout and "\nAssertionError" in done.stderr:
        return "wrong", done.stdout
    return "error", done.stderr


@dataclass
class Finding:
    folder: Path

    @property
    def case(self) -> Path:
        for path in (ROOT / "corpus").glob(f"*/{self.folder.name}.json"):
            return path
        sys.exit(f"{self.folder}: expected a case of the same name in corpus/")

    @property
    def framework(self) -> str:
        return "paddle" if self.case.parent.name == "paddle" else "torch"

    @property
    def patch(self) -> Path:
        return self.folder / "patch.py"

    @property
    def notes(self) -> dict[str, Any]:
        own = json.loads((self.folder / "notes.json").read_text())
        return {**json.loads(self.case.read_text())["notes"], **own}

    @property
    def runs(self) -> dict[str, Any]:
        """The recorded runs by release, oldest first."""
        path = self.folder / "runs.json"
        runs = json.loads(path.read_text()) if path.exists() else {}
        return {version: runs[version] for version in sorted(runs, key=release)}

    def releases_with(self, outcome: str) -> list[str]:
        return [version for version, found in self.runs.items() if found["example"] == outcome]


def record(finding: Finding, python: Path) -> None:
    """Only the newest release keeps its output and environment, and only there is the patch tried."""
    packages = PACKAGES[finding.case.parent.name]
    described = subprocess.run([python, "-c", DESCRIBE, *packages], capture_output=True, check=False)
    if described.returncode != 0:
        print(f"{finding.folder.name}: skipped, because it needs {listed(list(packages))}")
        return
    environment = json.loads(described.stdout)
    version = environment[packages[0]].split("+")[0]
    outcome, output = run(python, finding.folder / "example.py")
    print(f"{finding.folder.name}: {version}: {outcome}\n{output[-1000:]}", flush=True)
    runs, new = finding.runs, {"example": outcome}
    if all(release(other) <= release(version) for other in runs):
        if outcome == "error":
            sys.exit(f"{finding.folder}: the example must run on the newest release")
        runs = {other: {"example": found["example"]} for other, found in runs.items()}
        new |= {"output": output, "environment": environment}
        if finding.patch.exists():
            new["patch"], output = run(python, finding.patch)
            print(f"with the patch: {new['patch']}\n{output[-1000:]}", flush=True)
    runs = dict(sorted((runs | {version: new}).items(), key=lambda item: release(item[0])))
    (finding.folder / "runs.json").write_text(json.dumps(runs, indent=2) + "\n")


def releases(finding: Finding) -> str:
    wrong, right, error = map(finding.releases_with, ("wrong", "right", "error"))
    text = f"The example gives a wrong result on {listed(wrong)}."
    if right:
        text += f" It gives the right result on {listed(right)}."
    if error:
        text += f" It stops with an error on {listed(error)}."
    text = f"{text} {finding.notes.get('history', '')}".rstrip()
    if wrong[0] == next(iter(finding.runs)):
        return f"{text} No other release was tried, so the bug may be older."
    return f"{text} No other release was tried."


def related(finding: Finding) -> str:
    text = "A search of a stored copy of the tracker, which may be out of date, found no report of this bug."
    if urls := finding.notes.get("related"):
        text += f" See also {listed(urls)}."
    return f"{text} {finding.notes.get('relation', '')}".rstrip()


def proof(finding: Finding, newest: dict[str, Any]) -> str:
    if not finding.patch.exists():
        text = "This place is C++. It was found by reading the source, and no patch of it was tested."
    elif newest.get("patch") == "right":
        text = (
            "The example passes with the patch below, which changes the framework in memory, and fails "
            "without it under the same settings. The framework's own tests were not run on the patch."
        )
    else:
        sys.exit(f"{finding.patch}: expected a recorded run in which the example passes with it")
    return f"{text} {finding.notes.get('evidence', '')}".rstrip()


def report(finding: Finding) -> str:
    version, newest = finding.runs.popitem()
    if newest["example"] != "wrong":
        sys.exit(f"{finding.folder}: the example passes on {version}, so there is nothing left to report")
    patch = ""
    if finding.patch.exists():
        patch = (
            "\n<details><summary>Trial patch (save the example beside it as example.py)</summary>\n\n"
            f"```python\n{finding.patch.read_text()}```\n\n</details>\n"
        )
    environment = [f"{name}: {value}" for name, value in newest["environment"].items()] + ["device: CPU"]
    if finding.framework == "torch":
        environment.append("settings: " + ", ".join(f"`{name}={value}`" for name, value in SETTINGS.items()))
    return REPORT.format(
        **{key: finding.notes[key] for key in ("title", "who", "place", "fix")},
        example=(finding.folder / "example.py").read_text(),
        newest=f"{FRAMEWORKS[finding.framework]} {version}",
        output=newest["output"],
        releases=releases(finding),
        related=related(finding),
        proof=proof(finding, newest),
        patch=patch,
        environment="\n".join(f"- {line}" for line in environment),
    )


def row(finding: Finding) -> str:
    first = finding.releases_with("wrong")[0]
    is_regression = any(release(version) < release(first) for version in finding.releases_with("right"))
    since = first if is_regression else f"{first} or earlier"
    link = f"[{finding.notes['title']}]({finding.folder.name}/report.md)"
    patch = "yes" if finding.patch.exists() else "no (C++)"
    return f"| {link} | {FRAMEWORKS[finding.framework]} {since} | {patch} |\n"


def all_findings() -> list[Finding]:
    return [Finding(path.parent) for path in sorted((ROOT / "findings").glob("*/example.py"))]


def pages() -> dict[Path, str]:
    """The text that each generated file should have. The table is the last thing in the README."""
    findings = sorted(all_findings(), key=lambda finding: list(PACKAGES).index(finding.case.parent.name))
    readme = ROOT / "findings/README.md"
    introduction = readme.read_text().partition(TABLE_HEADER)[0]
    table = f"{TABLE_HEADER}| --- | --- | --- |\n{''.join(map(row, findings))}"
    return {finding.folder / "report.md": report(finding) for finding in findings} | {
        readme: introduction + table
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="PYTHON", help="run the examples with this Python")
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only these examples")
    options = parser.parse_args()
    findings = {finding.folder.name: finding for finding in all_findings()}
    if unknown := sorted(set(options.names) - set(findings)):
        parser.error(f"no folder in findings/ is named {listed(unknown)}")
    if options.record:
        for name in options.names or findings:
            record(findings[name], options.record)
    for path, text in pages().items():
        path.write_text(text)


if __name__ == "__main__":
    main()
