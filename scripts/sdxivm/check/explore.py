# SPDX-License-Identifier: MIT
"""--explore: run random steps, then shrink and save each kind of failure."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from .bugs import Bug
from .machines import Machine
from .options import short
from .replay import Replay
from .results import Job, Outcome, Result
from .shrink import shrink
from .steps import Steps, compose
from .suite import HOPELESS_AFTER, Suite
from .text import counted, sentence, slug

NAME = "explore/steps"
# This many lists in a row run on one machine, so that they can share guests.
LISTS_FOR_A_MACHINE = 6
# All the bugs together are shrunk for as long as the search was to take, but
# each has at least this long.
MIN_SHRINK_SECONDS = 300
# A saved list is run this often, to learn how reliably it fails.
SAMPLES = 5
# --replay gets enough tries to miss the bug no more often than this.
MISS_RATE = 0.02
MAX_NAME = 80


def rounds(seed: str, labels: Sequence[str]) -> Iterator[Replay]:
    """Endless lists of steps. Half of them are for the default machine."""
    random = Random(seed)
    for turn in itertools.count():
        hardware = random.choice(labels) if labels and turn % 2 else ""
        for _ in range(LISTS_FOR_A_MACHINE):
            yield Replay(compose(random), hardware, random.randint(1, 9999))


def is_hopeless(results: Sequence[Result]) -> bool:
    """Whether the driver can take no steps, as when it has no channels."""
    return len(results) >= HOPELESS_AFTER and all(
        each.outcome in (Outcome.UNSUPPORTED, Outcome.ERROR)
        for each in results)


def tries_needed(failures: int, runs: int) -> int:
    """The tries for a list that has failed this often.

    It errs on the side of more, since a few runs say little.
    """
    rate = max(failures - 1, 0.25) / (runs + 1)
    return math.ceil(math.log(MISS_RATE) / math.log(1 - rate))


def new_file(folder: Path, stem: str) -> Path:
    """An empty file that replaces no other."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = folder / (f"{stem}-{number}.steps" if number > 1
                         else f"{stem}.steps")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


@dataclass
class Explorer:
    suite: Suite
    variants: Mapping[str, Machine]
    # This holds the list of each job that has been started.
    replays: dict[Job, Replay] = field(default_factory=dict)

    def job(self, replay: Replay) -> Job:
        job = replay.job(NAME, self.variants)
        self.replays[job] = replay
        return job

    def search(self, seed: str, seconds: float) -> None:
        suite, progress = self.suite, self.suite.progress
        labels = [label for label in self.variants if not suite.reason_to_skip(
            Replay([], label).job(NAME, self.variants).scenario)]
        # However short the time is, one list runs.
        jobs = map(self.job, rounds(seed, labels))
        in_time = itertools.chain([next(jobs)], itertools.takewhile(
            lambda _: progress.seconds() < seconds, jobs))
        failed = 0
        progress.status = "exploring"
        with closing(suite.pool.run(in_time)) as results:
            for result in results:
                result.ended = progress.seconds()
                suite.results.append(result)
                failed += result.outcome is Outcome.FAILED
                progress.ended(result)
                progress.status = (f"{counted(len(suite.results), 'list')}, "
                                   f"{failed} failed")
                if suite.reason_to_stop() or is_hopeless(suite.results):
                    break

    def first_to_show(self, bug: Bug, replays: Sequence[Replay],
                      deadline: float) -> Result | None:
        """Try the lists until one shows the bug twice in a row.

        One that needs luck must not take the place of one that does not.
        """
        progress = self.suite.progress
        waiting = list(replays)
        shown: list[Result] = []

        def until_one_shows() -> Iterator[Job]:
            while waiting and not shown and progress.seconds() < deadline:
                yield self.job(waiting.pop(0))

        while waiting and progress.seconds() < deadline:
            for result in self.suite.pool.run(until_one_shows()):
                if result.shows(bug.id):
                    shown.append(result)
            while shown:
                result = shown.pop(0)
                job = replace(result.job, fresh=True)
                [again] = self.suite.pool.run([job])
                if again.shows(bug.id):
                    return result
        return None

    def shrink(self, bug: Bug, seconds: float, path: Path) -> Replay:
        """The shortest list that shows a bug, which becomes its example.

        The file always has the shortest so far, in case the user gives up.
        """
        progress = self.suite.progress
        deadline = progress.seconds() + seconds
        best = self.replays[bug.result.job]

        def improve(replays: Sequence[Replay]) -> bool:
            nonlocal best
            progress.status = (f"shrinking {bug.id} from "
                               f"{counted(len(best.steps), 'step')}")
            if result := self.first_to_show(bug, replays, deadline):
                best, bug.result = self.replays[result.job], result
                bug.symptom = next(each for each in result.symptoms
                                   if each.id == bug.id)
                path.write_text(best.text(remark(bug)))
            return bool(result)

        def find_failing(lists: Sequence[Steps]) -> Steps | None:
            found = improve([replace(best, steps=each) for each in lists])
            return best.steps if found else None

        if best.hardware:
            improve([replace(best, hardware="")])
        shrink(best.steps, find_failing)
        return best

    def save(self, bugs: Sequence[Bug], seconds: float) -> None:
        progress = self.suite.progress
        for bug in bugs:
            path = new_file(self.suite.options.save,
                            f"sdxi-{slug(bug.id)[:MAX_NAME]}")
            bug.again = ["--replay", short(path)]
            # The failure is on file even if the user does not wait any longer.
            path.write_text(self.replays[bug.result.job].text(remark(bug)))
            progress.say(f"shrinking {bug.id}, now saved in {short(path)}")
            best = self.shrink(bug, max(seconds / len(bugs),
                                        MIN_SHRINK_SECONDS), path)
            progress.status = f"trying {short(path)}"
            failures = sum(
                result.shows(bug.id) for result in self.suite.pool.run(
                    [replace(self.job(best), fresh=True)] * SAMPLES))
            best = replace(best, tries=tries_needed(failures, SAMPLES))
            path.write_text(best.text(
                f"{remark(bug)} It showed in {failures} runs of {SAMPLES}."))
            bug.result.evidence.insert(0, (f"The steps, in {short(path)}",
                                           "\n".join(best.steps)))


def remark(bug: Bug) -> str:
    return f"These steps show {bug.id}. {sentence(bug.symptom.happened)}"
