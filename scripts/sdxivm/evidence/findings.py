# SPDX-License-Identifier: MIT
"""What strict mode has found, with each mistake once and a count."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from .symbols import Location, location_json

# Further mistakes of one check are counted as repeats of the last.
MAX_PER_CHECK = 8
MAX_STACKS = 16
SHOWN_FRAMES = 5
SHOWN_STACK_FRAMES = 12


@dataclass(frozen=True)
class Stack:
    """Another stack that explains a finding, such as that of a kfree()."""

    title: str
    frames: list[Location]

    def text(self) -> str:
        return "\n        ".join((f"    {self.title}:",
                                  *map(str, self.frames[:SHOWN_STACK_FRAMES])))


@dataclass
class Finding:
    id: str
    severity: str
    # This is QEMU's name for the function, such as sdxi0 or sdxi0/vf1.
    function: str
    context: int | None
    index: int | None
    # The message is a whole line, and the detail is its end.
    message: str
    detail: str
    field: str
    rule: str
    fix: str
    # These calls made the access that revealed it, innermost first.
    stack: list[Location]
    stacks: list[Stack]
    count: int = 1

    @property
    def is_error(self) -> bool:
        return self.severity == "error"

    @property
    def location(self) -> Location | None:
        """The guilty line, if it is in a module or a program."""
        return next((each for each in self.stack if each.module), None)

    def add_stacks(self, stacks: list[Stack]) -> bool:
        """Add a set of stacks, if it tells something new and there is room."""
        if (all(stack in self.stacks for stack in stacks)
                or len(self.stacks) >= MAX_STACKS):
            return False
        self.stacks = self.stacks + stacks
        return True

    def text(self) -> str:
        lines = [f"{self.function}: {self.message}"]
        lines += [f"    {'called from' if depth else 'at'} {location}"
                  for depth, location in enumerate(self.stack[:SHOWN_FRAMES])]
        lines += map(Stack.text, self.stacks)
        return "\n".join((*lines, f"    fix: {self.fix.replace('`', '')}"))

    def summary(self) -> str:
        where = f" at {self.location}" if self.location else ""
        times = f", {self.count} times" if self.count > 1 else ""
        return f"{self.severity} {self.id}{where}{times}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"location": location_json(self.location)}


def is_same_place(one: list[Location], other: list[Location]) -> bool:
    """Whether two stacks have the same line, and no different callers."""
    return one[:1] == other[:1] and all(
        ours == theirs for ours, theirs in zip(one[1:2], other[1:2]))


class Findings:
    def __init__(self) -> None:
        # The findings of these checks are dropped.
        self.allowed: Collection[str] = ()
        self.by_check: dict[str, list[Finding]] = {}

    def find(self, check: str, stack: list[Location]) -> Finding | None:
        """The known finding of which this one counts as a repeat."""
        known = self.by_check.get(check, [])
        return next((each for each in known
                     if is_same_place(each.stack, stack)),
                    known[-1] if len(known) >= MAX_PER_CHECK else None)

    def count_repeat(self, check: str, stack: list[Location]) -> bool:
        """Count a finding, unless it is new and must be added."""
        finding = self.find(check, stack)
        if finding:
            finding.count += 1
        return bool(finding)

    def add(self, finding: Finding) -> None:
        self.by_check.setdefault(finding.id, []).append(finding)

    def all(self) -> list[Finding]:
        """Copies of the findings, with the errors first."""
        return sorted((replace(finding) for known in self.by_check.values()
                       for finding in known),
                      key=lambda finding: not finding.is_error)
