"""Invents the numbers, strings and tensors that the reducer tries in place of an expression.

A placeholder contains only constants from the source, tensor sizes and invented values. If the symptom needs
the user's own value, every placeholder loses it, and the expression stays as the user wrote it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from conform_check.graph import TensorForm
from conform_check.privacy import PUBLIC_SETTINGS, Privacy
from conform_check.snippets import Snippets

# Each size has many divisors, and is unlikely to be a number that the user typed.
MADE_UP_SIZES = (2, 12, 48, 192, 1536, 12288)
MADE_UP_FRACTIONS = (0.5, 0.015625)
MADE_UP_STRING = "text"


class Placeholders:
    def __init__(self, privacy: Privacy, snippets: Snippets, forms: Iterable[TensorForm]) -> None:
        self.privacy = privacy
        self.snippets = snippets
        self.shapes = {form.shape for form in forms}
        self.sizes = {size for shape in self.shapes for size in shape}

    def is_public(self, value: Any) -> bool:
        privacy = self.privacy
        if value is None or isinstance(value, bool):
            return True
        if isinstance(value, (list, tuple)):
            # A list may be private data, such as labels, even if each item also occurs as a constant in the
            # source.
            is_written = repr(list(value))[1:-1] in privacy.source
            return (is_written or tuple(value) in self.shapes) and all(map(self.is_public, value))
        if isinstance(value, str):
            return value in PUBLIC_SETTINGS or (value in privacy.constants and not privacy.is_given(value))
        if isinstance(value, float):
            return abs(value) in privacy.constants and not privacy.is_given(value)
        is_known = abs(value) <= 2 or abs(value) in privacy.constants or value in self.sizes
        return is_known and not privacy.is_private_size(abs(value))

    def made_up(self, value: Any) -> list[Any]:
        """Returns invented values of the same type, from the smallest to the first that exceeds `value`."""
        if isinstance(value, (list, tuple)):
            items = [self.made_up(item)[0] for item in value]
            return [items if isinstance(value, list) else tuple(items)]
        if value is None or isinstance(value, (bool, str)):
            return [MADE_UP_STRING if isinstance(value, str) else None if value is None else False]
        if value != int(value):
            return [number for number in MADE_UP_FRACTIONS if number != value]
        sizes = [size for size in MADE_UP_SIZES if size != abs(value)]
        count = sum(size < abs(value) for size in sizes) + 1
        return [type(value)(size if value >= 0 else -size) for size in sizes[:count]]

    def for_literal(self, value: Any) -> list[str]:
        return [repr(value if self.is_public(value) else self.made_up(value)[0])]

    def for_tensor(self, form: TensorForm, is_input: bool) -> list[str]:
        """Returns expressions for a random tensor of this form.

        An input gets several, since a standalone repro must replace it.
        """
        snippets = self.snippets
        shape = [MADE_UP_SIZES[0] if self.privacy.is_private_size(size) else size for size in form.shape]
        if "float" in form.dtype or "complex" in form.dtype:
            patterns = [snippets.floats, snippets.large_floats]
        else:
            ranges = [(0, 2)] if form.dtype == "bool" else [(0, 2), (1, 10), (-100, 100)]
            ranges = [(low, high) for low, high in ranges if low >= 0 or not form.dtype.startswith("u")]
            patterns = [snippets.integers.replace("{range}", f"{low}, {high}") for low, high in ranges]
        texts = [
            pattern.format(dtype=form.dtype, shape=shape).replace(", dtype=torch.float32", "")
            for pattern in patterns[: None if is_input else 1]
        ]
        texts = [text if form.device == "cpu" else f"{text}.to({form.device!r})" for text in texts]
        return [snippets.needing_gradient.format(text) if form.needs_gradient else text for text in texts]

    def for_given(self, literals: dict[ast.AST, Any]) -> list[tuple[list[ast.AST], list[str]]]:
        """For each number from the command line or the environment, returns the nodes that have it, and
        placeholders for it."""
        nodes: dict[tuple[type, float], list[ast.AST]] = {}
        for node, value in literals.items():
            if type(value) in (int, float) and self.privacy.is_given(value):
                nodes.setdefault((type(value), value), []).append(node)
        return [(group, [*map(repr, self.made_up(value))]) for (_, value), group in nodes.items()]
