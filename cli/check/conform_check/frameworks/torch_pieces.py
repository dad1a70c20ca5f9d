"""Cuts Dynamo's graphs into small connected pieces, and writes each as a case with small, made-up tensors."""

from __future__ import annotations

import ast
import itertools
import math
import operator
import random
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from conform_worker.adapters.torch_ops import tensor_ops
from conform_worker.catalogue import RANDOM
from conform_worker.locating.fx_graphs import source_of

from conform_check.fragment import constants_in_file
from conform_check.frameworks import dtype_of
from conform_check.frameworks.torch_graph import concrete, numbers_of, statements_of, value_of
from conform_check.privacy import Privacy

# A piece is an op with its nearest ancestors. Each op is in some piece together with the first COVERED_OPS
# of them, so that no pattern of that size is cut apart everywhere.
PIECE_OPS = 14
COVERED_OPS = 8

ROUND_DIGITS = 3  # A number with no more significant digits than this is taken for a setting, not for data.
SMALL_SIZE = 8  # Larger sizes are scaled down.
MOST_ELEMENTS = 4096
SPELLINGS = {
    r"torch\.nn\.functional\.": "F.",
    r"torch\.(?=(linalg|fft|special)\.)": "",
    r"float\('(inf|nan)'\)": r"\1",
    r", device=(torch\.device\([^()]*\)|'[\w:]+')": "",
}
SCOPE = {"torch": torch, "F": torch.nn.functional, "inf": math.inf, "nan": math.nan}
SCOPE |= {name: getattr(torch, name) for name in ("linalg", "fft", "special")}
HALVES = ("bfloat16", "float16")
CASE_DTYPES = re.compile(r"bool|uint8|int(8|16|32|64)|b?float16|float(32|64)")


class Piece(NamedTuple):
    inputs: dict[str, tuple[str, tuple[int, ...]]]  # The dtype and shape of each.
    lines: list[str]
    returns: list[str]

    def run(self, tensors: dict[str, Any], device: str) -> list[Any]:
        """Returns all of its tensors, or none if it raises or one is empty."""
        found = dict(tensors)
        try:
            with torch.device(device), torch.autocast("cpu", enabled=False):
                exec("\n".join(self.lines), dict(SCOPE), found)
        except Exception:
            return []
        return list(found.values()) if all(tensor.numel() for tensor in found.values()) else []

    def largest_tensor(self) -> int:
        """Returns 0 if the shapes or dtypes don't fit together."""
        empty = {
            name: torch.empty(shape, dtype=getattr(torch, dtype), device="meta")
            for name, (dtype, shape) in self.inputs.items()
        }
        return max((tensor.numel() for tensor in self.run(empty, "meta")), default=0)

    def with_floats(self, dtype: str) -> Piece:
        inputs = {
            name: (dtype if "float" in old else old, shape) for name, (old, shape) in self.inputs.items()
        }
        lines = [re.sub(r"torch\.b?float\d+", f"torch.{dtype}", line) for line in self.lines]
        return self._replace(inputs=inputs, lines=lines)

    def sizes(self) -> set[int]:
        written = {int(number) for line in self.lines for number in SIZE.findall(line)}
        return written.union(*(shape for _, shape in self.inputs.values()))

    def resized(self, old: int, new: int) -> Piece:
        """Scales every multiple of `old`, so that a dimension can still be split into heads or halves."""

        def scaled(size: int) -> int:
            return size if size % old else size // old * new

        inputs = {name: (dtype, tuple(map(scaled, shape))) for name, (dtype, shape) in self.inputs.items()}
        lines = [SIZE.sub(lambda size: str(scaled(int(size[0]))), line) for line in self.lines]
        return self._replace(inputs=inputs, lines=lines)


# An integer among the arguments of a call or in a subscript.
SIZE = re.compile(r"(?:(?<=[(\[:=])|(?<=, ))\d+(?=[,:)\]])")


def scaled_down(piece: Piece) -> Piece:
    """Replaces each large size, as far as possible by one that the piece doesn't have yet."""
    for unused in itertools.count():
        sizes = piece.sizes()
        new = next((size for size in (4, 6, 8) if size not in sizes), 4 + unused % 3 * 2)
        smaller = (piece.resized(old, new) for old in sorted(sizes, reverse=True) if old > SMALL_SIZE)
        if (found := next((other for other in smaller if other.largest_tensor()), None)) is None:
            break
        piece = found
    return piece


def made_up(dtype: str, count: int, rng: random.Random, low: int, indices: int) -> list[Any]:
    if "float" in dtype:
        return [rng.randint(low, 16) / 8 for _ in range(count)]
    return [i % (2 if dtype == "bool" else indices) for i in range(count)]


def as_case(piece: Piece) -> dict[str, Any] | None:
    """Tries signed and then positive floats, and distinct and then small indices, until the piece runs."""
    piece = scaled_down(piece)
    if not 0 < piece.largest_tensor() <= MOST_ELEMENTS:
        return None
    rng = random.Random(0)
    for low, indices in itertools.product((-16, 1), (100, 2, 1)):
        inputs = {
            name: {
                "dtype": dtype,
                "shape": shape,
                "data": made_up(dtype, math.prod(shape), rng, low, indices),
            }
            for name, (dtype, shape) in piece.inputs.items()
        }
        tensors = {
            name: torch.tensor(inputs[name]["data"], dtype=getattr(torch, dtype), device="cpu").view(shape)
            for name, (dtype, shape) in piece.inputs.items()
        }
        if (results := piece.run(tensors, "cpu")) and not any(tensor.isnan().any() for tensor in results):
            returns = [f"return {', '.join(piece.returns)}"] if piece.returns else []
            return {"format": 2, "inputs": inputs, "program": piece.lines + returns}
    return None


def is_plain_tensor(value: Any) -> bool:
    return (
        torch.is_tensor(value)
        and value.layout == torch.strided
        and CASE_DTYPES.fullmatch(dtype_of(value)) is not None
        and None not in map(concrete, value.shape)
    )


def without_private_numbers(line: str, privacy: Privacy, file: str) -> str:
    """Replaces each number that may come from the user's arguments, environment or data.

    Sizes are left to `scaled_down`. `file` is the source from which the line was traced.
    """
    sizes = {match.start() for match in SIZE.finditer(line)}
    tree = ast.parse(line)
    for node in ast.walk(tree):
        value: Any = node.value if isinstance(node, ast.Constant) and node.col_offset not in sizes else None
        if type(value) in (int, float):
            is_round = float(f"{value:.{ROUND_DIGITS}g}") == value
            if privacy.is_given(value) or not (is_round or value in constants_in_file(file)):
                vars(node)["value"] = 3 if isinstance(value, int) else 1.5
    return ast.unparse(tree)


class Cutter:
    """Cuts one graph. An op that a case can't call separates pieces, and its result becomes an input."""

    def __init__(self, graph: Any, callees: set[str], privacy: Privacy) -> None:
        self.nodes = list(graph.nodes)
        self.numbers = numbers_of(graph)
        self.lines = statements_of(graph, self.numbers)
        for old, new in SPELLINGS.items():
            self.lines = {name: re.sub(old, new, line) for name, line in self.lines.items()}
        files = {node.name: source_of(node).file for node in self.nodes}
        self.lines = {
            n: without_private_numbers(line, privacy, files.get(n, "")) for n, line in self.lines.items()
        }
        self.callees = callees
        self.ops = dict.fromkeys(filter(self.is_op, self.nodes))

    def operands(self, node: Any) -> list[Any]:
        return [operand for operand in node.all_input_nodes if operand.name not in self.numbers]

    def maker(self, node: Any) -> Any:
        """For an item of a tuple, returns the op that made the tuple."""
        is_item = node.target is operator.getitem and isinstance(value_of(node.args[0]), (tuple, list))
        return node.args[0] if is_item else node

    def is_op(self, node: Any) -> bool:
        if not node.op.startswith("call_") or node.name not in self.lines or self.maker(node) is not node:
            return False
        value = value_of(node)
        results = value if isinstance(value, (tuple, list)) else [value]
        calls = [part for part in ast.walk(ast.parse(self.lines[node.name])) if isinstance(part, ast.Call)]
        names = [ast.unparse(call.func) for call in calls]
        return (
            (node.target is operator.setitem or all(map(is_plain_tensor, results)))
            and all(is_plain_tensor(value_of(operand)) for operand in self.operands(node))
            and all(
                (name.partition(".")[2] if node.op == "call_method" else name.removeprefix("torch."))
                in self.callees
                for name in names
            )
        )

    def ancestors(self, root: Any) -> list[Any]:
        """The op and its ancestors, the nearest first."""
        found = [root]
        for node in found:
            if len(found) < PIECE_OPS:
                makers = dict.fromkeys(map(self.maker, self.operands(node)))
                found += [maker for maker in makers if maker in self.ops and maker not in found]
        return found[:PIECE_OPS]

    def pieces(self) -> Iterator[Piece]:
        places = {node: place for place, node in enumerate(self.nodes)}
        holding: dict[Any, list[set[Any]]] = {node: [] for node in self.ops}
        for root in reversed(self.ops):
            members = self.ancestors(root)
            if not any(piece.issuperset(members[:COVERED_OPS]) for piece in holding[root]):
                for member in members:
                    holding[member].append(set(members))
                yield self.written(sorted(members, key=places.__getitem__))

    def written(self, members: list[Any]) -> Piece:
        piece = Piece({}, [], [])
        names: dict[str, str] = {}
        numbers = itertools.count()
        for node in members:
            for operand in self.operands(node):
                if operand.name not in names:
                    value, names[operand.name] = value_of(operand), f"x{len(piece.inputs)}"
                    piece.inputs[names[operand.name]] = dtype_of(value), tuple(map(concrete, value.shape))
                elif names[operand.name] in piece.returns:
                    piece.returns.remove(names[operand.name])
            statement: Any = ast.parse(self.lines[node.name]).body[0]
            for part in ast.walk(statement):
                if isinstance(part, ast.Name):
                    part.id = names.get(part.id, part.id)
            if isinstance(statement, ast.AugAssign) or node.target is operator.setitem:
                names[node.name] = names[node.args[0].name]
                piece.lines.append(ast.unparse(statement))
                piece.returns.extend({names[node.name]} - {*piece.inputs, *piece.returns})
                continue
            is_tuple = isinstance(value_of(node), (tuple, list))
            results = [f"t{next(numbers)}" for _ in (value_of(node) if is_tuple else [node])]
            items = {user.name: results[user.args[1]] for user in node.users if self.maker(user) is node}
            names |= items if is_tuple else {node.name: results[0]}
            piece.returns.extend(dict.fromkeys(items.values()) if is_tuple else results)
            piece.lines.append(f"{', '.join(results)}{',' * is_tuple} = {ast.unparse(statement.value)}")
        return piece


class Pieces:
    """The distinct pieces of all the graphs so far. The layers of a model mostly give the same ones."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.cases: list[dict[str, Any]] = []
        self.seen: set[str] = set()
        self.callees = {op.name for op in tensor_ops() if op.left_out != RANDOM and "dropout" not in op.name}

    def take_from(self, module: Any, privacy: Privacy) -> None:
        """Also looks into the graphs of checkpointed regions and of control-flow ops."""
        for part in module.modules():
            if isinstance(part, torch.fx.GraphModule):
                for piece in Cutter(part.graph, self.callees, privacy).pieces():
                    self.add(piece)

    def add(self, piece: Piece) -> None:
        key = SIZE.sub("", repr(piece))
        if key in self.seen or len(self.cases) >= self.most:
            return
        self.seen.add(key)
        case = as_case(piece)
        cases = [case]
        # A pass may apply only to 16-bit floats or only to float32. A piece that relies on autocast runs only
        # with a single float dtype.
        if half := next((dtype for dtype in HALVES if dtype in key), None):
            cases = [as_case(piece.with_floats("float32")), case or as_case(piece.with_floats(half))]
        elif case is None:
            cases = [as_case(piece.with_floats("float32"))]
        self.cases += [case for case in cases if case and case not in self.cases]
