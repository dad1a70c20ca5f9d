import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    scratch = str(tmp_path_factory.mktemp("dask"))
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=scratch, **options) as running:
        yield running


@pytest.fixture
def command(cluster, root, binary, tmp_path):
    script = [sys.executable, root / "scripts/cluster.py", "--scheduler", cluster.scheduler_address]
    return [*script, "--binary", binary, "--out", tmp_path / "out", "--seed=1", "--shards=2"]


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
