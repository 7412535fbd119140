# SPDX-License-Identifier: MIT
"""Turn the symptoms of all scenarios into one entry for each cause."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from .results import Kind, Phase, Result, Symptom

# The function sees these mistakes every time, but they do their harm only now
# and then. The second pattern of a pair matches the IDs of that harm.
RARE_EFFECTS = (
    ("finding:(missing-fence|interrupt-not-fenced)",
     "broken:(data|fence|in-order|status|no-late-dma|dmatest|mapped-memory)"),
    ("finding:(slot-rewritten|ring-overrun|block-reused|block-overwritten)",
     "broken:(data|status|ends|one-callback)"))


@dataclass
class Bug:
    # The report shows this run, which is the simplest that has the symptom.
    result: Result
    symptom: Symptom
    # These runs have the symptom.
    seen_in: list[Result]
    # These bugs are taken to be consequences of this one.
    effects: list["Bug"] = field(default_factory=list)
    # These options of scripts/check choose a run that shows the bug again.
    again: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.symptom.id

    def scenarios(self) -> list[str]:
        return sorted({result.name for result in self.seen_in})

    def follows(self, other: "Bug") -> bool:
        """Whether the other's broken promise accounts for this one.

        A scenario ends at its first broken promise, so the two never show in
        one run. A cause must be at least as common as its consequence.
        """
        return (other.id.removeprefix("broken:")
                in self.symptom.promise.follows
                and len(other.scenarios()) >= len(self.scenarios()))

    def explains(self, other: "Bug") -> bool:
        """Whether the other symptom looks like a consequence of this one.

        It must never appear without this one. That alone says little if this
        one is in nearly every run, so it must also be in a fair share of them.
        Within one run, what follows a kernel's report is not to be trusted.
        """
        if any(other.follows(part) for part in (self, *self.effects)):
            return True
        if not all(run.shows(self.id) for run in other.seen_in):
            return False
        phases = self.symptom.phase, other.symptom.phase
        if phases[0] is not phases[1] and phases != (Phase.RUN, Phase.UNLOAD):
            return False
        if self.symptom.kind is other.symptom.kind is Kind.FINDING:
            return False
        if any(re.fullmatch(cause, self.id) and re.fullmatch(effect, other.id)
               for cause, effect in RARE_EFFECTS):
            return True
        return (2 * len(other.seen_in) >= len(self.seen_in)
                or self.symptom.kind is Kind.KERNEL
                and self.symptom.phase is Phase.RUN
                and 4 * len(other.seen_in) >= len(self.seen_in))


def gather(results: Iterable[Result],
           symptoms: Callable[[Result], Iterable[Symptom]]) -> list[Bug]:
    """One entry for each ID, in the order of their first appearance."""
    bugs: dict[str, Bug] = {}
    for result in results:
        for symptom in symptoms(result):
            bug = bugs.setdefault(symptom.id, Bug(result, symptom, []))
            if not any(result is each for each in bug.seen_in):
                bug.seen_in.append(result)
            if simplicity(result) < simplicity(bug.result):
                bug.result, bug.symptom = result, symptom
    return list(bugs.values())


def simplicity(result: Result) -> tuple[int, bool, int, str, int]:
    """A run with a lower value makes a better example."""
    scenario = result.job.scenario
    return (len(result.symptoms), bool(scenario.label), scenario.order,
            scenario.name, result.job.seed)


def depth(bug: Bug, bugs: Sequence[Bug]) -> int:
    """The length of the longest chain of broken promises that leads to it."""
    return max((depth(each, bugs) + 1 for each in bugs if bug.follows(each)),
               default=0)


def merge(bugs: Sequence[Bug]) -> list[Bug]:
    """The bugs that no other explains, with those that they explain."""
    causes: list[Bug] = []
    for bug in sorted(bugs, key=lambda each: (
            each.symptom.kind, depth(each, bugs), -len(each.seen_in))):
        if cause := next((c for c in causes if c.explains(bug)), None):
            cause.effects.append(bug)
        else:
            causes.append(bug)
    return sorted(causes, key=lambda each: -len(each.seen_in))
