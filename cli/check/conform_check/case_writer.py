"""Converts one compiled call into a case, with a line for each tensor op that the user's own code runs.

A tensor that comes from anywhere else, such as a library's module, becomes an input of the case. The case may
therefore behave differently from the script, so conform-diff uses it only after seeing it diverge.
"""

from __future__ import annotations

import ast
import types
from typing import Any

import numpy as np

from conform_check.frameworks import Framework, dtype_of
from conform_check.log import elements_of

PREFIXES = {"": "", "nn.functional": "F.", "linalg": "linalg."}
MOST_ELEMENTS = 4096
MOST_LINES = 200
UNKNOWN = "unknown"


def element(value: Any) -> Any:
    if isinstance(value, complex):
        return {"re": element(value.real), "im": element(value.imag)}
    return value if np.isfinite(value) else str(value)


class CaseWriter:
    def __init__(self, framework: Framework, options: dict[str, Any]) -> None:
        self.framework = framework
        self.keys: dict[str, Any] = {"dynamic": True} if options.get("dynamic") else {}
        self.inputs: dict[str, Any] = {}
        self.setup: list[str] = []
        self.args: list[str] = []
        self.program: list[str] = []
        self.after: list[str] = []
        self.lines: list[str] | None = self.program  # The section that gets new ops; None once writing ends.
        # Maps a tensor's id to its name in the case. It holds the tensor too, so that the id is not reused.
        self.names: dict[int, tuple[str, Any]] = {}
        self.blocks: dict[int, str] = {}
        self.texts: dict[int, str] = {}  # The text of each op's callee, by the id of its AST node.
        self.values: dict[int, Any] = {}
        self.ops: set[int] = set()  # The ids of the AST nodes that name a tensor op.
        self.needing_gradient: list[str] = []
        self.current: ast.AST = ast.Pass()
        self.is_representable = True

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, self.framework.tensor)

    def add_input(self, tensor: Any, name: str) -> None:
        values = elements_of(self.framework, tensor)
        self.is_representable = self.is_representable and values is not None and values.size <= MOST_ELEMENTS
        if values is not None and self.is_representable:
            data = [element(value) for value in values.ravel().tolist()]
            self.inputs[name] = {"dtype": dtype_of(tensor), "shape": list(values.shape), "data": data}

    def name_of(self, tensor: Any) -> str:
        if id(tensor) in self.names or self.lines is not self.program:
            return self.names.get(id(tensor), (UNKNOWN,))[0]
        name = f"x{len(self.args)}"
        self.names[id(tensor)] = name, tensor
        self.args.append(name)
        memory = self.framework.memory(tensor) if elements_of(self.framework, tensor) is not None else None
        is_whole = memory is None or (
            tensor.is_contiguous() and memory.whole.shape[0] == np.prod(tensor.shape)
        )
        if memory is None or (is_whole and memory.address not in self.blocks):
            self.add_input(tensor, name)
            self.blocks[memory.address if memory else 0] = name
            self.needing_gradient += [name] if self.framework.needs_gradient(tensor) else []
            return name
        if memory.address not in self.blocks:
            self.blocks[memory.address] = f"base{len(self.blocks)}"
            self.add_input(memory.whole, self.blocks[memory.address])
        place = self.framework.placement(tensor)
        layout = f"{list(place.shape)}, {list(place.strides)}, {memory.offset}"
        self.setup.append(f"{name} = {self.blocks[memory.address]}.as_strided({layout})")
        return name

    def literal(self, value: Any) -> str:
        if self.is_tensor(value):
            return self.name_of(value)
        if isinstance(value, (list, tuple)) and len(value) <= 16:
            return f"[{', '.join(map(self.literal, value))}]"
        if type(value).__name__ in ("dtype", "DataType", "memory_format"):
            return f"torch.{str(value).rpartition('.')[2]}"
        return repr(value) if isinstance(value, (int, float, complex, str, type(None))) else UNKNOWN

    def with_operands(self, node: Any) -> Any:
        """Returns a copy of the node in which each evaluated operand is written as it is in the case."""

        def operand(child: Any) -> Any:
            if isinstance(child, list):
                return [operand(item) for item in child]
            if id(child) in self.ops:
                return ast.Name(self.texts[id(child)])
            if id(child) in self.values:
                text = self.literal(self.values[id(child)])
                return ast.Name(f"({text})" if text.startswith("-") else text)
            return self.with_operands(child) if isinstance(child, ast.AST) else child

        return ast.copy_location(
            type(node)(**{name: operand(child) for name, child in ast.iter_fields(node)}), node
        )

    def step(self, node: ast.AST, ended: bool) -> None:
        if self.lines is None:
            return
        if not ended:
            self.current = node
            for part in ast.walk(node):
                self.values.pop(id(part), None)
            return
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        written = target.value if isinstance(target, ast.Subscript) else target
        if self.is_tensor(self.values.get(id(written))):
            self.lines.append(ast.unparse(self.with_operands(node)))

    def is_op(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return id(node.func) in self.ops
        operands = (
            [node.value] if isinstance(node, (ast.Attribute, ast.Subscript)) else ast.iter_child_nodes(node)
        )
        return any(self.is_tensor(self.values.get(id(operand))) for operand in operands)

    def evaluated(self, node: ast.AST, value: Any) -> None:
        if self.lines is None:
            return
        self.values[id(node)] = value
        owner = self.values.get(id(node.value)) if isinstance(node, ast.Attribute) else None
        if isinstance(node, ast.Attribute) and callable(value) and not isinstance(value, type):
            package, _, module = (owner.__name__ if isinstance(owner, types.ModuleType) else "").partition(
                "."
            )
            if self.is_tensor(owner) or (package == self.framework.name and module in PREFIXES):
                self.ops.add(id(node))
                self.texts[id(node)] = (
                    PREFIXES[module] if package else f"{self.name_of(owner)}."
                ) + node.attr
            return
        results = list(value) if isinstance(value, (list, tuple)) else [] if value is None else [value]
        if not self.is_op(node) or not all(map(self.is_tensor, results)):
            return
        text = ast.unparse(self.with_operands(node))
        is_new = results and not all(id(result) in self.names for result in results)
        if is_new and self.lines is self.program:
            for result in results:
                self.names[id(result)] = f"t{len(self.names)}", result
            comma = "," if len(results) == 1 and not self.is_tensor(value) else ""
            self.lines.append(f"{', '.join(map(self.name_of, results))}{comma} = {text}")
        elif not is_new and UNKNOWN not in text:
            self.lines.append(text)
        if len(self.lines) > MOST_LINES:
            self.lines, self.is_representable = None, False

    def end_call(self, results: list[Any], raised: bool) -> None:
        if self.lines is None:
            return
        returned = [self.name_of(result) for result in results]
        if raised:
            waiting = [
                n for n in ast.walk(self.current) if isinstance(n, ast.expr) and id(n) not in self.values
            ]
            returned = [ast.unparse(self.with_operands(node)) for node in waiting if self.is_op(node)][-1:]
        self.program += [f"return {', '.join(returned)}"] if returned else []
        self.lines = self.after

    def back_propagate(self) -> None:
        if self.lines is self.after:
            self.keys |= {"backward": True} | ({"after": self.after} if self.after else {})
            for name in self.inputs.keys() & self.needing_gradient:
                self.inputs[name]["requires_grad"] = True
        self.lines = None

    def case(self) -> dict[str, Any] | None:
        if not self.is_representable or not self.program:
            return None
        return {
            "format": 2,
            "inputs": self.inputs,
            "setup": self.setup,
            "args": self.args,
            "program": self.program,
            **self.keys,
        }
