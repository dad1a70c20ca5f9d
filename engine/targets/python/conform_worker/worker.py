"""The worker process.

It runs each program eagerly and compiled, and sends each side's result as soon as it has it.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import linecache
import os
import re
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from conform_worker import questions
from conform_worker.adapter import Adapter, FastPath, Hints
from conform_worker.devices import OUT_OF_MEMORY
from conform_worker.error_places import failed_input, failed_statement, raising_function, statement_on
from conform_worker.generated_code import digest
from conform_worker.gradients import (
    autograd_of,
    differ_beyond_last_place,
    eager_gradients,
    gradients_of,
    spreads_of,
)
from conform_worker.observe import Unobservable, decode, expand_rule, is_number, observe, shared_pairs
from conform_worker.processes import send
from conform_worker.repeated_runs import compare_draws, worst_of_many
from conform_worker.run import Run
from conform_worker.scripts import run_script
from conform_worker.settings import applied
from conform_worker.switches import Switch, read_settings, read_switch
from conform_worker.unchanged import watching

PROBE_SIZE = 65  # Long enough for a vector loop and its tail.
MAX_SUMMARY = 400
MAX_TRACEBACK = 8000


@contextlib.contextmanager
def loaded(source: str, name: str, on_disk: bool) -> Iterator[ModuleType]:
    """Loads the program as a module.

    Paddle reads a function's source from disk and caches it by file name, so each program needs its own name.
    """
    path = Path(f"{name}.py").absolute()
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if on_disk:
        path.write_text(source)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
        yield module
    finally:
        del sys.modules[name]
        # The file stays until the worker ends, because Paddle quotes it in errors about a later program with
        # the same source.
        linecache.cache.pop(str(path), None)


def describe_error(adapter: Adapter, error: Exception) -> dict[str, Any]:
    texts: list[str] = []
    cause: BaseException | None = error
    while cause is not None and len(texts) < 8:
        texts.append(f"{type(cause).__module__}.{type(cause).__name__}: {cause}")
        cause = cause.__cause__
    summary = " ".join(adapter.message(error).split())[:MAX_SUMMARY]
    answer = {"error": f"{type(error).__name__}: {summary}", "full_error": "\n".join(texts)}
    return {key: text.encode(errors="replace").decode() for key, text in answer.items()}


def describe_traceback(error: Exception, module: ModuleType) -> str:
    """Formats the traceback without machine-specific folders. A long one is shortened in the middle."""
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    text = re.sub(r'  File "[^"]*/conform_worker/worker\.py".*\n(    .*\n)*', "", text)
    text = text.replace(str(module.__file__), "program.py").replace(f"{Path.cwd()}/", "")
    for folder in sorted({*sys.path, str(Path.cwd().parent)}, key=len, reverse=True):
        if len(folder) > 1 and os.path.isabs(folder):
            text = re.sub(rf"(?<![\w./-]){re.escape(folder)}/", "", text)
    if len(text) > MAX_TRACEBACK:
        head, tail = text[: MAX_TRACEBACK // 4], text[-MAX_TRACEBACK * 3 // 4 :]
        text = "\n".join([head.rpartition("\n")[0], "  ...", tail.partition("\n")[2] or tail])
    return text.rstrip().encode(errors="replace").decode()


def is_device_lost(adapter: Adapter) -> bool:
    """After a failed assertion in a kernel, as for an index out of range, CUDA refuses every call."""
    if adapter.device == "cpu":
        return False
    try:
        adapter.values(adapter.tensor(np.zeros(1), "float32"))
    except Exception:
        return True
    return False


def observe_call(adapter: Adapter, run: Run, request: dict[str, Any]) -> dict[str, Any]:
    outputs = list(run.outputs)
    for i in request.get("number_outputs", []):
        # As documented, to_static returns a tensor in place of a number that depends on a tensor.
        outputs[i] = outputs[i] if is_number(outputs[i]) else outputs[i].item()
    return observe(adapter, run.inputs, outputs)


def observe_run(adapter: Adapter, run: Run, request: dict[str, Any]) -> dict[str, Any]:
    answer = observe_call(adapter, run, request)
    if any(tensor["requires_grad"] for tensor in request.get("inputs", [])):
        if hasattr(run.module, "backward"):
            answer["gradients"] = gradients_of(adapter, run, request["inputs"])
        answer["autograd"] = autograd_of(adapter, run)
    return answer


def watch_exports(adapter: Adapter, module: Any) -> None:
    """See engine/targets/export_step.h. An export runs `f`, so only the exported model is watched."""
    export_model = module.export_model

    def counted(*arguments: Any) -> Any:
        adapter.exports += 1
        exported = export_model(*arguments)
        if adapter.watches_function:
            return watching(module.Model.forward, exported, adapter.unchanged_runs.append)
        return exported

    module.export_model = counted


def run_side(
    adapter: Adapter,
    module: ModuleType,
    make_inputs: Callable[[], list[Any]],
    compiled: bool,
    eager: dict[str, Any] | None = None,
    request: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Runs the case eagerly or compiled, and describes the result.

    For a compiled run, `eager` is the result of the eager run.
    """
    eager_outputs = (eager or {}).get("outputs")
    answer: dict[str, Any] = {}
    request = request or {}
    inputs = make_inputs()
    run = None

    def observe_warmup(returned: bool) -> None:
        if run and request.get("compares_each_call"):
            answer.setdefault("warmups", []).append(observe_call(adapter, run, request) if returned else None)

    def run_again(function: Callable[..., Any]) -> dict[str, Any]:
        again = Run(module, make_inputs())
        again.forward(function, bool(eager_outputs))
        again.backward()
        return observe_run(adapter, again, request)

    try:
        if request.get("draws_freely"):
            adapter.seed()
        run = Run(module, inputs)
        if not compiled:
            answer["aliased_arguments"] = any(
                shared_pairs([adapter.placement(a) for a in call if not is_number(a)]) for call in run.calls
            )
        function = module.make_compiled() if compiled else module.f
        if compiled and hasattr(module, "EXPORTS"):
            watch_exports(adapter, module)
        elif compiled and adapter.watches_function:
            function = watching(module.f, function, adapter.unchanged_runs.append)
        run.forward(function, bool(eager_outputs), observe_warmup)
        run.backward()
        answer.update(observe_run(adapter, run, request))
        if compiled and request.get("draws_freely") and eager_outputs is not None:
            answer.update(compare_draws(adapter, lambda: run_again(module.f), lambda: run_again(function)))
        elif compiled and request.get("race") and eager and "outputs" in eager:
            answer.update(worst_of_many(answer, eager, lambda: run_again(function)))
    except Unobservable as error:
        answer["failure"] = str(error)
    except Exception as error:
        answer.update(describe_error(adapter, error))
        answer["in_backward"] = run is not None and run.in_backward
        answer["statement"] = failed_statement(error, module, adapter.stack_of_failed_node(error))
        answer["input"] = failed_input(error, adapter, inputs)
        answer["device_lost"] = is_device_lost(adapter)
        if compiled:
            answer["traceback"] = describe_traceback(error, module)
            answer["error_place"] = raising_function(error)
        if eager_outputs is not None:
            answer["mistraced"] = adapter.mistraced(
                error, module, lambda: Run(module, make_inputs()).forward(module.f)
            )
        if run is None and any(tensor["requires_grad"] for tensor in request.get("inputs", [])):
            # The engine doesn't model autograd, so it could not foresee this error.
            answer["failure"] = f"the setup raises: {answer['error']}"
        if adapter.is_fallback(error):
            answer["failure"] = f"the compiler fell back to eager mode: {answer['error']}"
        if OUT_OF_MEMORY.search(answer["full_error"]):
            answer["failure"] = f"the worker ran out of memory: {answer['error']}"
    return answer


def probe_inputs(adapter: Adapter, size: int) -> Callable[[], list[Any]]:
    """Returns a function that makes the inputs of a test program."""
    return lambda: [adapter.tensor(np.arange(float(size)), "float32")]


def locate(adapter: Adapter, module: ModuleType, make_inputs: Callable[[], list[Any]]) -> dict[str, Any]:
    def compile_and_run() -> None:
        adapter.reset()
        run = Run(module, make_inputs())
        run.forward(module.make_compiled())
        run.backward()

    try:
        location = adapter.locate(
            compile_and_run, module.f, lambda: Run(module, make_inputs()).forward(module.f)
        )
    except Exception as error:  # Locating relies on compiler internals, and a diagnosis can do without it.
        return {"failure": f"locating failed: {describe_error(adapter, error)['error']}"}
    if location is None:
        return {}
    is_ours = Path(location.source.file).name == Path(str(module.__file__)).name
    statement = statement_on(location.source.line, module) if is_ours else -1
    return {
        "location": {
            "stage": location.stage,
            "pass": location.part,
            "op": location.signature_op,
            "statement": statement,
        }
    }


def answers(
    adapter: Adapter, fast_paths: list[FastPath], switches: list[Switch], request: dict[str, Any], name: str
) -> Iterator[dict[str, Any]]:
    def inputs() -> list[Any]:
        return [decode(adapter, tensor) for tensor in request["inputs"]]

    for tensor in request["inputs"]:
        expand_rule(tensor)
    adapter.use_threads(request["threads"])
    with loaded(request["source"], name, on_disk=not request["eager_only"]) as module:
        eager: dict[str, Any] = {}
        if not request["compiled_only"]:
            with adapter.restoring_modes():
                eager = run_side(adapter, module, inputs, compiled=False, request=request)
            if eager.get("in_backward"):
                eager["gradients"] = eager_gradients(adapter, module, request["inputs"], copies=True)
            yield eager
        if request["eager_only"] or eager.get("device_lost"):
            return
        from_request = {
            key: request[key]
            for key in (
                "bypass_front_end",
                "outputs",
                "dynamic",
                "straight_line",
                "compares_each_call",
                "locate",
            )
        }
        hints = Hints(legal="outputs" in eager, **from_request)
        code: list[str] = []
        settings = adapter.watching_code(code.append) if request["every_stage"] else []
        for fast_path in fast_paths if request["fast_paths"] else []:
            if not (request["every_stage"] and fast_path.bypasses_stage and not fast_path.keeps_code):
                settings += fast_path.settings(hints)
        for switch in switches:
            if switch.name in request["disabled"]:
                settings += switch.settings
        settings += read_settings(adapter, request["settings"])
        with applied(settings), adapter.restoring_modes():
            adapter.reset()
            adapter.prepare_for(hints)
            if hints.locate:
                answer = locate(adapter, module, inputs)
            else:
                answer = run_side(adapter, module, inputs, compiled=True, eager=eager, request=request)
        if "outputs" in answer and request["has_statements"] and not adapter.compiler_ran():
            answer["failure"] = "the compiler fell back to eager mode: no graph was compiled"
        answer["code"] = digest(code)
        answer["fired_patterns"] = sorted(adapter.patterns.fired) if adapter.patterns else []
        answer["ran_unchanged"] = bool(adapter.unchanged_runs) and all(adapter.unchanged_runs)
        if not hints.locate and differ_beyond_last_place(
            eager.get("gradients", []), answer.get("gradients", [])
        ):
            yield {"analyses_rounding": True}  # The compiler is not to blame if the worker dies after this.
            answer["spreads"] = spreads_of(adapter, module, request["inputs"], eager)
    yield answer


def work(connection: socket.socket, adapter: Adapter, settings: dict[str, Any]) -> None:
    fast_paths = [fast_path for fast_path in adapter.fast_paths() if fast_path.name in settings["fast_paths"]]
    switches = [read_switch(adapter, entry) for entry in settings["switches"]]
    names = (f"program_{os.getpid()}_{number}" for number in itertools.count())
    for line in connection.makefile("rb"):
        # Acknowledge the request. If the worker dies after this, the program is to blame.
        send(connection, {})
        request = json.loads(line)
        try:
            if "question" in request:
                send(connection, questions.answer(adapter, request))
            elif "script" in request:
                run_script(adapter, request["script"])
            else:
                for answer in answers(adapter, fast_paths, switches, request, next(names)):
                    send(connection, answer)
        except Exception as error:
            text = describe_error(adapter, error)["error"]
            send(
                connection,
                {"error": text} if "question" in request else {"failure": f"the worker failed: {text}"},
            )


def run_probe(adapter: Adapter, source: str, name: str = "probe") -> None:
    """Compiles and runs a small test program, and raises if that fails."""
    with loaded(source, name, on_disk=True) as module:
        adapter.reset()
        answer = run_side(adapter, module, probe_inputs(adapter, PROBE_SIZE), compiled=True)
    if "outputs" not in answer:
        raise RuntimeError(f"a test program does not compile: {answer.get('error', answer)}")
