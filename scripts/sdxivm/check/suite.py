# SPDX-License-Identifier: MIT
"""Run a list of scenarios."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from .bugs import Bug
from .known import Known
from .machines import Machine
from .options import MAX_SEED, Options
from .pool import Pool
from .progress import Progress
from .results import Job, Outcome, Result
from .scenarios import Scenario
from .summary import Summary

# After this many runs on the default machine in which the driver did not even
# bind, and none in which it did, the other scenarios would only say the same.
HOPELESS_AFTER = 3
# The command for a bug that did not show a second time has this many tries.
TRIES_FOR_A_RACE = 20


def in_running_order(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """The default machine first, and each other machine's scenarios together.

    So one guest serves many scenarios, and the basic ones give the first news.
    """
    ordered = sorted(scenarios, key=lambda each: (each.order, each.name))
    machines = [Machine(), *(each.machine.hardware() for each in ordered)]
    return sorted(ordered,
                  key=lambda each: machines.index(each.machine.hardware()))


def plan(scenarios: Sequence[Scenario], options: Options) -> list[Job]:
    first = 1 if options.seed is None else options.seed
    return [Job(scenario, (first + n) & MAX_SEED)
            for scenario in in_running_order(scenarios)
            for n in range(options.seeds or 1 if scenario.seeded else 1)
            for _ in range(options.tries or 1)]


def selection(job: Job) -> list[str]:
    """The options that choose a job."""
    seed = ["--seed", str(job.seed)] if job.seed != 1 else []
    return ["--only", job.scenario.name, *seed]


@dataclass
class Suite:
    options: Options
    known: Known
    pool: Pool
    progress: Progress
    results: list[Result] = field(default_factory=list)

    def reason_to_stop(self) -> str:
        if self.options.fail_fast and any(
                result.symptoms for result in self.results[-1:]) and Summary(
                    self.results, self.known).bugs:
            return "--fail-fast stopped the check"
        if not any(result.started for result in self.results) and sum(
                result.outcome is not Outcome.NOT_RUN
                and result.job.scenario.machine == Machine()
                for result in self.results) >= HOPELESS_AFTER:
            return "no scenario got as far as a driver that had bound"
        return ""

    def reason_to_skip(self, scenario: Scenario) -> str:
        if setting := scenario.machine.conflict_with(self.options.machine()):
            return f"it needs {setting}, which the command line rules out"
        guest, iommu = self.options.architecture, scenario.machine.iommu
        if iommu and iommu not in guest.iommus:
            return f"it needs --iommu {iommu}, which {guest.name} lacks"
        return scenario.ruled_out

    def run(self, jobs: Sequence[Job]) -> None:
        left = len(jobs)
        failed: set[tuple[str, int]] = set()

        def runnable() -> Iterator[Job]:
            nonlocal left
            for job in jobs:
                if reason := self.reason_to_skip(job.scenario):
                    self.results.append(Result(job, Outcome.NOT_RUN, reason))
                elif (job.scenario.name, job.seed) not in failed:
                    yield job
                    continue
                left -= 1

        self.progress.status = f"0/{len(jobs)}"
        reason = ""
        with closing(self.pool.run(runnable())) as results:
            for result in results:
                left -= 1
                result.ended = self.progress.seconds()
                self.results.append(result)
                if result.outcome is Outcome.FAILED:
                    failed.add((result.name, result.job.seed))
                self.progress.ended(result)
                self.progress.status = f"{len(jobs) - left}/{len(jobs)}" + (
                    f", {len(failed)} failed" if failed else "")
                if reason := self.reason_to_stop():
                    break
        seen = {result.name for result in self.results}
        self.results += [Result(job, Outcome.NOT_RUN, reason) for job in jobs
                         if job.scenario.name not in seen]

    def allow_for_races(self, bugs: Sequence[Bug]) -> None:
        """Run each bug's scenario once more, in a new guest.

        A bug that does not show every time depends on timing, so the command
        that shows it again gets several tries.
        """
        jobs = dict.fromkeys(replace(bug.result.job, fresh=True)
                             for bug in bugs)
        self.progress.status = "trying each bug again"
        hurried = self.options.fail_fast or len(self.results) == 1
        repeats = [] if hurried else list(self.pool.run(jobs))
        for bug in bugs:
            job = bug.result.job
            tries = [run for run in (*self.results, *repeats)
                     if replace(run.job, fresh=False) == job]
            if not all(run.shows(bug.id) for run in tries):
                bug.again += ["--tries", str(max(TRIES_FOR_A_RACE,
                                                 self.options.tries or 0))]
