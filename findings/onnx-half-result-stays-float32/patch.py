"""Runs example.py with the graph's signature updated after type promotion has replaced an output."""

import runpy
from pathlib import Path

import torch
from torch.onnx._internal.exporter import _core

original = _core._prepare_exported_program_for_export


def prepare(*args, **kwargs):
    program = original(*args, **kwargs)
    for spec, node in zip(program.graph_signature.output_specs, program.graph.output_node().args[0]):
        if isinstance(node, torch.fx.Node):
            spec.arg.name = node.name
    return program


_core._prepare_exported_program_for_export = prepare
runpy.run_path(str(Path(__file__).with_name("example.py")), run_name="__main__")
