# SPDX-License-Identifier: MIT
"""The file of known failures, which lets a check pass until a new one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..messages import Failure, nearest
from .results import Outcome, Result, Symptom
from .scenarios import is_named

BUG_ID = re.compile(r"(broken|finding|kernel|hang):\S+")


@dataclass(frozen=True)
class Entry:
    """One line, which names a bug, some scenarios, or a bug in those."""

    bug: str = "*"
    scenario: str = "*"

    def __str__(self) -> str:
        return " ".join(word for word in (self.bug, self.scenario)
                        if word != "*") or "*"

    def covers(self, result: Result, symptom: Symptom) -> bool:
        return (fnmatchcase(symptom.id, self.bug)
                and is_named(result.name, self.scenario))


@dataclass(frozen=True)
class Known:
    entries: tuple[Entry, ...] = ()

    def covers(self, result: Result, symptom: Symptom) -> bool:
        return any(entry.covers(result, symptom) for entry in self.entries)

    def unseen(self, results: Sequence[Result]) -> list[Entry]:
        """The entries whose scenarios ran, and did not fail in that way."""
        return [entry for entry in self.entries if any(
            result.outcome is Outcome.PASSED
            and is_named(result.name, entry.scenario) for result in results)
            and not any(entry.covers(result, symptom) for result in results
                        for symptom in result.symptoms)]


def read(path: Path, scenarios: Iterable[str]) -> Known:
    names = list(scenarios)
    entries = []
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), start=1):
        words = line.partition("#")[0].split()
        bugs = [word for word in words if BUG_ID.fullmatch(word)]
        patterns = [word for word in words if word not in bugs]
        where = f"{path}:{number}"
        if len(bugs) > 1 or len(patterns) > 1:
            raise Failure(f"{where}: a line names one bug, one scenario or "
                          "one of each, and a remark starts with #", 2)
        for pattern in patterns:
            if not any(is_named(name, pattern) for name in names):
                meant = nearest(pattern, names)
                raise Failure(
                    f"{where}: '{pattern}' is neither a bug's ID nor a "
                    "scenario" + (f": did you mean '{meant}'?" if meant
                                  else ""), 2)
        if words:
            entries.append(Entry(*bugs or ["*"], *patterns))
    return Known(tuple(entries))
