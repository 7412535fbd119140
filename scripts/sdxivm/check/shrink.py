# SPDX-License-Identifier: MIT
"""Make a list of steps as short and plain as it can be and still fail."""

import re
from collections.abc import Callable, Iterator, Sequence

from .steps import Steps

# This tries several lists, and returns one of those that still fail, if any.
FindFailing = Callable[[Sequence[Steps]], Steps | None]

# These steps need their words. Any word of another step may be left out.
WHOLE_STEPS = ("inject", "wedge", "behave", "vfs")
COUNT = re.compile(r"count=(\d+)")


def without_parts(steps: Steps, size: int) -> list[Steps]:
    """The list, less one run of size steps. The last run goes first."""
    return [steps[:start] + steps[start + size:]
            for start in reversed(range(0, len(steps), size))]


def remove_steps(steps: Steps, find_failing: FindFailing) -> Steps:
    size = (len(steps) + 1) // 2
    while size:
        if (shorter := find_failing(without_parts(steps, size))) is not None:
            steps = shorter
            size = min(size, (len(steps) + 1) // 2)
        else:
            size //= 2
    return steps


def plainer_steps(step: str) -> Iterator[str]:
    verb, *words = step.split()
    if verb in WHOLE_STEPS:
        return
    if len(words) > 1:
        yield verb
    for word in words:
        yield " ".join((verb, *(each for each in words if each != word)))
    if (count := COUNT.search(step)) and int(count[1]) >= 8:
        yield COUNT.sub(f"count={int(count[1]) // 4}", step)


def simplify_steps(steps: Steps, find_failing: FindFailing) -> Steps:
    for at in range(len(steps)):
        while plainer := find_failing([
                [*steps[:at], step, *steps[at + 1:]]
                for step in plainer_steps(steps[at])]):
            steps = plainer
    return steps


def shrink(steps: Steps, find_failing: FindFailing) -> Steps:
    return simplify_steps(remove_steps(steps, find_failing), find_failing)
