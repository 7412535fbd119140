# SPDX-License-Identifier: MIT
"""What one run of a scenario has shown."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum
from pathlib import Path

from .scenarios import Promise, Scenario


class Outcome(Enum):
    """Of several runs of one scenario, the earliest outcome here stands."""

    FAILED = "failed"
    # The scenario could not give a verdict.
    ERROR = "could not run"
    PASSED = "passed"
    UNSUPPORTED = "not supported"
    # The command line ruled the scenario out, or the check ended before it.
    NOT_RUN = "not run"


class Kind(IntEnum):
    """A symptom of a lower kind lies nearer to its cause."""

    FINDING = 0
    KERNEL = 1
    BROKEN = 2
    HANG = 3


class Phase(Enum):
    LOAD = "loading the driver"
    RUN = "running the scenario"
    UNLOAD = "unloading the driver"


@dataclass(frozen=True)
class Symptom:
    """One sign of a bug."""

    # The ID is the same in each scenario and each run that has the symptom.
    id: str
    kind: Kind
    title: str
    promise: Promise
    happened: str
    # Each piece of evidence is a heading and some lines.
    evidence: tuple[tuple[str, str], ...] = ()
    phase: Phase = Phase.RUN


@dataclass(frozen=True)
class Job:
    """A scenario to run, with one seed."""

    scenario: Scenario
    seed: int
    # This is set if the job needs a guest that has served no other.
    fresh: bool = False


@dataclass
class Result:
    job: Job
    outcome: Outcome
    # This explains any outcome but a pass or a failure.
    reason: str = ""
    symptoms: list[Symptom] = field(default_factory=list)
    # A warning is a finding that does not fail the scenario.
    warnings: list[Symptom] = field(default_factory=list)
    # This evidence belongs to the whole run, and not to one symptom.
    evidence: list[tuple[str, str]] = field(default_factory=list)
    # This is set once the driver has bound and the scenario has begun.
    started: bool = False
    # This is set if a function ran a descriptor for the driver's clients.
    moved_data: bool = False
    seconds: float = 0
    # The run ended this many seconds after the check began.
    ended: float = 0
    console: Path | None = None

    @property
    def name(self) -> str:
        return self.job.scenario.name

    def shows(self, symptom_id: str) -> bool:
        return any(each.id == symptom_id for each in self.symptoms)
