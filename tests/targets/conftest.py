import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def python_of(paddle_python, torch_python):
    return lambda target: paddle_python if target.startswith("paddle") else torch_python


@pytest.fixture(scope="session")
def inductor_cache(tmp_path_factory):
    """Spares every Inductor process after the first its precompiled headers."""
    folder = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or tmp_path_factory.mktemp("inductor")
    return {"TORCHINDUCTOR_CACHE_DIR": str(folder)}


@pytest.fixture(scope="session")
def run_on(conform_json, python_of, inductor_cache):
    """run_on("paddle", *paths_and_flags) gives the JSON line of each case."""

    def run(target, *args, env=None, **options):
        flags = ["--target", target, "--python", python_of(target)]
        return conform_json("run", *args, *flags, env=inductor_cache | (env or {}), **options)

    return run


@pytest.fixture
def run_script(tmp_path):
    def run(python, text, env=None):
        path = tmp_path / "repro.py"
        path.write_text(text)
        return subprocess.run(
            [python, path], capture_output=True, text=True, env=os.environ | (env or {}), check=False
        )

    return run
