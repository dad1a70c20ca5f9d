"""Follows a model through paddle.jit.save into paddle.jit.load and Paddle Inference."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.inference
from conform_worker.settings import Derived, applied
from paddle.jit import pir_translated_layer
from paddle.jit.dy2static.program_translator import ProgramTranslator
from paddle.utils import flatten, pack_sequence_as

from conform_check.exported.following import Follower, Steps, digest_of
from conform_check.exported.models import (
    Arguments,
    Call,
    Export,
    Loaded,
    NotCompared,
    Runtime,
    altered,
    as_outputs,
)
from conform_check.exported.reference import Reference, copied
from conform_check.frameworks import Function, dtype_of
from conform_check.import_hooks import ImportHooks

# `Interface.call` rejects inputs that don't fit, so no error counts as declining them.
LOADED = Runtime("paddle.jit.load", "paddle.jit.save", "paddle", "(?!)")
INFERENCE = Runtime("Paddle Inference", "paddle.jit.save", "paddle-inference", "(?!)")

TRACING = "paddle.jit.dy2static.program_translator:ASTStaticFunction.concrete_program_specify_input_spec"
# These arguments of paddle.jit.save make it save only a part of the model.
PRUNING = ("output_spec", "input_names_after_prune", "skip_forward")
# After Config.enable_X for each of these, a predictor may compute in lower precision on purpose.
LOWER_PRECISION = (
    *("mkldnn_bfloat16", "mkldnn_int8", "onednn_bfloat16", "onednn_int8"),
    *("tensorrt_engine", "openvino_engine", "xpu", "ipu", "custom_device"),
)
# The sizes that are tried for the unknown dimensions of made-up inputs, apart from the batch.
MADE_UP_SIZES = (4, 32, 224)


def identity_of(program: str, weights: str) -> str:
    return digest_of(*(Path(path).read_bytes() for path in (program, weights) if os.path.isfile(path)))


def has_lower_precision(*args: Any, **kwargs: Any) -> bool:
    precision = paddle.inference.PrecisionType
    return any(isinstance(v, precision) and v != precision.Float32 for v in (*args, *kwargs.values()))


def is_value(leaf: Any) -> bool:
    return isinstance(leaf, paddle.pir.Value)


class Interface:
    """A saved model has a named input for each tensor in the eager model's arguments."""

    def __init__(self, program: Any, keywords: dict[str, Any]) -> None:
        """`keywords` are the keyword-only arguments that the program was traced with."""
        inputs = tuple(value for value in program.inputs if not isinstance(value, paddle.nn.Layer))
        self.structure = inputs, keywords
        self.inputs = {v.name: (tuple(v.shape), dtype_of(v)) for v in flatten(self.structure) if is_value(v)}
        self.output_count = sum(map(is_value, flatten(program.outputs)))
        self.examples: dict[str, Any] = {}  # They also fill in for the inputs that the saved model lacks.

    def made_up(self, size: int) -> dict[str, Any]:
        generator, tensors = np.random.default_rng(0), {}
        for name, (sizes, dtype) in self.inputs.items():
            shape = [known if known >= 0 else size if axis else 2 for axis, known in enumerate(sizes)]
            is_float = "float" in dtype or "complex" in dtype
            values = generator.standard_normal(shape) if is_float else generator.integers(0, 2, shape)
            tensors[name] = paddle.to_tensor(values).astype(dtype)
        return tensors

    def arguments(self, inputs: dict[str, Any]) -> Arguments:
        tensors = self.examples | inputs
        leaves = [tensors[leaf.name] if is_value(leaf) else leaf for leaf in flatten(self.structure)]
        arguments: Arguments = pack_sequence_as(self.structure, leaves)
        return arguments

    def by_name(self, inputs: Sequence[Any], names: list[str]) -> dict[str, Any]:
        """Names the positional inputs of a saved model, which has the inputs `names`."""
        if len(inputs) != len(names):
            raise NotCompared("a call of a saved model with the wrong number of inputs")
        return dict(zip(self.inputs if len(names) == len(self.inputs) else names, inputs))

    def call(self, inputs: dict[str, Any], actual: Function = flatten) -> Call:
        for name, tensor in inputs.items():
            sizes, dtype = self.inputs[name]
            fits = len(sizes) == len(tensor.shape) and all(a in (-1, b) for a, b in zip(sizes, tensor.shape))
            if not fits or dtype_of(tensor) != dtype:
                raise NotCompared("a call of a saved model with inputs that its input_spec doesn't allow")

        def expected(result: Any) -> list[Any]:
            return as_outputs(flatten(result), self.output_count, paddle.Tensor)

        return Call(inputs, self.arguments, expected, actual)

    def as_function(self, run: Function, names: list[str]) -> Function:
        """Makes a function of the inputs `names` callable as the eager model is."""

        def function(*args: Any, **kwargs: Any) -> Any:
            pairs = zip(flatten(self.structure), flatten((args, kwargs)))
            tensors = {value.name: tensor for value, tensor in pairs if is_value(value)}
            return run(*(tensors[name] for name in names))

        return function


def input_names(layer: Any) -> list[str]:
    return [spec.name for spec in layer._input_spec()]


@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    before = ProgramTranslator().enable_to_static
    paddle.jit.enable_to_static(False)
    try:
        yield
    finally:
        paddle.jit.enable_to_static(before)


def set_inference_mode(model: Any) -> None:
    """Saving puts ops such as dropout into inference mode, but the user's own branches stay as traced."""
    model = getattr(model, "__self__", model)
    for layer in model.sublayers(include_self=True) if isinstance(model, paddle.nn.Layer) else ():
        if type(layer).forward.__module__.startswith("paddle."):
            layer.training = False


class SaveFollower:
    def __init__(self, follower: Follower) -> None:
        self.follower, self.framework = follower, follower.framework
        self.layers: weakref.WeakKeyDictionary[Any, Loaded] = weakref.WeakKeyDictionary()
        self.predictors: weakref.WeakKeyDictionary[Any, Loaded] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        follower = self.follower
        for module in (paddle.jit, paddle.jit.api):
            follower.follow(module, "save", self.on_save)
            follower.follow(module, "load", self.on_load)
        follower.replace(pir_translated_layer, "_run_dygraph", self.call_layer)
        follower.follow(paddle.inference, "create_predictor", self.on_predictor, self.create_predictor)
        follower.replace(paddle.inference.Predictor, "run", self.call_predictor)
        config = paddle.inference.Config
        for setting in LOWER_PRECISION:
            follower.note_altering(config, f"enable_{setting}")
        follower.note_altering(config, "enable_use_gpu", has_lower_precision)
        # The predictor then loads a cached model, which may have been made from other files.
        follower.note_altering(config, "use_optimized_model", lambda x=True: x)

    def on_save(self, layer: Any, path: str, input_spec: Any = None, **configs: Any) -> Steps:
        model = layer._layers if isinstance(layer, paddle.DataParallel) else self.framework.unwrapped(layer)
        export = self.follower.start("paddle.jit.save", model)
        if any(configs.get(key) for key in PRUNING):
            raise NotCompared(f"{export.name}, of which paddle.jit.save saves only a part")
        programs: dict[str, Any] = {}

        def keeping(original: Function) -> Function:
            def trace(static: Any, *args: Any, **kwargs: Any) -> Any:
                program = original(static, *args, **kwargs)
                keywords = getattr(static._program_cache._recent_cache_key, "input_kwargs_with_spec", {})
                programs[static.dygraph_function.__name__] = program, dict(keywords or {})
                return program

            return trace

        with applied([Derived(TRACING, keeping)]):
            yield
        interface = Interface(*programs.get("forward") or [*programs.values()][-1])
        set_inference_mode(export.reference.model)
        export = self.follower.through_stage(dataclasses.replace(export, interface=interface), "to_static")
        if self.follower.request.export_stage == "to_static" or (
            self.follower.request.locating and self.follower.request.compiled
        ):
            export = dataclasses.replace(export, stand_in=functools.partial(self.static, export.reference))
        export = self.follower.through_stage(export, "serialization")
        self.follower.files[identity_of(f"{path}.json", f"{path}.pdiparams")] = export
        self.compare_examples(export, path, input_spec)

    def static(self, reference: Reference) -> Reference:
        static = reference.copy()
        static.model = paddle.jit.to_static(static.model, full_graph=True, backend=None)
        return static

    def compare_examples(self, export: Export, path: str, input_spec: Any) -> None:
        """The examples are the tensors in `input_spec`, or else made-up ones that the eager model accepts."""
        interface = export.interface
        specs = [
            s for s in flatten(input_spec or []) if isinstance(s, (paddle.Tensor, paddle.static.InputSpec))
        ]
        given = {name: s for name, s in zip(interface.inputs, specs) if isinstance(s, paddle.Tensor)}
        for size in MADE_UP_SIZES:
            interface.examples = interface.made_up(size) | copied(self.framework, given)
            with contextlib.suppress(Exception), eager_mode():
                args, kwargs = interface.arguments(copied(self.framework, interface.examples))
                export.reference.copy()(*args, **kwargs)
                break
        inputs = copied(self.framework, interface.examples)

        def run() -> Any:
            layer = paddle.jit.load(path)
            return layer(*(inputs[name] for name in input_names(layer)))

        self.follower.compare_examples(Loaded(export, LOADED), interface.call(inputs), run)

    def on_load(self, path: str, **_configs: Any) -> Steps:
        layer = yield
        if not isinstance(layer, pir_translated_layer.PirTranslatedLayer):
            raise NotCompared("a model from paddle.jit.load in the format from before Paddle 3")
        alive = weakref.ref(layer)

        def fingerprint() -> object:
            tensors = [*alive().parameters(), *alive().buffers()]  # type: ignore[union-attr]
            return [self.follower.watcher.checksum(tensor, None) for tensor in tensors]

        if export := self.follower.files.get(identity_of(f"{path}.json", f"{path}.pdiparams")):
            self.layers[layer] = Loaded(export, LOADED, fingerprint=fingerprint)

    def call_layer(self, original: Function, layer: Any, inputs: Any, holder: Any, method: str) -> Any:
        def prepare(loaded: Loaded) -> Call:
            if method != "forward" or not layer._is_test:
                raise NotCompared(f"the saved {loaded.export.name} in training mode, or its other methods")
            interface: Interface = loaded.export.interface
            return interface.call(interface.by_name(inputs, input_names(layer)))

        run = functools.partial(original, layer, inputs, holder, method)
        return self.follower.call(self.layers.get(layer), LOADED, prepare, run)

    def create_predictor(self, original: Function, config: Any) -> Any:
        if not self.follower.request.optimizes:
            config.switch_ir_optim(False)
        return original(config)

    def on_predictor(self, config: Any) -> Steps:
        files = config.prog_file(), config.params_file()
        if config in self.follower.altered:
            raise altered(INFERENCE)
        predictor = yield
        export = None if config.model_from_memory() else self.follower.files.get(identity_of(*files))
        if export is None:
            return
        interface: Interface = export.interface

        def loaded() -> Function:
            layer = paddle.jit.load(os.path.splitext(files[0])[0])
            return interface.as_function(layer, input_names(layer))

        export = self.follower.through_stage(export, "serialization", loaded)
        self.predictors[predictor] = Loaded(self.follower.through_stage(export, "runtime"), INFERENCE)

    def call_predictor(self, original: Function, predictor: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The script either passes a list of tensors, or has copied arrays into the predictor."""
        tensors = [*args, *kwargs.values()]
        arrays: dict[str, Any] = {}

        def outputs(_result: Any) -> list[Any]:
            return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]

        def prepare(loaded: Loaded) -> Call:
            interface: Interface = loaded.export.interface
            names = predictor.get_input_names()
            if tensors:
                return interface.call(interface.by_name(tensors[0], names))
            arrays.update({name: predictor.get_input_handle(name).copy_to_cpu() for name in names})
            return interface.call(arrays, outputs)

        def run() -> Any:
            for name, array in arrays.items():  # The comparison may have given it the eager run's values.
                handle = predictor.get_input_handle(name)
                if handle.copy_to_cpu().tobytes() != array.tobytes():
                    handle.copy_from_cpu(array)
            return original(predictor, *args, **kwargs)

        return self.follower.call(self.predictors.get(predictor), INFERENCE, prepare, run)


def install(follower: Follower, _hooks: ImportHooks) -> None:
    SaveFollower(follower).install()
