"""Follows a model through torch.export, its decompositions and files, and AOTInductor."""

from __future__ import annotations

import dataclasses
import functools
import io
import os
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

import torch
import torch._inductor.package
from conform_worker.locating.fx_graphs import form_of
from torch.export.pt2_archive._package import AOTICompiledModel
from torch.fx.graph_module import _WrappedCall

from conform_check import unwatched
from conform_check.exported import torch_origin
from conform_check.exported.following import Follower, Steps, contents_of, digest_of
from conform_check.exported.models import Arguments, Call, Export, Loaded, NotCompared, Runtime, unknown
from conform_check.exported.reference import copied, tensors_in
from conform_check.frameworks import CompiledCallable, Function
from conform_check.user_code import is_users_file

DECLINES = "Guard failed|Runtime assertion failed|Tensor (dtype|device) mismatch|kwarg keyword mismatch"
EXPORT = Runtime("torch.export", "torch.export", "torch-export", DECLINES, shows_writes=True)
AOTINDUCTOR = Runtime("AOTInductor", "AOTInductor", "torch-aotinductor", DECLINES, shows_writes=True)


def call_with(export: Export, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    model = export.reference.model
    parameters = CompiledCallable("", model, model.forward, {}).parameters
    names = [parameters[i] if i < len(parameters) else f"args[{i}]" for i in range(len(args))]

    def arguments(inputs: dict[str, Any]) -> Arguments:
        return tuple(inputs[name] for name in names), {name: inputs[name] for name in kwargs}

    return Call(dict(zip(names, args)) | kwargs, arguments)


def state_of(program: Any) -> dict[str, Any]:
    return {**dict(program.named_parameters()), **dict(program.named_buffers())}


class ProgramFollower:
    def __init__(self, follower: Follower) -> None:
        self.follower, self.framework = follower, follower.framework
        # Each ExportedProgram, with its fingerprint as it was made.
        self.programs: weakref.WeakKeyDictionary[Any, tuple[Export, object]] = weakref.WeakKeyDictionary()
        self.packages: weakref.WeakKeyDictionary[Any, Loaded] = weakref.WeakKeyDictionary()

    def install(self) -> None:
        follower, program = self.follower, torch.export.ExportedProgram
        for name in ("export", "export_for_training", "draft_export"):
            follower.follow(torch.export, name, self.on_export)
        follower.follow(program, "run_decompositions", self.on_decompositions)
        follower.follow(program, "module", self.on_module)
        follower.follow(torch.export, "save", self.on_save)
        follower.follow(torch.export, "load", self.on_load)
        follower.follow(torch._inductor, "aoti_compile_and_package", self.on_compile, self.compile_once)
        follower.follow(torch._inductor.package, "load_package", self.on_load_package)
        follower.follow(AOTICompiledModel, "load_constants", self.on_load_constants)
        follower.replace(AOTICompiledModel, "__call__", self.call_package)
        loader = torch._C._aoti.AOTIModelPackageLoader
        for name in ("run", "boxed_run", "run_with_lazy_cuda_graphs"):
            if hasattr(loader, name):
                follower.replace(loader, name, self.call_loader)

    def constants_of(self, program: Any) -> list[int]:
        buffers = program.graph_signature.buffers
        tensors = [v for k, v in program.constants.items() if k not in buffers and torch.is_tensor(v)]
        return [self.follower.watcher.checksum(tensor, None) for tensor in tensors]

    def fingerprint(self, program: Any) -> object:
        graphs = [part.graph for part in program.graph_module.modules() if hasattr(part, "graph")]
        forms = {name: (tensor.shape, tensor.dtype) for name, tensor in state_of(program).items()}
        return [list(form_of(graph)) for graph in graphs], forms, self.constants_of(program)

    def export_of(self, program: Any) -> Export | None:
        export, fingerprint = self.programs.get(program, (None, None))
        return export if export and fingerprint == self.fingerprint(program) else None

    def continuing(self, program: Any) -> Export:
        """Returns the program's export, with the weights that it has now."""
        export = self.export_of(program)
        if export is None:
            raise unknown(EXPORT)
        state = state_of(program)
        self.follower.synchronize(export.name, state)
        return dataclasses.replace(export, state={k: self.framework.read(v).copy() for k, v in state.items()})

    def start(self, exporter: str, model: Any, args: Any, kwargs: Any) -> Export:
        export = self.follower.start(exporter, model)
        examples = copied(self.framework, (args, dict(kwargs or {})))
        tensors = tensors_in(self.framework, {"examples": examples, "model": model.state_dict()}).values()
        if any(getattr(t, "is_meta", False) or isinstance(t, torch._subclasses.FakeTensor) for t in tensors):
            raise NotCompared(f"{export.name}, which is exported with tensors that have no values")
        return dataclasses.replace(export, examples=examples)

    def track(self, program: Any, export: Export) -> None:
        self.programs[program] = export, self.fingerprint(program)
        self.notice_other_graphs()

    def loaded(self, export: Export, module: Any, program: Any) -> Loaded:
        names = [name for name in state_of(program) if export.reference.tensor_at(name) is not None]

        def state() -> dict[str, Any]:
            tensors = dict(module.named_parameters(remove_duplicate=False))
            tensors |= module.named_buffers(remove_duplicate=False)
            return {name: tensors[name] for name in names if name in tensors}

        def fingerprint() -> object:
            layers = [(name, type(layer)) for name, layer in module.named_modules()]
            forms = [(tensor.shape, tensor.dtype, tensor.device) for tensor in state().values()]
            # The script may assign another tensor to a constant of the module, and leave the program's alone.
            tensors = [v for layer in module.modules() for v in vars(layer).values() if torch.is_tensor(v)]
            constants = [self.follower.watcher.checksum(tensor, None) for tensor in tensors]
            return layers, forms, constants, self.constants_of(program)

        return Loaded(export, EXPORT, state, fingerprint)

    def compare_examples(self, loaded: Loaded, load: Function) -> None:
        args, kwargs = copied(self.framework, loaded.export.examples)
        call = call_with(loaded.export, args, kwargs)
        self.follower.compare_examples(loaded, call, lambda: load()(*args, **kwargs))

    def finish_program(self, export: Export, stage: str, program: Any) -> None:
        export = self.follower.through_stage(export, stage, program.module)
        self.track(program, export)
        module = copied(self.framework, program.module())  # The program shares its buffers with the model.
        self.compare_examples(self.loaded(export, module, program), lambda: module)

    def on_export(self, mod: Any, args: Any = (), kwargs: Any = None, *_: Any, **_options: Any) -> Steps:
        export = self.start("torch.export", mod, args, kwargs)
        self.finish_program(export, "export", (yield))

    def on_decompositions(self, program: Any, *_: Any, **_options: Any) -> Steps:
        export = self.continuing(program)
        decomposed = yield
        if self.follower.request.locating:
            modules = copied(self.framework, (program.module(), decomposed.module()))
            export = dataclasses.replace(export, locate=functools.partial(torch_origin.decomposed, *modules))
        self.finish_program(export, "decompositions", decomposed)

    def on_save(self, ep: Any, f: Any, **_options: Any) -> Steps:
        export = self.continuing(ep)
        yield
        contents = contents_of(f)

        def load() -> Any:
            return torch.export.load(io.BytesIO(contents)).module()

        export = self.follower.through_stage(export, "serialization", load)
        self.follower.files[digest_of(contents)] = export
        self.compare_examples(Loaded(export, EXPORT), load)

    def export_in(self, file: Any) -> Export | None:
        is_folder = isinstance(file, (str, os.PathLike)) and os.path.isdir(file)
        return None if is_folder else self.follower.files.get(digest_of(contents_of(file)))

    def on_load(self, f: Any, **_options: Any) -> Steps:
        program = yield
        if export := self.export_in(f):
            self.track(program, export)

    def on_module(self, program: Any, *_: Any, **_options: Any) -> Steps:
        module = yield
        self.notice_other_graphs()
        export = self.export_of(program)
        loaded = self.loaded(export, module, program) if export else None

        def forward(original: Function, called: Any, /, *args: Any, **kwargs: Any) -> Any:
            run = functools.partial(original, called, *args, **kwargs)
            return self.follower.call(loaded, EXPORT, lambda it: call_with(it.export, args, kwargs), run)

        # Each GraphModule has its own class. A pass that changes the graph has to replace `forward` again.
        self.follower.replace(type(module), "forward", forward)

    def notice_other_graphs(self) -> None:
        """From now on, reports the calls of exported graphs that have been copied or transformed."""

        def call(original: Function, wrapper: Any, module: Any, /, *args: Any, **kwargs: Any) -> Any:
            is_exported = hasattr(module, "_in_spec") or is_users_file(sys._getframe(3).f_code.co_filename)
            if is_exported and not hasattr(module.forward, "__wrapped__"):
                unwatched.report(str(unknown(EXPORT)))
            return original(wrapper, module, *args, **kwargs)

        if not hasattr(_WrappedCall.__call__, "__wrapped__"):
            self.follower.replace(_WrappedCall, "__call__", call)

    def on_compile(
        self, exported_program: Any, *_: Any, inductor_configs: Any = None, **_options: Any
    ) -> Steps:
        export = self.follower.through_stage(self.continuing(exported_program), "aotinductor")
        if not (inductor_configs or {}).get("aot_inductor.package_constants_in_so", True):
            raise NotCompared(f"{export.name}, whose AOTInductor package has no weights")
        contents = contents_of((yield))
        self.follower.files[digest_of(contents)] = export
        self.compare_examples(
            Loaded(export, AOTINDUCTOR), lambda: torch._inductor.aoti_load_package(io.BytesIO(contents))
        )

    def compile_once(self, original: Function, /, exported_program: Any, *args: Any, **options: Any) -> Any:
        """A compile takes many seconds, so the runs that repeat an eager run reuse its packages."""
        request, checksum = self.follower.request, self.follower.watcher.checksum
        export = self.export_of(exported_program)
        target = options.get("package_path")
        if export is None or not isinstance(target, (str, os.PathLike, type(None))):
            return original(exported_program, *args, **options)
        weights = [checksum(tensor, None) for tensor in state_of(exported_program).values()]
        strides = [t.stride() for t in tensors_in(self.framework, {"examples": export.examples}).values()]
        settings = options.get("inductor_configs"), torch._inductor.config.get_config_copy()
        key = str(exported_program), weights, self.constants_of(exported_program), strides, settings
        name = digest_of(repr(key).encode()) + ".pt2"
        if request.log is not None and (request.log / name).exists():
            path = Path(target or Path(tempfile.mkdtemp(), "model.pt2"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((request.log / name).read_bytes())
            return target or str(path)
        package = original(exported_program, *args, **options)
        if request.log is None:
            (self.follower.watcher.execution.folder / name).write_bytes(contents_of(package))
        return package

    def on_load_package(self, path: Any, *_: Any, **_options: Any) -> Steps:
        package = yield
        if export := self.export_in(path):
            self.packages[package] = Loaded(export, AOTINDUCTOR)

    def on_load_constants(self, package: Any, *_: Any, **_options: Any) -> Steps:
        self.packages.pop(package, None)
        yield

    def call_package(self, original: Function, package: Any, /, *args: Any, **kwargs: Any) -> Any:
        run = functools.partial(original, package, *args, **kwargs)
        loaded = self.packages.get(package)
        return self.follower.call(loaded, AOTINDUCTOR, lambda it: call_with(it.export, args, kwargs), run)

    def call_loader(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        unwatched.report("calls that go directly to the loader of an AOTInductor package")
        return original(*args, **kwargs)
