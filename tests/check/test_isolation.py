"""A checked script never changes the user's files, whichever sandbox the kernel allows."""

import contextlib
import functools
import http.server
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

pytestmark = pytest.mark.framework

MINE = "the user's own"
BOTH_SANDBOXES = ["unprivileged", "no-namespaces"]


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(MINE)
    return path


def state_of(*folders):
    def state(path):
        found = path.lstat()
        return found.st_mode, found.st_nlink, found.st_mtime_ns, path.is_file() and path.read_bytes()

    return {path: state(path) for folder in folders for path in folder.rglob("*")}


@pytest.fixture
def home(tmp_path):
    """A home folder whose name contains the characters that separate mount options."""
    return put(tmp_path / "a, b: home/.app/state").parent.parent


@pytest.fixture
def temporary():
    """The check's TMPDIR. Its path is short enough for Unix sockets."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def start(binary, project, home, temporary):
    """start(limits, python, *words) starts a check under the limits of as_on_another_machine.py."""
    started = []

    def run(limits, python, *words, cwd=project, **variables):
        launcher = [sys.executable, Path(__file__).with_name("as_on_another_machine.py"), limits]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "TORCH_HOME"))}
        process = subprocess.Popen(
            [*launcher, binary, "check", "--python", python, *words],
            cwd=cwd,
            env=inherited | {"HOME": str(home), "TMPDIR": str(temporary)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()


def finish(process, status):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == status, output
    return output


@pytest.fixture
def web_server(tmp_path):
    """Serves weights.bin on loopback, and records the requested paths in `requests`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append(self.path)

    folder = put(tmp_path / "site/weights.bin").parent
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("limits", "outside"), [("", "redirected"), ("unprivileged", "redirected"), ("no-namespaces", "denied")]
)
def test_a_script_sees_its_writes_and_nobody_else_does(
    start, torch_python, project, home, temporary, processes_with, limits, outside
):
    with contextlib.ExitStack() as stack:
        # /var/tmp belongs to root, which is not mapped in an ordinary user's namespace.
        elsewhere = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        shared_memory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        for number in range(10):
            put(project / f"files/{number}")
            put(elsewhere / f"files/{number}")
        if os.geteuid() == 0:  # As in a folder that a team shares.
            for path in [elsewhere, *elsewhere.rglob("*")]:
                os.chown(path, -1, 12345)
        for name in ("beside.txt", "../above.txt", "model.txt", "checkpoints/new", "checkpoints.old/old"):
            put(project / name)
        with contextlib.closing(sqlite3.connect(project / "runs.db")) as database:
            database.executescript("pragma journal_mode=wal; create table runs as select 1")
        server = stack.enter_context(socket.socket(socket.AF_UNIX))
        server.bind(str(elsewhere / "socket"))
        server.listen(50)
        arguments = [elsewhere, put(shared_memory / "data"), outside]
        before = state_of(project.parent, elsewhere, shared_memory)
        os.mkfifo(project / "fifo")
        fifo = os.open(project / "fifo", os.O_RDWR | os.O_NONBLOCK)
        stack.callback(os.close, fifo)

        finish(start(limits, torch_python, "writes.py", "--no-reduce", "--", *arguments), 0)

        assert os.read(fifo, 7) == b"a line\n"
        after = state_of(project.parent, elsewhere, shared_memory)
        assert {path for path in {*before, *after} if before.get(path) != after.get(path)} == {
            project,
            project / "fifo",
        }
    assert processes_with(str(temporary)) == []
    assert [path for path in temporary.iterdir() if "torchinductor_conform-diff" not in path.name] == []


@pytest.mark.parametrize("limits", BOTH_SANDBOXES)
def test_a_model_is_downloaded_once_and_a_reduced_script_has_no_network(
    start, torch_python, script, project, home, web_server, limits
):
    cached = put(home / ".cache/torch/hub/cached.bin")
    name = script(f"""
        import contextlib, os, sys, torch, urllib.request
        # A reduced script lacks this comment, so its lines have other numbers.
        with contextlib.suppress(OSError):
            urllib.request.urlopen(f"{web_server.url}/line-{{sys._getframe().f_lineno}}")
        assert os.stat(torch.hub.get_dir() + "/cached.bin").st_ino == {cached.stat().st_ino}, "it is a copy"
        weights = torch.hub.get_dir() + "/weights.bin"
        if not os.path.exists(weights):
            torch.hub.download_url_to_file("{web_server.url}/weights.bin", weights)
        def backend(graph, inputs):
            return lambda *args: [graph(*args)[0] + 1]
        torch.compile(lambda x: x * 2, backend=backend)(torch.ones(os.path.getsize(weights)))
    """)
    before = state_of(project, home)
    output = finish(start(limits, torch_python, name, "--time", "1s"), 1)
    assert "not reduced" not in output
    assert web_server.requests.count("/weights.bin") == 1
    assert set(web_server.requests) == {"/line-4", "/weights.bin"}
    assert state_of(project, home) == before


def test_compiled_code_is_kept_for_the_next_check_even_if_the_cache_is_the_project(
    start, torch_python, script, project
):
    put(project / "checkpoint")
    name = script(f"""
        import os, sys
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = "."
        import torch
        from torch._dynamo.utils import counters
        assert open("checkpoint").read() == {MINE!r} and not os.path.exists("result")
        torch.save(1, "checkpoint")
        torch.save(1, "result")
        quickly = {{"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False}}
        torch.compile(lambda x: x * 2, options=quickly)(torch.ones(3))
        assert not counters["inductor"][sys.argv[1]]
    """)
    project = project.rename(project.with_name("project"))  # Inductor fails if its cache's path has a space.
    before = state_of(project)
    for limits, counter in (("no-namespaces", "fxgraph_cache_hit"), ("unprivileged", "fxgraph_cache_miss")):
        finish(start(limits, torch_python, name, "--no-reduce", "--", counter, cwd=project), 0)
    assert state_of(project) == before


def test_a_large_folder_does_not_look_like_a_link_in_the_mirror(start, paddle_python, script, project):
    for name in [".last/model", *(f"data/train/{number}.txt" for number in range(3100))]:
        put(project / name)
    name = script("""
        import os, pathlib, shutil
        shutil.rmtree(".last")
        assert len(list(pathlib.Path("data").rglob("*.txt"))) == 3100
        assert sum(len(files) for _, _, files in os.walk(".") if "0.txt" in files) == 3100
        open(os.path.realpath("data/train/0.txt"), "a").close()
    """)
    assert "compiles nothing" in finish(start("no-namespaces", paddle_python, name), 2)


def test_a_command_is_compared_in_the_mirror(start, paddle_python, script, project, tmp_path):
    """Paddle reads back the source of a module that it has generated, which exists only in the mirror."""
    name = script("""
        open("log.txt", "w").close()
        import paddle

        @paddle.jit.to_static(full_graph=True)
        def double(x):
            return x * 2

        double(paddle.ones([2]))
    """)
    words = ["--no-reduce", "--exec", "--", "python", name]
    # Paddle can't compile if the path of the home folder has a comma.
    process = start("no-namespaces", paddle_python, *words, HOME=str(put(tmp_path / "home/file").parent))
    assert "agree (1 compiled call)" in finish(process, 0)
    assert not (project / "log.txt").exists()


def test_a_denied_write_is_reported_with_advice(start, paddle_python, script, tmp_path):
    database = tmp_path / "results.db"
    name = script(f"import sqlite3; sqlite3.connect({str(database)!r}).execute('create table t(x)')")
    output = finish(start("unprivileged,no-mounts", paddle_python, name), 2)
    assert f"denied a write to {database}" in output and "allow user namespaces" in output
    assert not database.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a chroot")
def test_a_script_is_checked_inside_a_chroot(start, paddle_python, script, project):
    name = script("""
        import paddle
        open("ran", "w").close()
        @paddle.jit.to_static(full_graph=True)
        def step(x):
            return x + 1
        step(paddle.ones([2]))
    """)
    # Paddle fails to compile if the name of the home folder has a colon.
    finish(start("chroot,no-landlock", paddle_python, name, HOME=str(project)), 0)
    assert not (project / "ran").exists()


def test_without_isolation_the_script_is_not_run(start, paddle_python, script, project):
    output = finish(start("no-namespaces,no-landlock", paddle_python, script("open('ran', 'w')")), 3)
    assert "the script was not run" in output and "Landlock" in output
    assert not (project / "ran").exists()


@pytest.mark.parametrize("limits", BOTH_SANDBOXES)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_killed_check_cleans_up_and_keeps_what_other_processes_wrote(
    start, paddle_python, script, project, temporary, processes_with, wait_until, web_server, limits, number
):
    checkpoint, log = put(project / "checkpoint"), put(project / "log")
    name = script(f"""
        import subprocess, time, urllib.request
        for name in ("checkpoint", "log"):
            open(name, "w").close()
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        urllib.request.urlopen("{web_server.url}/weights.bin")
        time.sleep(600)
    """)
    process = start(limits, paddle_python, name)
    wait_until(lambda: web_server.requests or process.poll() is not None)
    assert web_server.requests, process.stdout.read()
    log.write_text("another job's")
    process.send_signal(number)
    wait_until(lambda: not processes_with(str(temporary)))
    assert (checkpoint.read_text(), log.read_text()) == (MINE, "another job's")
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("limits", BOTH_SANDBOXES)
def test_a_full_disk_changes_no_file(start, paddle_python, script, project, limits):
    """A limit on file size simulates the full disk."""
    checkpoint = put(project / "checkpoint")
    name = script("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        open("checkpoint", "w").write("x" * 200_000)
    """)
    assert "File too large" in finish(start(limits, paddle_python, name), 2)
    assert checkpoint.read_text() == MINE
