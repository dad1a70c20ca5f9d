"""Follows a model through torch.onnx.export into ONNX Runtime."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib.util
import inspect
import os
import re
import weakref
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch.export.graph_signature import ConstantArgument, InputKind
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from conform_check.exported import torch_origin
from conform_check.exported.following import Follower, Steps, contents_of, digest_of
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
from conform_check.exported.reference import copied, tensors_in
from conform_check.exported.torch_export import ProgramFollower
from conform_check.exported.torch_origin import OnnxForm
from conform_check.frameworks import Function
from conform_check.import_hooks import ImportHooks

ONNX_RUNTIME = Runtime(
    "ONNX Runtime",
    "torch.onnx.export",
    "torch-onnx",
    "Got invalid dimensions|Invalid rank for input|Unexpected input data type|NOT_IMPLEMENTED"
    "|is not a registered function|Unsupported model IR version|is under development|Type Error: Type",
    keeps_state=False,
)
NUMBERS = (bool, int, float)

# These methods of SessionOptions give a session other weights than its model has.
REPLACING_WEIGHTS = (
    "add_initializer",
    "add_external_initializers",
    "add_external_initializers_from_files_in_memory",
)
# This matches the keys of a session's configuration that trade precision for speed, or read other weights.
ALTERING_KEYS = "gelu_approximation|fastmath|cast_chain_elimination|external_initializers"
# Other providers may compute in lower precision on purpose, as CUDA's does by default with TF32.
EXACT_PROVIDERS = {"CPUExecutionProvider", "AzureExecutionProvider"}


def is_altering_entry(key: str, value: str) -> bool:
    return value != "0" and bool(re.search(ALTERING_KEYS, key))


def read_model(source: Any) -> Any:
    """Reads an ONNX file, with the weights that it keeps in other files."""
    import onnx

    is_path = isinstance(source, (str, os.PathLike))
    return onnx.load(source) if is_path else onnx.load_from_string(contents_of(source))


def identity_of(model: Any) -> str:
    """A digest of what the model computes. It ignores metadata, inferred shapes and file names."""
    graph = model.graph
    parts = [part.SerializeToString() for part in (*graph.node, *model.functions, *model.opset_import)]
    parts += [value.name.encode() for value in (*graph.input, *graph.output)]
    # An exporter may rely on the fixed sizes of the inputs, so a model with other sizes is another model.
    sizes = [[size.dim_value for size in value.type.tensor_type.shape.dim] for value in graph.input]
    parts.append(repr(sizes).encode())
    for tensor in graph.initializer:
        whole = tensor.raw_data or tensor.SerializeToString()
        parts.append(digest_of(f"{tensor.name} {tensor.data_type} {tensor.dims}".encode(), whole).encode())
    return digest_of(*parts)


def new_session(source: Any, optimizes: bool) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_unoptimized(model: Any, feed: dict[str, Any]) -> Any:
    return new_session(model.SerializeToString(), optimizes=False).run(None, feed)


def run_by_specification(model: Any, feed: dict[str, Any]) -> Any:
    """Runs the model without ONNX Runtime, unless ONNX's reference implementation can't."""
    from onnx.reference import ReferenceEvaluator

    with contextlib.suppress(Exception):
        return ReferenceEvaluator(model).run(None, feed)
    return run_unoptimized(model, feed)


def as_real(value: Any) -> Any:
    is_complex = torch.is_tensor(value) and value.is_complex()
    return torch.view_as_real(value.resolve_conj()) if is_complex else value


class Interface:
    """An ONNX model has a named input for each tensor or variable number in the eager model's arguments."""

    def __init__(self, model: Any, examples: Arguments, places: dict[str, int]) -> None:
        """`places` has the index of each input among the flattened arguments."""
        from onnx.helper import tensor_dtype_to_np_dtype

        self.examples, self.structure = tree_flatten(examples)
        self.places = places
        self.outputs = [value.name for value in model.graph.output]
        self.dtypes = {}
        for value in (*model.graph.input, *model.graph.output):
            element = value.type.tensor_type.elem_type
            self.dtypes[value.name] = tensor_dtype_to_np_dtype(element) if element else np.dtype(object)
        if any(dtype.type.__module__ != "numpy" or dtype.hasobject for dtype in self.dtypes.values()):
            raise NotCompared("an ONNX model whose inputs or outputs are not of a type that NumPy has")

    def feed(self, arguments: Arguments) -> dict[str, Any]:
        leaves = [as_real(leaf) for leaf in tree_leaves(arguments)]
        leaves = [leaf.numpy(force=True) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        return {name: np.array(leaves[place], self.dtypes[name]) for name, place in self.places.items()}

    def arguments(self, inputs: dict[str, Any]) -> Arguments:
        leaves = list(self.examples)
        for name, place in self.places.items():
            example, tensor = leaves[place], inputs[name]
            if not torch.is_tensor(example):
                leaves[place] = type(example)(tensor.item())
            else:
                tensor = tensor.to(example.device)
                leaves[place] = torch.view_as_complex(tensor) if example.is_complex() else tensor
        arguments: Arguments = tree_unflatten(leaves, self.structure)
        return arguments

    def call(self, feed: dict[str, Any], wanted: Any = None) -> Call:
        if feed.keys() != self.places.keys() or not set(wanted or ()) <= set(self.outputs):
            raise NotCompared("a call in ONNX Runtime with other inputs or outputs than the eager model has")

        def array_of(value: Any, dtype: Any = None) -> Any:
            is_array = isinstance(value, np.ndarray)
            return value if is_array else value.numpy() if hasattr(value, "numpy") else np.array(value, dtype)

        def expected(result: Any) -> list[Any]:
            outputs = as_outputs(tree_leaves(result), len(self.outputs), torch.Tensor)
            return [as_real(outputs[self.outputs.index(name)]) for name in wanted or self.outputs]

        inputs = {name: array_of(feed[name], self.dtypes[name]) for name in self.places}
        return Call(inputs, self.arguments, expected, lambda outputs: [*map(array_of, outputs)])

    def as_function(self, run: Function, model: Any) -> Function:
        """Makes `run(model, feed)` callable as the eager model is."""
        return lambda *args, **kwargs: [
            torch.tensor(np.array(v)) for v in run(model, self.feed((args, kwargs)))
        ]


def places_in_program(program: Any, names: list[str]) -> dict[str, int]:
    specs = [spec for spec in program.graph_signature.input_specs if spec.kind == InputKind.USER_INPUT]
    return dict(zip(names, (i for i, spec in enumerate(specs) if not isinstance(spec.arg, ConstantArgument))))


def traced_arguments(model: Any, args: Any, kwargs: dict[str, Any] | None) -> Arguments:
    """Returns the arguments that the legacy exporter passes to the model. They include the defaults."""
    args = list(args) if isinstance(args, (tuple, list)) else [args]
    if kwargs is None:
        kwargs = args.pop() if args and isinstance(args[-1], dict) else {}
    for name, parameter in list(inspect.signature(model.forward).parameters.items())[len(args) :]:
        if name in kwargs or parameter.default is not parameter.empty:
            args.append(kwargs.get(name, parameter.default))
    return tuple(args), {}


def places_in_trace(examples: Arguments, names: list[str], given_names: Any) -> dict[str, int]:
    """The legacy exporter makes an input of each tensor and number, and then removes the unused ones."""
    leaves = tree_leaves(examples)
    traced = [i for i, leaf in enumerate(leaves) if isinstance(leaf, (torch.Tensor, *NUMBERS))]
    tensors = [i for i in traced if torch.is_tensor(leaves[i])]
    if len(names) == len(traced):
        return dict(zip(names, traced))
    # The names that it invents for inputs, such as onnx::Add_1, end with their positions.
    positions = {n: int(n.rpartition("_")[2]) for n in names if n.startswith("onnx::")}
    if len(names) == len(tensors) and all(traced[i] in tensors for i in positions.values()):
        return dict(zip(names, tensors))
    positions |= {name: position for position, name in enumerate(given_names or ())}
    if not set(names) <= positions.keys():
        raise NotCompared("an ONNX model whose inputs can't be matched with its arguments; pass input_names")
    return {name: traced[positions[name]] for name in names}


class OnnxFollower:
    def __init__(self, follower: Follower, programs: ProgramFollower) -> None:
        self.follower = follower
        self.programs = programs
        self.sessions: weakref.WeakKeyDictionary[Any, Loaded] = weakref.WeakKeyDictionary()

    def install(self, hooks: ImportHooks) -> None:
        hooks.add("torch.onnx", self.follow_exporter)
        hooks.add("onnxruntime", self.follow_runtime)

    def follow_exporter(self, module: ModuleType) -> None:
        def export(original: Function, /, *args: Any, **kwargs: Any) -> Any:
            return original(*args, **kwargs | self.follower.request.export_options)

        self.follower.follow(module, "export", self.on_export, export)
        self.follower.follow(module.ONNXProgram, "optimize", self.on_optimize)

    def follow_runtime(self, module: ModuleType) -> None:
        def start(original: Function, /, session: Any, path_or_bytes: Any, *args: Any, **kwargs: Any) -> None:
            if not self.follower.request.optimizes:
                options = (args[0] if args else kwargs.pop("sess_options", None)) or module.SessionOptions()
                options.graph_optimization_level = module.GraphOptimizationLevel.ORT_DISABLE_ALL
                args = (options, *args[1:])
            original(session, path_or_bytes, *args, **kwargs)

        self.follower.follow(module.InferenceSession, "__init__", self.on_session, start)
        for name in ("run", "run_with_ort_values"):
            self.follower.replace(module.InferenceSession, name, self.call_session)
        for name in REPLACING_WEIGHTS:
            self.follower.note_altering(module.SessionOptions, name)
        self.follower.note_altering(module.RunOptions, "add_active_adapter")
        self.follower.note_altering(module.SessionOptions, "add_session_config_entry", is_altering_entry)

    def on_export(self, model: Any, args: Any = (), f: Any = None, *_: Any, **options: Any) -> Steps:
        if isinstance(model, torch.export.ExportedProgram):
            export = self.programs.continuing(model)
        elif isinstance(model, (torch.jit.ScriptModule, torch.jit.ScriptFunction)):
            raise NotCompared("the code from TorchScript")
        else:
            export = self.programs.start("torch.onnx.export", model, args, options.get("kwargs"))
        if not importlib.util.find_spec("onnxruntime"):
            raise NotCompared(f"the ONNX export of {export.name}, since onnxruntime is not installed")
        if not options.get("export_params", True):
            raise NotCompared(f"the ONNX export of {export.name}, which has no weights")
        tensors = tensors_in(self.follower.framework, {"self": model}) if not export.stages else {}
        program = yield
        proto = program.model_proto if f is None else read_model(f)
        weights = {tensor.name for tensor in proto.graph.initializer}
        names = [value.name for value in proto.graph.input if value.name not in weights]
        if program is None:
            self.adopt_state(export, tensors | {f"self.{k}": v for k, v in model.named_buffers()})
            export = self.traced(export, proto, names, options)
        else:
            export = self.converted(export, program, proto, names, options)
        export = self.follower.through_stage(export, "runtime")
        if program is not None and f is not None:  # The program itself can be called too.
            self.follower.files[identity_of(program.model_proto)] = export
        self.finish(export, proto, f)

    def adopt_state(self, export: Export, tensors: dict[str, Any]) -> None:
        """The legacy exporter calls the model, and then stores the values that the call has left in it."""
        framework = self.follower.framework
        for name, tensor in tensors_in(framework, {"self": export.reference.model}).items():
            if torch.is_tensor(tensor) and torch.is_tensor(tensors.get(name)):
                framework.write(tensor, framework.read(tensors[name]))

    def traced(self, export: Export, proto: Any, names: list[str], options: dict[str, Any]) -> Export:
        model = export.reference.model
        mode = options.get("training", torch.onnx.TrainingMode.EVAL)
        if mode != torch.onnx.TrainingMode.PRESERVE:
            model.train(mode == torch.onnx.TrainingMode.TRAINING)
        args, kwargs = export.examples
        examples = traced_arguments(model, args, None if options.get("kwargs") is None else kwargs)
        interface = Interface(proto, examples, places_in_trace(examples, names, options.get("input_names")))
        export = dataclasses.replace(export, examples=examples, interface=interface)
        return self.follower.through_stage(
            export, "conversion", lambda: interface.as_function(run_by_specification, proto)
        )

    def converted(
        self, export: Export, program: Any, proto: Any, names: list[str], options: dict[str, Any]
    ) -> Export:
        follower, captured = self.follower, program.exported_program
        examples = export.examples
        if not export.stages:  # The exporter may have rearranged the arguments.
            examples = copied(follower.framework, captured.example_inputs)
            export = follower.through_stage(export, "export", captured.module)
        interface = Interface(proto, examples, places_in_program(captured, names))
        export = dataclasses.replace(export, examples=examples, interface=interface)
        specified = functools.partial(interface.as_function, run_by_specification)

        def unoptimized() -> Any:
            kept = ("input_names", "output_names", "opset_version", "custom_translation_table")
            given = {key: options[key] for key in kept if key in options}
            return torch.onnx.export(captured, optimize=False, **given).model_proto

        def forms() -> list[OnnxForm]:
            return [
                OnnxForm("conversion", "translation", unoptimized(), specified),
                OnnxForm("optimizer", "passes", proto, specified),
                OnnxForm(
                    "runtime", "kernels", proto, functools.partial(interface.as_function, run_unoptimized)
                ),
            ]

        if follower.request.locating:
            module = copied(follower.framework, captured.module())
            outputs = dict(zip(captured.graph_signature.user_outputs, interface.outputs))
            export = dataclasses.replace(
                export, locate=functools.partial(torch_origin.converted, module, outputs, forms)
            )
        export = follower.through_stage(export, "conversion", lambda: specified(unoptimized()))
        return self.optimized(export, proto) if options.get("optimize", True) else export

    def optimized(self, export: Export, proto: Any) -> Export:
        return self.follower.through_stage(
            export, "optimizer", lambda: export.interface.as_function(run_by_specification, proto)
        )

    def finish(self, export: Export, proto: Any, file: Any = None) -> None:
        self.follower.files[identity_of(proto)] = export
        feed = export.interface.feed(export.examples)

        def run() -> Any:  # A large model can be loaded only from its file.
            is_path = isinstance(file, (str, os.PathLike))
            source = file if is_path else proto.SerializeToString()
            return new_session(source, self.follower.request.optimizes).run(None, feed)

        self.follower.compare_examples(Loaded(export, ONNX_RUNTIME), export.interface.call(feed), run)

    def on_optimize(self, program: Any) -> Steps:
        export = self.follower.files.get(identity_of(program.model_proto))
        yield
        if export:
            proto, stages = program.model_proto, export.stages[: export.stages.index("runtime")]
            export = self.optimized(dataclasses.replace(export, stages=stages), proto)
            self.finish(self.follower.through_stage(export, "runtime"), proto)

    def on_session(
        self, session: Any, path_or_bytes: Any, sess_options: Any = None, *_: Any, **_options: Any
    ) -> Steps:
        yield
        if sess_options in self.follower.altered:
            self.follower.altered.update([session, session.get_session_options()])
        with contextlib.suppress(Exception):  # The onnx package is missing, or the file has ORT's own format.
            if self.follower.files:
                export = self.follower.files[identity_of(read_model(path_or_bytes))]
                self.sessions[session] = Loaded(export, ONNX_RUNTIME)

    def call_session(self, original: Function, session: Any, /, *args: Any, **kwargs: Any) -> Any:
        def prepare(loaded: Loaded) -> Call:
            _, wanted, feed, *run_options = inspect.signature(original).bind(session, *args, **kwargs).args
            if any(each in self.follower.altered for each in (session, *run_options)):
                raise altered(ONNX_RUNTIME)
            if not set(session.get_providers()) <= EXACT_PROVIDERS:
                raise NotCompared("a call in ONNX Runtime with another execution provider than the CPU's")
            call: Call = loaded.export.interface.call(feed, wanted)
            return call

        run = functools.partial(original, session, *args, **kwargs)
        return self.follower.call(self.sessions.get(session), ONNX_RUNTIME, prepare, run)


def install(follower: Follower, hooks: ImportHooks) -> None:
    """Follows all of PyTorch's exporters."""
    programs = ProgramFollower(follower)
    programs.install()
    OnnxFollower(follower, programs).install(hooks)
