"""Self-tests for fast paths, pass switches and varied options.

Fast paths and switches patch a framework's internals, which change between releases. So each is tried on a
small program at startup, and one that fails is left off with a warning.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from conform_worker.adapter import Adapter, FastPath, Hints
from conform_worker.settings import Setting, applied
from conform_worker.switches import Switch, read_switch
from conform_worker.worker import describe_error, loaded, probe_inputs, run_side

# The length of the test input. It is short because these tests run at every start, and a vectorized loop
# would need another precompiled header.
SIZE = 5
MAX_REASON = 100

# Together, these exercise every branch of every fast path.
SELF_TEST_HINTS = (
    Hints(bypass_front_end=False, legal=True, outputs=1, dynamic=True, is_self_test=True),
    Hints(bypass_front_end=True, legal=True, outputs=1, is_self_test=True),
    Hints(bypass_front_end=True, legal=False, outputs=1, is_self_test=True),
)


class Watched(Setting):
    """Wraps a setting to report when it takes effect. A replaced function takes effect when it is called."""

    def __init__(self, setting: Setting, report: Callable[[], None]) -> None:
        self.setting = setting
        self.report = report

    def get(self) -> Any:
        return self.setting.get()

    def put(self, value: Any) -> None:
        self.setting.put(value)

    def wanted(self, before: Any) -> Any:
        value = self.setting.wanted(before)
        if not callable(value):
            self.report()
            return value

        def watched(*args: Any, **kwargs: Any) -> Any:
            self.report()
            return value(*args, **kwargs)

        return watched


class SelfTest:
    """Tests changes to the compiler on one program, with the fast paths in `enabled` always on."""

    def __init__(self, adapter: Adapter, source: str, purpose: str, enabled: list[FastPath]) -> None:
        self.adapter = adapter
        self.enabled = enabled
        self.source = source
        self.names = (f"probe_{purpose}_{number}" for number in itertools.count())
        self.effective: set[str] = set()

    def watched(self, change: FastPath, hints: Hints) -> list[Setting]:
        return [Watched(s, lambda: self.effective.add(change.name)) for s in change.settings(hints)]

    def failure_on(self, changes: list[FastPath], hints: Hints) -> str:
        inputs = probe_inputs(self.adapter, SIZE)
        with loaded(self.source, next(self.names), on_disk=True) as module:
            eager = run_side(self.adapter, module, inputs, compiled=False)
            try:
                settings = [setting for fast_path in self.enabled for setting in fast_path.settings(hints)]
                settings += [setting for change in changes for setting in self.watched(change, hints)]
                with applied(settings):
                    self.adapter.reset()
                    compiled = run_side(self.adapter, module, inputs, compiled=True)
            except Exception as error:
                compiled = describe_error(self.adapter, error)
        if "outputs" not in compiled:
            return str(compiled.get("error") or compiled["failure"])
        if not self.adapter.compiler_ran():
            return "a test program was not compiled"
        if any(compiled[key] != eager[key] for key in ("inputs", "outputs")):
            return "a test program gives a wrong result"
        return ""

    def failure(self, changes: list[FastPath], all_hints: tuple[Hints, ...]) -> str:
        return next(filter(None, (self.failure_on(changes, hints) for hints in all_hints)), "")

    def failures_by_name(self, changes: list[FastPath], all_hints: tuple[Hints, ...]) -> dict[str, str]:
        """Returns the reason for each change that fails. The remaining changes work in combination."""
        reasons = {}
        if changes and self.failure(changes, all_hints):
            kept: list[FastPath] = []
            for change in changes:
                if reason := self.failure([*kept, change], all_hints):
                    reasons[change.name] = reason
                else:
                    kept.append(change)
        for change in changes:
            if change.name not in self.effective:
                reasons.setdefault(change.name, "the function that it replaces is never called")
        return reasons


def as_change(switch: Switch) -> FastPath:
    return FastPath(switch.name, lambda _hints: switch.settings)


def failing_switches(adapter: Adapter, switches: list[Switch], enabled: list[FastPath]) -> dict[str, str]:
    reasons: dict[str, str] = {}
    # The test programs have no gradients, so for a switch that needs gradients we only check that the
    # attributes and flags that it sets exist.
    for switch in filter(lambda switch: switch.needs_gradients, switches):
        try:
            with applied(switch.settings):
                pass
        except Exception as error:
            reasons[switch.name] = describe_error(adapter, error)["error"][:MAX_REASON]
    switches = [switch for switch in switches if not switch.needs_gradients]
    for number, probe in enumerate(dict.fromkeys(switch.probe for switch in switches)):
        test = SelfTest(adapter, probe, f"switches_{number}", enabled)
        group = [switch for switch in switches if switch.probe == probe]
        if changes := [as_change(switch) for switch in group if switch.settings]:
            reasons |= test.failures_by_name(changes, SELF_TEST_HINTS[:1])
        elif reason := test.failure([], SELF_TEST_HINTS[:1]):  # The probe itself passes the switch's options.
            reasons |= {switch.name: reason for switch in group}
    return reasons


def unsupported_options(adapter: Adapter, varied: list[tuple[str, str]]) -> dict[str, str]:
    """Both frameworks reject an unknown option as soon as it is passed, so nothing has to be compiled."""
    reasons = {}
    for number, (key, source) in enumerate(varied):
        with loaded(source, f"probe_option_{number}", on_disk=True) as module:
            try:
                module.make_compiled()
            except Exception as error:
                reasons[key] = describe_error(adapter, error)["error"][:MAX_REASON]
    return reasons


def run_self_tests(adapter: Adapter, settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the fast paths and switches that pass, the options that fail, and warnings."""
    fast_paths = [fast_path for fast_path in adapter.fast_paths() if fast_path.name in settings["fast_paths"]]
    if settings["users_code"]:
        # A fast path could skip the user's own code. One that only changes how generated code is built is
        # allowed with a baseline, because the campaign then warns if no program reaches the user's change.
        fast_paths = [
            f for f in fast_paths if not f.bypasses_stage or (f.keeps_code and settings["has_baseline"])
        ]
    switches = [read_switch(adapter, entry) for entry in settings["switches"]]
    bad_fast_paths = SelfTest(adapter, settings["self_test_probe"], "fast_paths", []).failures_by_name(
        fast_paths, SELF_TEST_HINTS
    )
    good_fast_paths = [s for s in fast_paths if s.name not in bad_fast_paths]
    bad_switches = failing_switches(adapter, switches, good_fast_paths)
    bad_options = unsupported_options(adapter, settings["varied"])
    version = adapter.version()
    return {
        "fast_paths": [s.name for s in good_fast_paths],
        "passes": [
            {"name": s.name, "stage": s.stage, "needs_gradients": s.needs_gradients}
            for s in switches
            if s.name not in bad_switches
        ],
        "unsupported_options": list(bad_options),
        "warnings": [
            f"the fast path '{name}' failed its self-test on {version} and is off, "
            f"so campaigns are slower: {reason}"
            for name, reason in bad_fast_paths.items()
        ]
        + [
            f"the switch for the pass '{name}' failed its self-test on {version}, "
            f"so no bug is blamed on that pass: {reason}"
            for name, reason in bad_switches.items()
        ]
        + [
            f"{version} doesn't accept the option '{key}', so it is never varied: {reason}"
            for key, reason in bad_options.items()
        ],
    }
