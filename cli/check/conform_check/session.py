"""Drives one check, and talks to conform-diff. The other side of the protocol is cli/check_script.cpp.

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
        self.judge = Judge(self.runner, lambda text: self.report(progress=text))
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
        options = self.options_of(judgement)
        target = self.target_for(options)
        self.report(
            **describe_verdict(judgement),
            target=target and target["name"],
            backend=options.get("backend", ""),
        )
        if target is None or self.control.recv(64).strip() != b"go":
            return
        if settings["describe"]:
            self.report(
                environment=self.runner.run(dataclasses.replace(request, mode="describe")).facts.get(
                    "environment", ""
                )
            )
        Diagnosis(self.judge, judgement, target, options, self.report).run(settings["seconds"])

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

    def target_for(self, options: dict[str, Any]) -> dict[str, Any] | None:
        if "full_graph" in options:
            name = "paddle" if options["full_graph"] else "paddle-sot"
        else:
            name = "torch-inductor" if options.get("backend") == "inductor" else "torch-aot"
        return (
            next(target for target in self.settings["targets"] if target["name"] == name) if options else None
        )


def serve(control: socket.socket, scratch: Path, settings: dict[str, Any]) -> None:
    session = Session(control, scratch, settings)
    try:
        with contextlib.suppress(Interrupted):
            session.run()
    except Unusable as error:
        session.report(unusable=str(error))
    session.report(done=True)
