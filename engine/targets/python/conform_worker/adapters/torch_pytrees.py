"""A fast path that walks tuples, lists and dicts directly.

PyTorch's pytree functions flatten and rebuild them, which tracing does several times for every op.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch.utils import _pytree

from conform_worker.settings import Derived, Setting

Function = Callable[..., Any]


def is_other_container(tree: Any) -> bool:
    return type(tree) in _pytree.SUPPORTED_NODES or isinstance(tree, tuple)


def quick_map(general: Function) -> Function:
    def walk(function: Function, tree: Any) -> Any:
        kind = type(tree)
        if kind is tuple or kind is list:
            return kind([walk(function, item) for item in tree])
        if kind is dict:
            return {key: walk(function, item) for key, item in tree.items()}
        return general(function, tree) if is_other_container(tree) else function(tree)

    def tree_map(func: Function, tree: Any, *rests: Any, is_leaf: Any = None) -> Any:
        return general(func, tree, *rests, is_leaf=is_leaf) if rests or is_leaf else walk(func, tree)

    return tree_map


def quick_map_only(general: Function) -> Function:
    def tree_map_only(kinds: Any, /, func: Function, tree: Any, is_leaf: Any = None) -> Any:
        if is_leaf or not isinstance(kinds, (type, tuple)):
            return general(kinds, func, tree, is_leaf)
        return _pytree.tree_map(lambda leaf: func(leaf) if isinstance(leaf, kinds) else leaf, tree)

    return tree_map_only


def quick_leaves(general: Function) -> Function:
    def tree_leaves(tree: Any, is_leaf: Any = None) -> Any:
        if is_leaf:
            return general(tree, is_leaf)
        kind = type(tree)
        if kind is tuple or kind is list or kind is dict:
            return [leaf for item in (tree.values() if kind is dict else tree) for leaf in tree_leaves(item)]
        return general(tree) if is_other_container(tree) else [tree]

    return tree_leaves


def settings() -> list[Setting]:
    return [
        Derived("torch.utils._pytree:tree_map", quick_map),
        Derived("torch.utils._pytree:tree_map_only", quick_map_only),
        Derived("torch.utils._pytree:tree_leaves", quick_leaves),
    ]
