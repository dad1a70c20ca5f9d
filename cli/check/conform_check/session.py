"""Drives one check, and talks to conform-diff. The other side of the protocol is ../check_script.cpp.

Each message is a line of JSON. After the verdict conform-diff answers "go" if it wants a diagnosis. It
answers each question about rounding, and may send "stop" at any time.
"""

from __future__ import annotations

import contextlib
import dataclasses
import socket
import sys
from pathlib import Path
from typing import Any

from conform_worker.processes import send

from conform_check.diagnosis import Diagnosis
from conform_check.judge import Judge, Judgement
from conform_check.records import Request, Run
from conform_check.runner import Interrupted, Runner, Unusable
from conform_check.snippets import Snippets
from conform_check.summary import describe_verdict

# Prefixes of the environment variables that the frameworks read when their modules load. If the script sets
# one after importing the framework, the server is restarted with it, since it loads some modules earlier than
# the script would.
SETTING_PREFIXES = ("TORCH", "PYTORCH", "FLAGS_", "SOT_", "MIN_GRAPH_SIZE", "ENABLE_FALL_BACK")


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
        request = Request(settings["script"], settings["arguments"])
        self.judge.progress("running it eagerly")
        eager = self.run_eagerly(request)
        self.judge.progress("running it compiled")
        judgement = self.judge.verdict(request, eager, settings["timeout"])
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
        self.framework, environ = first.facts["framework"], first.facts["environ"]
        if self.framework == "paddle":  # By default SOT leaves small functions uncompiled.
            environ.setdefault("MIN_GRAPH_SIZE", "0")
        self.runner.start(self.framework, environ, first.facts["path"])
        eager = self.runner.run(request)
        if late := {k: v for k, v in eager.facts.get("set", {}).items() if k.startswith(SETTING_PREFIXES)}:
            self.runner.start(self.framework, environ | late, first.facts["path"])
            self.runner.discard(eager)
            eager = self.runner.run(request)
        return eager

    def options_of(self, judgement: Judgement) -> dict[str, Any]:
        """Returns the compiler options of the last call up to the first difference."""
        last = judgement.differences[0].event if judgement.differences else 0
        calls = [event for event in judgement.eager.events[: last + 1] if event.kind == "call"]
        return calls[-1].options if calls else {}


def serve(control: socket.socket, scratch: Path, settings: dict[str, Any]) -> None:
    session = Session(control, scratch, settings)
    try:
        with contextlib.suppress(Interrupted):
            session.run()
    except Unusable as error:
        session.report(unusable=str(error))
    session.report(done=True)
