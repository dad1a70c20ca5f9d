import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

pytestmark = pytest.mark.slow


def local_cluster(workers, scratch):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        local_directory=str(scratch),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with local_cluster(2, tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture
def script(root, binary, tmp_path):
    return [
        sys.executable,
        root / "scripts/cluster.py",
        "--binary",
        binary,
        "--out",
        tmp_path / "out",
        "--seed=1",
    ]


@pytest.fixture
def command(cluster, script):
    return [*script, "--scheduler", cluster.scheduler_address, "--shards=2"]


def wrapper(path, binary, first):
    """Writes a wrapper that runs the bash code `first` before the binary.

    Returns the flag that selects it.
    """
    path.write_text(f'#!/bin/bash\n{first}\nexec "{binary}" "$@"\n')
    path.chmod(0o755)
    return f"--worker-binary={path}"


def children(pid):
    return [
        int(word)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for word in path.read_text().split()
    ]


def test_rounds_survive_a_killed_worker(
    cluster, command, conform, tmp_path, wait_until, summary_in, statuses_in
):
    conform("fuzz", "--out", tmp_path / "first", "--fault=noop-alias", "--programs=300", "--seed=1", status=1)
    conform("accept", tmp_path / "first/findings", "--corpus", tmp_path / "corpus", status=0)
    with Client(cluster) as client:
        victim = min(client.run(os.getpid).values())
    flags = [
        "--rounds=2",
        "--time=3s",
        "--corpus",
        tmp_path / "corpus",
        "--",
        "--fault=noop-alias",
        "--fault=gapped-write",
    ]
    with subprocess.Popen([*command, *flags]) as script:
        wait_until(lambda: children(victim))
        [shard] = children(victim)
        wait_until(lambda: Path(f"/proc/{shard}/comm").read_text() == "conform-diff\n")
        os.kill(victim, signal.SIGKILL)
    assert script.returncode == 1
    assert not Path(f"/proc/{shard}/exe").exists()

    summary = summary_in(tmp_path / "out")
    assert len({campaign["seed"] for campaign in summary["campaigns"]}) == 4
    assert ["--carry" in campaign["command"] for campaign in summary["campaigns"]] == [
        False,
        False,
        True,
        True,
    ]
    assert statuses_in(tmp_path / "out").items() >= {"noop-alias": "known", "gapped-write": "new"}.items()


def test_a_target_that_does_not_start_on_the_workers_is_status_3(command):
    done = subprocess.run(
        [*command, "--", "--target=paddle", "--python=missing"], capture_output=True, text=True
    )
    assert done.returncode == 3
    assert "target paddle does not start" in done.stderr


def test_a_shard_that_wrote_no_summary_fails_the_run(command, binary, tmp_path):
    only_one = wrapper(tmp_path / "only-one", binary, f'mkdir "{tmp_path}/taken" || exit 1')
    done = subprocess.run(
        [*command, only_one, "--rounds=1", "--", "--programs=5"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "it wrote no summary" in done.stderr
    for report in ("index.html", "junit.xml", "summary.md"):
        assert "it wrote no summary" in (tmp_path / "out" / report).read_text()


def test_a_damaged_shard_shows_in_the_last_reports(command, binary, tmp_path):
    damage = f"""if mkdir "{tmp_path}/taken"; then
        "{binary}" "$@"; out=${{@: -1}}
        echo "{{" >"${{out#--out=}}/findings/dropped-write/record.jsonl"; exit 1
    fi"""
    flags = [wrapper(tmp_path / "damages", binary, damage), "--rounds=2", "--", "--programs=100"]
    done = subprocess.run([*command, *flags, "--fault=drop-inplace"], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert "could be merged only in part" in (tmp_path / "out/junit.xml").read_text()


def test_a_worker_that_comes_late_gets_a_shard(script, binary, tmp_path, wait_until, summary_in):
    # Each shard waits until there are two, for a minute at most.
    meet = f"""cd "{tmp_path}"; touch began-$$
        until [[ $(echo began-*) == *" "* || $SECONDS -gt 60 ]]; do sleep 0.1; done"""
    flags = [wrapper(tmp_path / "meets", binary, meet), "--rounds=1", "--", "--programs=5"]
    with (
        local_cluster(1, tmp_path / "dask") as growing,
        subprocess.Popen([*script, "--scheduler", growing.scheduler_address, *flags]) as running,
    ):
        wait_until(lambda: any(tmp_path.glob("began-*")))
        growing.scale(2)
    assert running.returncode == 0
    assert len(summary_in(tmp_path / "out")["campaigns"]) == 2


def test_a_cluster_that_never_comes_up_is_status_2(script, tmp_path):
    def errors(*where):
        done = subprocess.run([*script, *where, "--wait=1"], capture_output=True, text=True, timeout=120)
        assert done.returncode == 2
        return done.stderr

    with local_cluster(0, tmp_path / "dask") as empty:
        assert "no worker after 1 s" in errors("--scheduler", empty.scheduler_address)
    assert "scheduler.json after 1 s" in errors("--scheduler-file", tmp_path / "scheduler.json")


def test_zipping_a_folder_keeps_empty_folders_and_unusual_names(root, tmp_path):
    functions = runpy.run_path(str(root / "scripts/cluster.py"))
    (tmp_path / "here/empty").mkdir(parents=True)
    (tmp_path / "here/1..2.json").write_text("{}")
    os.utime(tmp_path / "here/1..2.json", (0, 0))
    functions["unzip"](functions["zip_folder"](tmp_path / "here"), tmp_path / "there")
    assert sorted(os.listdir(tmp_path / "there")) == ["1..2.json", "empty"]
