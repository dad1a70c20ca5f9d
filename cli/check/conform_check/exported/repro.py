"""Rewrites a reduced script so that it compares its exported model with the eager one by itself."""

from __future__ import annotations

import ast
import copy
import math
import textwrap
from typing import Any

from conform_check.placeholders import Placeholders
from conform_check.program import IMPORTS, expression, slots, statement
from conform_check.records import Event, InputForm
from conform_check.reducer import Reducer

# For each exporter: its function's name, the name of its parameter for the model, and the position and name
# of its parameter for the file.
EXPORTERS = {
    "torch.export": ("export", "mod", None),
    "torch.onnx.export": ("export", "model", (2, "f")),
    "paddle.jit.save": ("save", "layer", (1, "path")),
}
# What the script does with the result of torch.export.export on the way to each stage.
STEPS = {
    "decompositions": "exported = exported.run_decompositions()",
    "serialization": "torch.export.save(exported, saved + '.pt2')\n"
    "exported = torch.export.load(saved + '.pt2')",
    "conversion": "torch.onnx.export(exported, f=saved)",
}
# Each defines `run_exported`, which takes the eager model's arguments.
RUNTIMES = {
    "torch.export": "run_exported = exported.module()",
    "AOTInductor": "package = torch._inductor.aoti_compile_and_package(exported)\n"
    "run_exported = torch._inductor.aoti_load_package(package)",
    "ONNX Runtime": """
import onnxruntime
onnxruntime.disable_telemetry_events()
session = onnxruntime.InferenceSession(saved, providers=["CPUExecutionProvider"])
def run_exported(*args, **kwargs):
    feed = {i.name: t.numpy() for i, t in zip(session.get_inputs(), tensors_in((args, kwargs)))}
    return [torch.from_numpy(array) for array in session.run(None, feed)]
""",
    "paddle.jit.load": """
loaded_layer = paddle.jit.load(saved)
def run_exported(*args, **kwargs):
    return loaded_layer(*tensors_in((args, kwargs)))
""",
    "Paddle Inference": """
predictor = paddle.inference.create_predictor(paddle.inference.Config(saved + ".json", saved + ".pdiparams"))
def run_exported(*args, **kwargs):
    return predictor.run(tensors_in((args, kwargs)))
""",
}
FLATTEN = {"torch": "torch.utils._pytree.tree_leaves", "paddle": "paddle.utils.flatten"}
BEFORE = """
def tensors_in(value):
    return [leaf for leaf in {flatten}(value) if {framework}.is_tensor(leaf)]

saved = tempfile.mkdtemp() + "/model"
eager_model = copy.deepcopy(original_model)
"""
AFTER = """
for call_args, call_kwargs in {calls}:
    eager_args, eager_kwargs = copy.deepcopy((call_args, call_kwargs))
    eager = tensors_in([eager_model(*eager_args, **eager_kwargs){eager_inputs}])
    compiled = tensors_in([run_exported(*call_args, **call_kwargs){inputs}])
{comparison}
sys.exit(0)
"""


def forms_in(value: Any) -> list[InputForm]:
    if isinstance(value, InputForm):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return [form for item in items for form in forms_in(item)]


def text_for(value: Any, maker: Placeholders) -> str:
    """Returns an expression with made-up data. Raises ValueError if there is none."""
    if isinstance(value, InputForm):
        text = maker.for_tensor(value.form, False)[0]
        if not value.strides or maker.snippets.framework != "torch":
            return text
        if any(map(maker.privacy.is_private_size, (*value.form.shape, *value.strides))):
            raise ValueError("the strides would reveal a private size")
        (dtype, shape, *_), strides = value
        return f"torch.empty_strided({shape}, {strides}, dtype=torch.{dtype}).copy_({text})"
    if isinstance(value, (list, tuple)):
        items = "".join(f"{text_for(item, maker)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        # A quoted string is redacted unless the script's source has it.
        if not all(type(key) is str and maker.privacy.sentence(repr(key)) == repr(key) for key in value):
            raise ValueError("a key may be private")
        return "{" + ", ".join(f"{key!r}: {text_for(item, maker)}" for key, item in value.items()) + "}"
    if not (isinstance(value, (int, str, type(None))) or (isinstance(value, float) and math.isfinite(value))):
        raise ValueError("the value can't be written as a literal")
    return maker.for_literal(value)[0]


def replace_argument(call: ast.Call, position: int, keyword: str, name: str) -> ast.expr | None:
    """Makes the call pass a variable for that parameter, and returns what it passed before."""
    if position < len(call.args):
        before, call.args[position] = call.args[position], expression(name)
        return before
    found = [k.value for k in call.keywords if k.arg == keyword]
    call.keywords = [*(k for k in call.keywords if k.arg != keyword), ast.keyword(keyword, expression(name))]
    return found[0] if found else None


def comparing_itself(reducer: Reducer, event: Event, comparison: str) -> ast.Module | None:
    """Returns the script up to its export, followed by the calls that `event` ends, on made-up data.

    `comparison` is code that compares the lists `eager` and `compiled`. Returns None if a library makes the
    export, or the calls can't be written down.
    """
    about, snippets = event.exported, reducer.snippets
    assert about is not None
    function, model_keyword, file = EXPORTERS[about.exporter]
    tree, node = copy.deepcopy((reducer.tree, reducer.statement_at(about.site)))
    calls = [n for n in ast.walk(node) if isinstance(n, ast.Call)] if node else []
    call = next((n for n in reversed(calls) if ast.unparse(n.func).endswith(function)), None)
    model = call and replace_argument(call, 0, model_keyword, "original_model")
    if call is None or model is None:
        return None
    if file:
        replace_argument(call, *file, "saved")
    maker = Placeholders(reducer.privacy, snippets, (each.form for each in forms_in(about.forms)))
    try:
        inputs = text_for(about.forms, maker)
    except ValueError:
        return None

    stages, framework = event.options["stages"], snippets.framework
    shows_writes = about.runtime in ("torch.export", "AOTInductor")
    is_in_eval_mode = about.exporter == "paddle.jit.save" or stages[0] == "conversion"
    lines = [
        f"original_model = {ast.unparse(model)}",
        BEFORE.format(flatten=FLATTEN[framework], framework=framework),
        "if hasattr(eager_model, 'eval'): eager_model.eval()" if is_in_eval_mode else "",
        f"exported = {ast.unparse(call)}",
        *(STEPS[stage] for stage in stages if stage in STEPS and about.exporter == "torch.export"),
        RUNTIMES[about.runtime],
        AFTER.format(
            calls=inputs,
            eager_inputs=", eager_args, eager_kwargs" * shows_writes,
            inputs=", call_args, call_kwargs" * shows_writes,
            comparison=textwrap.indent(comparison, "    "),
        ),
    ]
    new = ast.parse("\n".join(lines)).body
    setattr(*next(slot for slot in slots(tree) if slot.node is node).replace_with(*new))
    if new[-1] in tree.body:
        del tree.body[tree.body.index(new[-1]) :]
    present = {ast.unparse(node) for node in tree.body}
    first = [*(f"import {name}" for name in ("copy", "tempfile", framework)), snippets.imports]
    place = next(i for i, node in enumerate(tree.body) if not isinstance(node, IMPORTS))
    tree.body[place:place] = [
        statement(line) for line in [*first, snippets.seed] if line and line not in present
    ]
    return tree
