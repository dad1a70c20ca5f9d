"""Starts the user's code in the first process of a run, and makes each new Python process join that run."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import dataclasses
import importlib.util
import os
import pickle
import random
import re
import runpy
import signal
import sys
import sysconfig
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from conform_check import descendants, unwatched
from conform_check.execution import Execution, Setup
from conform_check.isolation.caches import keep_bytecode_in
from conform_check.isolation.sandbox import Job, Sandbox
from conform_check.records import FRAMEWORKS, SEED, Request
from conform_check.user_code import describe

SETUP_FILE = "setup"
CHILD_SITE = Path(__file__).with_name("child_site")

# Programs that import the framework but only start other processes, and Inductor's own helpers. Setting up
# the comparison would cost each of them seconds. If one compiles after all, that is reported as not compared.
HELPERS = re.compile(
    r"/bin/(torchrun|accelerate)$|^torch\.distributed\.(run|launch)$|_inductor/compile_worker/|cdll\.LoadLibrary"
)


def start_run(request: Request, sandbox: Sandbox, job: Job, framework: str | None) -> NoReturn:
    """Runs in a sandboxed fork of the server."""
    folder = Path(job.folder)
    atexit._clear()  # These handlers were inherited from the server.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(folder / "stderr", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    os.environ[unwatched.RUN_VARIABLE] = job.folder
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(CHILD_SITE), os.environ.get("PYTHONPATH")]))
    if request.launcher:  # To rewrite assertions, pytest would load the tests without our loader.
        os.environ["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} --assert=plain"
    setup = Setup(request, sandbox, job, framework, os.getpid(), dict(os.environ))
    for_children = setup._replace(request=dataclasses.replace(request, tree=None))
    (folder / SETUP_FILE).write_bytes(pickle.dumps(for_children))
    if request.is_command and request.mode != "describe":
        run_command(setup)
    run_script(Execution(setup))


def run_command(setup: Setup) -> NoReturn:
    assert setup.request.launcher is not None
    if setup.sandbox.redirects_all_writes:
        # A command often sets PYTHONPATH. This file, which exists only in the sandbox, works even so.
        line = (
            f"import os, runpy; os.environ[{unwatched.RUN_VARIABLE!r}] = {setup.job.folder!r}; "
            f"runpy.run_path({str(CHILD_SITE / 'sitecustomize.py')!r})\n"
        )
        with contextlib.suppress(OSError):
            Path(sysconfig.get_path("purelib"), "zz-conform-diff.pth").write_text(line, encoding="utf-8")
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    program = setup.sandbox.path_in_run(setup.job, setup.request.launcher.name)
    try:
        os.execvp(program, [program, *setup.request.arguments])
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(126)


def watch_framework(execution: Execution, stack: contextlib.ExitStack) -> Callable[[BaseException], str]:
    """Returns the framework's function for the text of an error.

    Our own modules are imported this late because they need NumPy, which a child process may not have.
    """
    from conform_check import frameworks
    from conform_check.instrument import instrument

    framework = frameworks.load(execution.setup.framework or "")
    if execution.request.mode == "describe":
        execution.send("facts", {"environment": framework.environment()})
        execution.stop()
    if execution.request.mode == "pieces":
        from conform_check.pieces import watch_graphs

        watch_graphs(execution, stack)
    elif execution.request.mode != "plain":
        instrument(execution, framework, stack)
    return framework.message


def stop_at_framework(execution: Execution) -> None:
    """Ends the trial run as soon as a process imports a framework, and reports which one."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        name = args[0].partition(".")[0] if event == "import" else ""
        if name in FRAMEWORKS and (name in sys.modules or importlib.util.find_spec(name)):
            # What a command or a parent sets for one process must not reach the others through the server.
            environ = dict(os.environ.items() - execution.setup.environ.items())
            found = {"framework": name, "environ": environ if execution.is_forked_from_server else {}}
            execution.send("facts", found | {"python": sys.executable, "prefix": sys.prefix})
            execution.stop()

    sys.addaudithook(audit)


def run_main(execution: Execution) -> None:
    request, sandbox, job = execution.request, execution.sandbox, execution.job
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if request.launcher and request.launcher.kind == "module":
        sys.argv, sys.path[0] = ["-m", *request.arguments], os.getcwd()
        runpy._run_module_as_main(request.launcher.name)  # type: ignore[attr-defined]
        return
    main.__file__ = sandbox.path_in_run(job, request.script)
    sys.argv = [main.__file__, *request.arguments]
    sys.path[0] = sandbox.path_in_run(job, os.path.dirname(os.path.realpath(request.script)))
    folders = (sandbox.path_in_run(job, folder) for folder in request.path)
    sys.path[1:1] = [folder for folder in folders if folder not in sys.path]
    if request.launcher:  # It is a notebook, so imitate Jupyter.
        os.chdir(sys.path[0])
        os.environ["MPLBACKEND"] = "agg"
        vars(builtins)["display"] = lambda *_values, **_options: None
    if awaitable := eval(execution.code_of(request.script), vars(main)):
        importlib.import_module("asyncio").run(awaitable)


def run_script(execution: Execution) -> NoReturn:
    message: Callable[[BaseException], str] = str
    status = 0
    execution.load_users_modules_from_source()
    with contextlib.ExitStack() as stack:
        if execution.setup.framework is None:
            stop_at_framework(execution)
        else:
            message = watch_framework(execution, stack)
            execution.detector.install(execution.setup.framework, execution.import_hooks)
        try:
            try:
                run_main(execution)
            except SystemExit as request_to_exit:
                if request_to_exit.code not in (0, None):
                    raise
            await_threads_and_children()
        except BaseException as error:
            code = error.code if isinstance(error, SystemExit) else 1
            status = code if isinstance(code, int) else 1
            if execution.is_first_process or (execution.has_events and not isinstance(error, SystemExit)):
                execution.send("error", describe(error, message))
    sys.stderr.flush()
    if not execution.is_first_process:  # The script has called os.fork.
        os._exit(status)
    execution.stop()


def await_threads_and_children() -> None:
    """Does what Python does before it exits."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    importlib.import_module("multiprocessing.util")._exit_function()


def is_helper() -> bool:
    return any(map(HELPERS.search, descendants.command_of(os.getpid())[1:4]))


def join_run() -> None:
    """Runs while a new Python process starts. The comparison is set up once it has imported the framework."""
    if unwatched.RUN_VARIABLE not in os.environ:
        return
    setup: Setup = pickle.loads(Path(os.environ[unwatched.RUN_VARIABLE], SETUP_FILE).read_bytes())
    setup.sandbox.start_python()
    keep_bytecode_in(setup.sandbox.path_in_run(setup.job, setup.sandbox.caches.bytecode))
    execution = Execution(setup)
    execution.load_users_modules_from_source()
    replace_main_script(execution)
    report_uncaught_errors(execution)
    if setup.framework is None:
        stop_at_framework(execution)
        return
    if is_helper():
        execution.detector.install("", execution.import_hooks)
        return
    stack = contextlib.ExitStack()
    atexit.register(stack.close)

    def watch(_module: types.ModuleType) -> None:
        try:
            watch_framework(execution, stack)
        except Exception as error:  # The script must not catch this and go on unwatched.
            execution.fail(error)

    rank = os.environ.get("RANK", "")
    seed = SEED + (int(rank) if rank.isdecimal() else 0)
    random.seed(seed)
    execution.seed = seed
    execution.import_hooks.add("numpy.random", lambda module: module.seed(seed))
    execution.import_hooks.add(setup.framework, watch)
    execution.detector.install(setup.framework, execution.import_hooks)


def replace_main_script(execution: Execution) -> None:
    """Python reads its script without any loader, so an audit hook has to run the script in its place."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        path = os.path.normpath(args[0]) if event == "cpython.run_file" else ""
        if path and (path in execution.sources or execution.sandbox.real_path(path) != path):
            main = sys.modules["__main__"]
            main.__file__ = path
            exec(execution.code_of(path), vars(main))
            sys.exit()

    if execution.sources or execution.job.in_mirror:
        sys.addaudithook(audit)


def report_uncaught_errors(execution: Execution) -> None:
    """A launcher shows only an exit status, and a shell script may even ignore that."""
    original = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        if execution.has_events:
            execution.send("error", describe(error))
        elif not is_helper():  # This is the cause if the command fails, and otherwise harmless.
            execution.send("facts", {"uncaught": describe(error)})
        original(kind, error, traceback)

    sys.excepthook = report
