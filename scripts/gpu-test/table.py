"""Prints the table of a run of gpu-test.sh. Exits 1 unless every row is as expected."""

from __future__ import annotations

import json
import sys
from pathlib import Path

# The exit statuses that are right, by the first word of a name. A release may have fixed a public bug.
EXPECTED = {"campaign": (0, 1), "healthy": (0,), "planted": (1,), "bug": (0, 1)}
TIMED_OUT = (124, 137)


def outcome(run: Path, name: str, status: int) -> str:
    if status in TIMED_OUT:
        return "not finished in time"
    try:
        if name != "campaign":
            line = json.loads((run / f"{name}.json").read_text())
            return f"{line['verdict']}: {line.get('rule') or line.get('title', '')}".removesuffix(": ")
        summary = json.loads((run / "campaign/summary.json").read_text())
    except (OSError, ValueError):
        return f"no result; see {run / name}.log"
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in summary["verdicts"].items() if count)
    counts = f"{summary['programs']} programs ({verdicts}), {len(summary['findings'])} findings"
    return "; ".join([f"{summary['version']}: {counts}", *summary["shortfalls"]])


def main(run: Path) -> bool:
    rows = [line.rsplit(maxsplit=2) for line in (run / "results").read_text().splitlines()]
    all_right = True
    print(f"{'test':26}{'result':8}{'status':8}{'seconds':9}outcome")
    for name, status, seconds in sorted(rows, key=lambda row: (row[0] != "campaign", row[0])):
        is_right = int(status) in EXPECTED[name.partition("-")[0]]
        all_right &= is_right
        result = "ok" if is_right else "FAILED"
        print(f"{name:26}{result:8}{status:8}{seconds:9}{outcome(run, name, int(status))}")
    return all_right


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
