"""Tests installed copies of conform-diff, from another folder and without the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.framework

DROPPED_UPDATE = [
    "--target=paddle",
    "--op=add",
    "--programs=20",
    "--illegal=0",
    "--statements=1",
    "--seed=1",
]


def run(*command, cwd=None, status=0):
    env = {name: value for name, value in os.environ.items() if name != "CONFORM_PYTHON"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(root, tmp_path_factory):
    """A wheel that pip builds from the URL of a new repository with the checkout's files."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=root).split(
        "\0"
    ):
        if (root / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / "source" / name)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test"],
    ):
        run("git", *words, cwd=folder / "source")
    # This tests only the packaging, and an unoptimized build takes half the time.
    quick = ["-C", "cmake.build-type=None"]
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        *quick,
        f"git+{(folder / 'source').as_uri()}",
        cwd=folder,
    )
    shutil.rmtree(folder / "source")
    [path] = folder.glob("*.whl")
    return path


def test_the_wheel_finds_its_venvs_framework_and_knows_the_causes(
    wheel, paddle_python, tmp_path, statuses_in
):
    venv = tmp_path / "my venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "paddle.pth").write_text(
        run(paddle_python, "-c", "import site; print(site.getsitepackages()[0])")
    )
    # The wheel requires NumPy, which pip finds in Paddle's environment.
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-index", wheel)
    installed = venv / "bin/conform-diff"

    assert run(installed, "--version") == f"conform-diff {wheel.name.split('-')[1]}\n"
    assert not any(name in run("ldd", installed) for name in ("boost", "fmt", "stdc++"))
    assert list(packages.glob("conform_diff*/licenses/LICENSE"))
    [metadata] = packages.glob("conform_diff*/METADATA")
    assert "Requires-Dist: numpy" in metadata.read_text().splitlines()
    run(installed, "fuzz", *DROPPED_UPDATE, "--out=fresh", "--ignore-known", cwd=tmp_path, status=1)
    assert statuses_in(tmp_path / "fresh")["dropped-write"] == "new"
    assert run(venv / "bin/python", "fresh/findings/dropped-write/repro.py", cwd=tmp_path, status=1)
    run(installed, "fuzz", *DROPPED_UPDATE, "--out=known", cwd=tmp_path)
    assert statuses_in(tmp_path / "known")["dropped-write"] == "known"
    (tmp_path / "model.py").write_text(
        "import paddle\n"
        "@paddle.jit.to_static(full_graph=True)\n"
        "def step(x):\n"
        "    x.add_(x)\n"
        "    return x * 2\n"
        "step(paddle.ones([2]))\n"
    )
    assert "x.add_(x)" in run(installed, "check", "model.py", cwd=tmp_path, status=1)


def test_the_package_finds_its_binary_after_an_install_for_one_user(wheel, tmp_path):
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--prefix", tmp_path, wheel)
    [packages] = tmp_path.glob("lib/*/site-packages")
    found = run(
        sys.executable, "-c", "import conform_diff; print(conform_diff.installed_binary())", cwd=packages
    )
    assert os.path.samefile(found.strip(), tmp_path / "bin/conform-diff")


def test_cmake_install_can_be_moved(binary, paddle_python, tmp_path, statuses_in, summary_in):
    run("cmake", "--install", binary.parent, "--prefix", tmp_path / "prefix")
    installed = (tmp_path / "prefix").rename(tmp_path / "moved") / "bin/conform-diff"
    run(installed, "fuzz", *DROPPED_UPDATE, "--python", paddle_python, "--out=out", cwd=tmp_path)
    assert statuses_in(tmp_path / "out")["dropped-write"] == "known"
    commit = run(paddle_python, "-c", "import paddle; print(paddle.version.commit)").strip()
    assert summary_in(tmp_path / "out")["commit"] == commit
    assert all(
        commit in (tmp_path / "out" / name).read_text() for name in ("index.html", "junit.xml", "summary.md")
    )
