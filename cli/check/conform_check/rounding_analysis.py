"""Rules out the differences that the compiler did not cause: rounding, nondeterminism and uninitialized
memory.

It repeats the eager run with small perturbations. Each such run is a *sample*, of a kind that records.Sample
lists. Samples are taken in the order of a *plan* until every difference is explained or the plan ends.
"""

from __future__ import annotations

import collections
import dataclasses
import math
import statistics

from conform_check.deviation import Deviation
from conform_check.records import Difference, Request, Run, Sample
from conform_check.rounding import apply_rule
from conform_check.runner import Runner

# Each step is a sample's kind and its seed. A negative seed moves every value in the opposite direction, so
# that both sides of a discontinuity, such as that in ReLU's gradient at 0, are tried.
Plan = tuple[tuple[Sample, int], ...]
QUICK: Plan = (
    (Sample.AGAIN, 1),
    (Sample.JITTERED, 1),
    (Sample.FILLED, 1),
    (Sample.FLOAT32, 1),
    (Sample.JITTERED, 2),
    (Sample.JITTERED, -1),
)
THOROUGH: Plan = (
    *QUICK,
    (Sample.WIDE, 1),
    (Sample.INPUTS, 9),
    *((Sample.JITTERED, seed) for seed in (-2, 3, -3, 4, -4, 5, 6, 7, 8)),
    (Sample.AGAIN, 2),
)
FOR_INPUTS: Plan = (THOROUGH[0], THOROUGH[2], THOROUGH[1], *THOROUGH[3:])

# On a GPU, atomic additions round differently in each run. A difference between two eager runs of up to this
# fraction of a tensor's norm counts as rounding noise.
ATOMICS_NOISE = 0.1

# A sample may have the same bug as the compiled run. We suspect that if the compiled error is more than
# LEAST_REPEATED_ERROR of the tensor's norm, and the two errors have the same norm to within SAME_NORM.
LEAST_REPEATED_ERROR = 1e-4
SAME_NORM = 0.01

Key = tuple[int, str, str, bool]


def key_of(difference: Difference) -> Key:
    return difference.event, difference.name, difference.other, difference.kind == "input"


def is_numeric(difference: Difference) -> bool:
    return difference.deviation.aspect in ("values", "shape")


def norm_of(deviation: Deviation) -> float:
    return math.hypot(*(part.value.norm for part in deviation.parts))


def repeats(sample: Deviation, found: Deviation) -> bool:
    """Whether a sample seems to have the same error as the compiled run."""
    return (
        sample.aspect == found.aspect == "values"
        and found.distance > LEAST_REPEATED_ERROR * norm_of(found)
        and math.isclose(sample.distance, found.distance, rel_tol=SAME_NORM)
    )


class RoundingAnalysis:
    def __init__(self, runner: Runner, request: Request, eager: Run) -> None:
        self.runner = runner
        self.request = request
        self.eager = eager
        self.has_16_bits = bool(eager.facts.get("16-bit")) and not request.float32
        self.noise: dict[Key, list[Deviation]] = collections.defaultdict(list)
        self.rounded: dict[Key, tuple[Difference, float]] = {}  # Each with the norm of the allowed error.
        self.nondeterministic: dict[Key, Difference] = {}  # They differ between two eager runs.
        self.uninitialized: dict[Key, Difference] = {}  # They hold uninitialized memory.
        self.random: dict[Key, Difference] = {}  # The compiler drew different random numbers.
        self.unmeasured: dict[Key, Difference] = {}  # No sample got as far as these.
        # From this event on, two eager runs take different paths.
        self.deterministic_events = len(eager.events) + 1
        self.measured_events = 0  # The number of events that a perturbed sample has finished.
        self.taken: dict[Key, int] = collections.Counter()  # How many steps of the plan each has had.
        self.broken_by_interception: dict[Key, bool] = {}  # Filled in by the INTERCEPTED sample.
        self.failing: set[Sample] = set()  # The script raises in these samples.

    def unexplained(self, differences: list[Difference]) -> list[Difference]:
        explained = (self.rounded, self.nondeterministic, self.uninitialized, self.random, self.unmeasured)
        left = [
            found
            for found in differences
            if found.event < self.deterministic_events
            and not any(key_of(found) in keys for keys in explained)
        ]
        for found in filter(is_numeric, left):
            # Even its shape depends on rounding, so it can't be compared.
            if any(sample.aspect == "shape" for sample in self.noise[key_of(found)]):
                self.nondeterministic[key_of(found)] = found
        left = [found for found in left if not any(key_of(found) in keys for keys in explained)]
        values = [found for found in left if found.deviation.aspect == "values"]
        rulings = apply_rule(self.runner.control, [(f.deviation, self.noise[key_of(f)]) for f in values])
        self.rounded |= {
            key_of(f): (f, ruling.allowed) for f, ruling in zip(values, rulings) if not ruling.is_wrong
        }
        return [found for found in left if key_of(found) not in self.rounded]

    def became_nan(self, found: Difference) -> bool:
        """Whether a sample turned the differing elements into NaN, and so says nothing about their rounding.

        A jittered run fills new float tensors with NaN, and may also push a value out of an op's domain.
        """
        deviation = found.deviation
        is_float = deviation.aspect == "values" and "float" in deviation.dtype
        samples = self.noise[key_of(found)]
        return is_float and any(sample.parts[0].error.mismatches >= deviation.wrong for sample in samples)

    def first_wrong(self, differences: list[Difference], plan: Plan) -> list[Difference]:
        """Returns the differences of the first event that no sample of the plan explains."""
        while differences := self.unexplained(differences):
            first = [found for found in differences if found.event == differences[0].event]
            step = min(self.taken[key_of(found)] for found in first)
            if step >= len(plan):
                if first[0].event < self.measured_events or not all(map(is_numeric, first)):
                    return first
                self.unmeasured |= {key_of(found): found for found in first}
                continue
            sample, seed = plan[step]
            # The first samples also measure later events. After those, this difference is probably real, so
            # measure only it.
            reach = [
                f for f in (differences if step < len(QUICK) else first) if self.taken[key_of(f)] == step
            ]
            if sample is Sample.JITTERED and (
                sample in self.failing
                or all(self.became_nan(f) or self.broken_by_interception.get(key_of(f)) for f in first)
            ):
                sample = Sample.INPUTS
            if self.can_help(sample, first):
                self.take(sample, seed, reach)
            else:
                reach = first
            self.taken |= {key_of(found): step + 1 for found in reach}
        return []

    def can_help(self, sample: Sample, differences: list[Difference]) -> bool:
        if sample is Sample.FLOAT32 and not self.has_16_bits:
            return False
        if sample is Sample.FILLED and differences[0].kind != "input":
            return any(map(self.became_nan, differences))
        return sample is Sample.AGAIN or (sample not in self.failing and any(map(is_numeric, differences)))

    def run_sample(self, sample: Sample, seed: int, wanted: set[tuple[int, str]]) -> Run:
        last = max(event for event, _ in wanted)
        run = self.runner.run(
            dataclasses.replace(
                self.request,
                log=self.eager.folder,
                sample=sample,
                seed=seed,
                float32=self.request.float32 or sample is Sample.FLOAT32,
                wanted=frozenset(wanted),
                last_event=last if last < len(self.eager.events) else self.request.last_event,
                seconds=60 + 100 * self.eager.seconds,
            )
        )
        self.runner.discard(run)
        return run

    def run_again(self, wanted: set[tuple[int, str]]) -> Run:
        """Repeats the eager run unchanged. Every plan starts with this.

        The server first imports the script's libraries, to speed up the samples. A library may then miss a
        setting that the script makes before importing it. If this run differs, the server is therefore
        restarted without the libraries, so that the difference is not mistaken for rounding.
        """
        is_on_trial = self.runner.import_libraries(self.eager)
        run = self.run_sample(Sample.AGAIN, 1, wanted)
        if not is_on_trial or (not run.differences and run.reached > max(event for event, _ in wanted)):
            return run
        self.runner.libraries_differ = True
        self.runner.forget_libraries()
        return self.run_sample(Sample.AGAIN, 1, wanted)

    def take(self, sample: Sample, seed: int, wanted: list[Difference]) -> None:
        """Runs one sample, and records what it shows about the wanted differences."""
        names = {(found.event, found.name) for found in wanted}
        run = self.run_again(names) if sample is Sample.AGAIN else self.run_sample(sample, seed, names)
        keys = {key_of(found): found for found in wanted}
        seen = [found for found in run.differences if key_of(found) in keys]
        if sample is Sample.AGAIN:
            self.note_nondeterministic(seen)
            if run.failed and not self.eager.failed:
                self.deterministic_events = min(self.deterministic_events, run.reached + 1, len(run.events))
        elif sample is Sample.FILLED:
            self.uninitialized |= {
                key_of(found): found
                for found in seen
                if found.kind == "input" or found.deviation.wrong >= keys[key_of(found)].deviation.wrong
            }
        else:
            if sample in (Sample.JITTERED, Sample.WIDE):
                seen = self.without_effects_of_interception(seen, keys)
            self.note_noise([found for found in seen if is_numeric(found)])
            raised = [found.event for found in run.differences if found.kind == "legality"]
            self.measured_events = max(self.measured_events, min([run.reached, *raised]))
            if raised or run.death or "failure" in run.facts:
                self.failing.add(sample)

    def without_effects_of_interception(
        self, seen: list[Difference], wanted: dict[Key, Difference]
    ) -> list[Difference]:
        """Drops the differences that appear when ops are merely intercepted, with nothing perturbed.

        Those come from a framework bug that affects both the compiled run and the samples, so they must not
        count as rounding noise.
        """

        def repeated(differences: list[Difference]) -> set[Key]:
            asked = (found for found in differences if key_of(found) in wanted)
            return {key_of(f) for f in asked if repeats(f.deviation, wanted[key_of(f)].deviation)}

        if repeated(seen) - set(self.broken_by_interception):
            control = self.run_sample(Sample.INTERCEPTED, 1, {(f.event, f.name) for f in wanted.values()})
            broken = repeated(control.differences)
            self.broken_by_interception |= {key: key in broken for key in wanted}
        return [found for found in seen if not self.broken_by_interception.get(key_of(found))]

    def note_noise(self, seen: list[Difference]) -> None:
        for found in seen:
            self.noise[key_of(found)].append(found.deviation)

    def note_nondeterministic(self, seen: list[Difference]) -> None:
        values = [found for found in seen if found.deviation.aspect == "values" and found.kind != "input"]
        share = ATOMICS_NOISE if self.eager.facts.get("accelerator") else 0
        rulings = apply_rule(self.runner.control, [(found.deviation, []) for found in values])
        slight = [
            found
            for found, ruling in zip(values, rulings)
            if not ruling.is_wrong or found.deviation.distance <= share * norm_of(found.deviation)
        ]
        self.note_noise(slight)
        slight_keys = set(map(key_of, slight))
        self.nondeterministic |= {key_of(found): found for found in seen if key_of(found) not in slight_keys}

    def unseen_error(self) -> tuple[float, str]:
        """Returns the largest error, relative to a tensor's norm, that would have passed as rounding, and the
        tensor's name."""
        groups = collections.defaultdict(list)
        for found, allowed in self.rounded.values():
            if found.kind != "input" and norm_of(found.deviation):
                groups[found.event, found.kind].append((found, allowed))
        errors = [(0.0, "")]
        for group in groups.values():
            # Some gradients are zero apart from rounding, such as that of a bias before a normalization. The
            # error of such a tensor is measured against the typical element of the other tensors.
            typical = statistics.median(norm_of(f.deviation) / math.sqrt(f.deviation.size) for f, _ in group)
            for found, allowed in group:
                norm = norm_of(found.deviation)
                if found.deviation.distance > norm / 4:
                    norm = max(norm, typical * math.sqrt(found.deviation.size))
                errors.append((allowed / norm, found.name))
        return max(errors)
