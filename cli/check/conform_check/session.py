"""Drives one check, and talks to conform-diff. The other side of the protocol is ../check_script.cpp.

Each message is a line of JSON. After the verdict conform-diff answers "go" if it wants a diagnosis. It
answers each question about rounding, and may send "stop" at any time.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

from conform_worker.processes import send

from conform_check import notebook
from conform_check.diagnosis import Diagnosis
from conform_check.judge import Judge, Judgement
from conform_check.pieces import problem_of
from conform_check.records import Launcher, Request, Run
from conform_check.runner import Interrupted, Runner, Unusable
from conform_check.snippets import Snippets
from conform_check.summary import describe_verdict

# Prefixes of the environment variables that the frameworks read when their modules load. If the script sets
# one after importing the framework, the server is restarted with it, since it loads some modules earlier than
# the script would.
SETTING_PREFIXES = ("TORCH", "PYTORCH", "FLAGS_", "SOT_", "MIN_GRAPH_SIZE", "ENABLE_FALL_BACK")


def request_of(settings: dict[str, Any]) -> Request:
    kind, name, arguments = settings["launcher"], settings["script"], settings["arguments"]
    if kind == "script":
        return Request(name, arguments, Launcher("notebook") if notebook.is_notebook(name) else None)
    return Request(os.path.abspath("__main__.py"), arguments, Launcher(kind, name))


def prefer_own_programs() -> None:
    """Makes a command find the `python` and `torchrun` of our virtual environment, as if it were active."""
    if sys.prefix != sys.base_prefix or os.path.isdir(f"{sys.prefix}/conda-meta"):
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])


def obstacle_to(request: Request) -> str:
    """Returns why the request can't be started, or "" if it can."""
    if request.launcher is None or request.launcher.kind == "module":
        return ""
    if not request.is_command:
        try:
            notebook.read(request.script)
        except notebook.NotebookError as error:
            return str(error)
    elif not shutil.which(request.launcher.name):
        if os.path.isfile(request.launcher.name):
            return (
                "this file is not an executable command; put its interpreter, such as python or sh, before it"
            )
        return "no such command"
    return ""


def focus_on_divergence(judgement: Judgement) -> None:
    """Sets the request's script and the facts about one process to those of the process that diverged."""
    eager, request = judgement.eager, judgement.request
    if not eager.events:
        return
    event = eager.events[
        min(judgement.differences[0].event if judgement.differences else 0, len(eager.events) - 1)
    ]
    own = eager.processes.get(event.actor.process, {})
    for run in filter(None, [eager, judgement.compiled]):
        run.facts |= {key: own[key] for key in ("path", "package") if key in own}
    script = event.actor.program or (event.site and event.site.file)
    if script and request.launcher and request.launcher.kind != "notebook":
        judgement.request = dataclasses.replace(request, script=script)


class Session:
    def __init__(self, control: socket.socket, scratch: Path, settings: dict[str, Any]) -> None:
        self.control = control
        self.settings = settings
        self.runner = Runner(scratch, control)
        self.judge = Judge(self.runner, lambda text: self.report(progress=text), settings["kinds"])
        self.framework = ""

    def report(self, **message: Any) -> None:
        send(self.control, message)

    def run(self) -> None:
        settings = self.settings
        request = request_of(settings)
        if request.launcher:
            prefer_own_programs()
        if obstacle := obstacle_to(request):
            refused = Judgement(request, Run(self.runner.scratch), shortfall=obstacle)
            self.report(**describe_verdict(refused), framework="", options={})
            return
        if settings.get("pieces"):
            run = self.run_eagerly(dataclasses.replace(request, mode="pieces", seconds=settings["timeout"]))
            self.report(pieces=run.facts.get("pieces", []), problem=problem_of(run, self.framework))
            return
        self.judge.progress("running it eagerly")
        eager = self.run_eagerly(request)
        self.judge.progress("running it compiled")
        judgement = self.judge.verdict(request, eager, settings["timeout"])
        focus_on_divergence(judgement)
        if notebook.is_notebook(request.script):
            judgement.notes += notebook.read(request.script).notes
        first = judgement.differences[0] if judgement.differences else None
        if first and first.error and "InvalidCxxCompiler" in first.error.text:
            raise Unusable(f"Inductor has no C++ compiler: install g++, or set CXX\n{first.error.summary}")
        self.report(
            **describe_verdict(judgement), framework=self.framework, options=self.options_of(judgement)
        )
        if self.control.recv(64).strip() != b"go":
            return
        if settings["describe"]:
            self.report(
                environment=self.runner.run(dataclasses.replace(request, mode="describe")).facts.get(
                    "environment", ""
                )
            )
        snippets = Snippets(**settings["snippets"][self.framework])
        Diagnosis(self.judge, judgement, snippets, self.report).run(settings["seconds"])

    def run_eagerly(self, request: Request) -> Run:
        """Records the eager run.

        A trial run comes first, and stops when the script imports a framework. A server then imports that
        framework once for all later runs.
        """
        self.runner.start(None, {}, [])
        first = self.runner.run(request)
        if "framework" not in first.facts:
            if first.error and first.error.summary.endswith(
                ("No module named 'torch'", "No module named 'paddle'")
            ):
                raise Unusable(
                    f"{sys.executable}: {first.error.summary}; name another interpreter with --python"
                )
            return first
        if os.path.realpath(first.facts["prefix"]) != os.path.realpath(sys.prefix):
            raise Unusable(
                f"the framework is imported by {first.facts['python']}, but the check runs in "
                f"{sys.executable}; name the former with --python"
            )
        self.framework, environ = first.facts["framework"], first.facts["environ"]
        if self.framework == "paddle":  # By default SOT leaves small functions uncompiled.
            environ.setdefault("MIN_GRAPH_SIZE", os.environ.get("MIN_GRAPH_SIZE", "0"))
        self.runner.start(self.framework, environ, first.facts["path"])
        eager = self.runner.run(request)
        forked = {} if request.is_command else eager.processes.get(eager.facts["first process"], {})
        if late := {k: v for k, v in forked.get("set", {}).items() if k.startswith(SETTING_PREFIXES)}:
            self.runner.start(self.framework, environ | late, first.facts["path"])
            self.runner.discard(eager)
            eager = self.runner.run(request)
        return eager

    def options_of(self, judgement: Judgement) -> dict[str, Any]:
        """Returns the compiler options of the last call up to the first difference, or of the first call."""
        calls = [(index, event) for index, event in enumerate(judgement.eager.events) if event.kind == "call"]
        if judgement.differences:
            calls = [call for call in reversed(calls) if call[0] <= judgement.differences[0].event]
        return calls[0][1].options if calls else {}


def serve(control: socket.socket, scratch: Path, settings: dict[str, Any]) -> None:
    session = Session(control, scratch, settings)
    try:
        with contextlib.suppress(Interrupted):
            session.run()
    except Unusable as error:
        session.report(unusable=str(error))
    session.report(done=True)
