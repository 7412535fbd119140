# SPDX-License-Identifier: MIT
"""What a whole check has shown, and its exit status."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .bugs import Bug, gather, merge
from .known import Known
from .results import Outcome, Result, Symptom

PASS, BUGS, COULD_NOT_RUN = 0, 1, 125


@dataclass(frozen=True)
class Case:
    """All the runs of one scenario."""

    name: str
    runs: list[Result]
    # These bugs showed in the runs, apart from those that are known.
    bugs: list[Bug]

    @property
    def worst(self) -> Result:
        return min(self.runs, key=lambda run: list(Outcome).index(run.outcome))

    @property
    def error(self) -> Result | None:
        return next((run for run in self.runs if run.outcome is Outcome.ERROR),
                    None)

    @property
    def is_known_failure(self) -> bool:
        return self.worst.outcome is Outcome.FAILED and not self.bugs

    @property
    def outcome(self) -> str:
        if self.is_known_failure:
            return "failed as known"
        return self.worst.outcome.value

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)


class Summary:
    def __init__(self, results: Sequence[Result], known: Known,
                 interrupted: bool = False) -> None:
        self.results = results
        self.interrupted = interrupted
        self.known = known
        everything = merge(gather(results, lambda each: each.symptoms))
        self.causes = {effect.id: bug.symptom for bug in everything
                       for effect in bug.effects}
        self.bugs = merge(gather(results, lambda each: [
            s for s in each.symptoms if not self.is_known(each, s)]))
        self.known_bugs = merge(gather(results, lambda each: [
            s for s in each.symptoms if self.is_known(each, s)]))
        self.warnings = gather(results, lambda each: each.warnings)
        self.stale_entries = known.unseen(results)

        runs: dict[str, list[Result]] = {}
        for result in sorted(results, key=lambda each: each.name):
            runs.setdefault(result.name, []).append(result)
        self.cases = [Case(name, each, [
            bug for bug in self.bugs
            if any(name in part.scenarios() for part in (bug, *bug.effects))])
            for name, each in runs.items()]

    def is_known(self, result: Result, symptom: Symptom) -> bool:
        """What follows a known bug in one run is known too."""
        cause = self.causes.get(symptom.id, symptom)
        return self.known.covers(result, symptom) or (
            result.shows(cause.id) and self.known.covers(result, cause))

    def counts(self) -> Counter[str]:
        return Counter(case.outcome for case in self.cases)

    def obstacle(self) -> str:
        """Why a check that has found no bug is still no pass, if it is not."""
        outcomes = {result.outcome for result in self.results}
        if self.interrupted:
            return "the check was interrupted"
        if Outcome.ERROR in outcomes:
            return "not every scenario could be run"
        if outcomes - {Outcome.NOT_RUN} and not any(
                result.started for result in self.results):
            return "the driver never bound to a function"
        if not outcomes & {Outcome.PASSED, Outcome.FAILED}:
            return "nothing could be tried"
        if any(result.moved_data for result in self.results):
            return ""
        if any(result.job.scenario.own_test for result in self.results):
            return "the command never had a function run a descriptor"
        if Outcome.UNSUPPORTED in outcomes:
            return ("the driver moved no data. If it has neither dmaengine "
                    "channels nor /dev/sdxiN, give it a test after --")
        return ""

    def status(self) -> int:
        if self.bugs:
            return BUGS
        return COULD_NOT_RUN if self.obstacle() else PASS
