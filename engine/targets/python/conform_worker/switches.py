"""Reads the switches of a target file. A switch is a list of settings that turns one compiler pass off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from conform_worker.adapter import Adapter, Basics
from conform_worker.settings import Attribute, Derived, Setting

Function = Callable[..., Any]


class Switch(NamedTuple):
    name: str
    stage: str
    settings: list[Setting]  # Empty if compile options alone turn the pass off.
    probe: str  # A test program that is compiled with the switch's stage.
    needs_gradients: bool


def stub(result: Any) -> Function:
    return lambda *_args, **_kwargs: result


def with_keywords(keywords: dict[str, Any]) -> Callable[[Function], Function]:
    return lambda function: lambda *args, **kwargs: function(*args, **{**kwargs, **keywords})


def found_at(path: str) -> Callable[[Function], Any]:
    return lambda _function: Attribute(path, None).get()


def read_settings(framework: Basics, entry: dict[str, Any]) -> list[Setting]:
    def pairs(key: str) -> Any:
        return entry.get(key, {}).items()

    settings = [Attribute(path, v) if ":" in path else framework.flag(path, v) for path, v in pairs("set")]
    settings += [Attribute(path, stub(result)) for path, result in pairs("stub")]
    settings += [Derived(path, with_keywords(keywords)) for path, keywords in pairs("keywords")]
    settings += [Derived(path, found_at(other)) for path, other in pairs("replace")]
    return settings


def read_switch(adapter: Adapter, entry: dict[str, Any]) -> Switch:
    settings = read_settings(adapter, entry)
    return Switch(entry["name"], entry["stage"], settings, entry["probe"], entry["needs_gradients"])
