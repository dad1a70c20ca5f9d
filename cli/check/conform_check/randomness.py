"""Finds the differences that arise because the compiler draws different random numbers from eager mode.

Each call starts from the same generator state on both sides, but a compiler may use the numbers in a
different order. Eager runs with other seeds show which values that can change, and by how much.
"""

from __future__ import annotations

import collections

from conform_check.deviation import Deviation
from conform_check.records import Difference, Sample
from conform_check.rounding_analysis import RoundingAnalysis, is_numeric, key_of

RESEEDED_RUNS = 4

# A compiled value used the same random numbers as eager mode if it is NEARER times closer to the eager value
# than that of every reseeded run. A tensor with fewer than FEW elements may be close by chance, so it needs
# NEARER_IF_FEW.
NEARER = 4
NEARER_IF_FEW = 100
FEW = 16


class RandomnessAnalysis:
    def __init__(self, analysis: RoundingAnalysis, suspects: list[Difference]) -> None:
        self.events = analysis.eager.events
        self.suspects = {(found.event, found.name): found for found in suspects}
        self.rounded = {key[:2] for key in analysis.rounded}
        self.has_16_bits = analysis.has_16_bits
        last = suspects[-1].event
        outputs = {(i, name) for i, e in enumerate(self.events[: last + 1]) if e.draws for name in e.outputs}
        self.reseeded: dict[tuple[int, str], list[Difference]] = collections.defaultdict(list)
        for seed in range(1, RESEEDED_RUNS + 1):
            for found in analysis.run_sample(Sample.RESEEDED, seed, outputs | set(self.suspects)).differences:
                if found.kind != "input":
                    self.reseeded[found.event, found.name].append(found)

    def had_same_numbers(self, key: tuple[int, str]) -> bool:
        """Whether this value is so close to eager mode's that it must have used the same random numbers."""
        others: list[Deviation] = [found.deviation for found in self.reseeded.get(key, ())]
        found = self.suspects[key].deviation if key in self.suspects else None
        if len(others) < RESEEDED_RUNS or any(d.aspect != "values" for d in [*others, found or others[0]]):
            return False
        factor = NEARER_IF_FEW if others[0].size < FEW else NEARER
        return (found.distance if found else 0) * factor < min(other.distance for other in others)

    def forward_values(self, event: int) -> list[tuple[int, str]]:
        """Returns the call's values, other than gradients, that depend on its random numbers."""
        return [key for key, seen in self.reseeded.items() if key[0] == event and seen[0].kind != "gradient"]

    def drew_different_numbers(self, event: int) -> bool:
        values = self.forward_values(event)
        differing = {key for key in values if key in self.suspects and not self.had_same_numbers(key)}
        # With 16-bit floats, rounding can change a loss as much as a different dropout mask does. A
        # difference then counts as rounding only if another value, such as the logits, proves that the masks
        # were the same.
        trusts_agreement = not self.has_16_bits or any(map(self.had_same_numbers, values))
        return bool(differing - self.rounded if trusts_agreement else differing)

    def drew_same_numbers(self, event: int) -> bool:
        return any(
            map(self.had_same_numbers, self.forward_values(event))
        ) and not self.drew_different_numbers(event)

    def explain(self, found: Difference) -> bool:
        """Whether different random numbers explain this difference."""
        key = found.event, found.name
        if key not in self.reseeded or not is_numeric(found):
            return False
        drawing = [i for i, event in enumerate(self.events[: found.event + 1]) if event.draws]
        if any(map(self.drew_different_numbers, drawing if found.kind == "gradient" else [found.event])):
            return True
        # If the forward results agree, the masks were the same, and backward has to use those masks.
        if found.kind == "gradient" and all(map(self.drew_same_numbers, drawing)):
            return False
        return not self.had_same_numbers(key)


def explain_random_differences(analysis: RoundingAnalysis, suspects: list[Difference]) -> None:
    """Adds the differences that random numbers explain to `analysis.random`.

    `suspects` must be all the values that differ, however slightly, in the order of their events.
    """
    draws = RandomnessAnalysis(analysis, suspects)
    analysis.random |= {
        key_of(found): found for found in analysis.unexplained(suspects) if draws.explain(found)
    }
