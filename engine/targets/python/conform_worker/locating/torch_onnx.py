"""Locates a wrong result of an ONNX model, by comparing its values with those of the exported graph."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import onnx
import onnx.reference
import onnxruntime
import torch
from torch.utils._pytree import tree_leaves

from conform_worker.locating import torch_export
from conform_worker.locating.fx_graphs import Snapshot
from conform_worker.locating.torch_values import Inputs, Reader
from conform_worker.locating.traces import HALF_THE_DIGITS, Location, Step, location_of
from conform_worker.settings import Derived, applied

TRANSLATE = "torch.onnx._internal.exporter._core:_exported_program_to_onnx_program"


def options_without_optimizations(make: Callable[[], Any] = onnxruntime.SessionOptions) -> Any:
    options = make()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return options


def first_wrong_node(program: Any, model: Any) -> Location | None:
    """The exporter names each value after its node, or NAME__0, NAME__1 and so on if it has several."""
    reader = Reader()
    examples = tree_leaves(program.example_inputs)
    steps = Snapshot(program.module()).steps(Inputs(examples, reader))
    computed = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed)
    feed = {given.name: example.numpy(force=True) for given, example in zip(model.graph.input, examples)}

    def is_wrong(step: Step, results: dict[str, Any]) -> bool:
        names = (
            [step.name] if step.name in results else [n for n in results if n.startswith(f"{step.name}__")]
        )
        arrays = [torch.tensor(results[name]) for name in names if not isinstance(results[name], list)]
        is_comparable = step.op and step.values and len(arrays) == len(step.values)
        return bool(is_comparable) and not HALF_THE_DIGITS.all_agree(step.values, reader.values_in(arrays))

    session = onnxruntime.InferenceSession(model.SerializeToString(), options_without_optimizations())
    results = dict(zip(computed, session.run(None, feed)))
    wrong = next((step for step in steps if "empty" not in step.op and is_wrong(step, results)), None)
    if wrong is None:
        return None
    with contextlib.suppress(Exception):  # The reference evaluator lacks some ops.
        if not is_wrong(wrong, dict(zip(computed, onnx.reference.ReferenceEvaluator(model).run(None, feed)))):
            return location_of(wrong, "runtime", "kernels")
    return location_of(wrong, "conversion", "translation")


def locate(compile_and_run: Callable[[], object]) -> Location | None:
    """Returns None for a bug of either optimizer, which the switches find."""
    translations: list[tuple[Any, Any]] = []

    def around_translation(original: Callable[..., Any]) -> Callable[..., Any]:
        def translate(program: Any, **options: Any) -> Any:
            translated = original(program, **options)
            translations.append((program, translated.model_proto))
            return translated

        return translate

    with applied([Derived(TRANSLATE, around_translation)]):
        location = torch_export.locate(compile_and_run)
    return location or next(filter(None, (first_wrong_node(*pair) for pair in translations)), None)
