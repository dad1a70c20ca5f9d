"""A folder includes only its own headers and those of the folders before it. See docs/development.md."""

import re

FOLDERS = [
    "engine/support",
    "engine/tensor",
    "engine/program",
    "engine/ops",
    "engine/eager",
    "engine/compiler",
    "engine/targets",
    "oracle/verdict",
    "oracle/reducer",
    "oracle/causes",
    "oracle/findings",
    "reports",
    "fuzz/generator",
    "fuzz/campaign",
    "fuzz/libfuzzer",
    "cli",
]


def rank(path):
    [found] = [place for place, folder in enumerate(FOLDERS) if path.startswith(folder + "/")]
    return found


def test_no_file_includes_a_header_from_a_later_folder(root):
    includes = [
        (path.relative_to(root).as_posix(), header)
        for top in {folder.split("/")[0] for folder in FOLDERS}
        for pattern in ("*.h", "*.cpp")
        for path in (root / top).rglob(pattern)
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
    ]
    assert len(includes) > 500
    assert [(path, header) for path, header in includes if rank(header) > rank(path)] == []
