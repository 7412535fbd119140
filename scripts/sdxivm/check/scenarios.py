# SPDX-License-Identifier: MIT
"""Read the scenarios and promises of check/, and choose among the scenarios.

docs/scenarios.md describes the files.
"""

import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ..files import ROOT
from ..messages import Failure, nearest
from .machines import Machine

FOLDER = ROOT / "check"
GUEST_FOLDER = "/usr/share/sdxi/check"
# The variants of this group also serve a user's command and --explore.
HARDWARE_GROUP = "hardware"
DEFAULT_TIMEOUT = 120
DEFAULT_ORDER = 50
FIELD = re.compile(r"# ([a-z-]+): *(.*)")
FIELDS = ("promise", "source", "machine", "seeded", "timeout", "order",
          "needs", "last", "allow-finding", "allow-report")


@dataclass(frozen=True)
class Promise:
    """What a driver must do, and where that is written."""

    text: str
    source: str
    # This names a bug that breaks the promise.
    title: str = ""
    # A bug that breaks one of the promises with these keys may break this too.
    follows: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenario:
    # The name is GROUP/NAME, or GROUP/NAME@LABEL for a variant.
    name: str
    description: str
    promise: Promise
    # The guest runs this command, with these files in its current folder.
    command: tuple[str, ...]
    files: tuple[tuple[str, str], ...] = ()
    # This holds what differs from the default machine.
    machine: Machine = Machine()
    seeded: bool = False
    timeout: float = DEFAULT_TIMEOUT
    # Scenarios with a lower order run first.
    order: int = DEFAULT_ORDER
    needs_kernel: bool = False
    # No other scenario may use the guest after this one.
    last: bool = False
    # These findings, and kernel reports that match, are not the driver's.
    allowed_findings: tuple[str, ...] = ()
    allowed_reports: tuple[str, ...] = ()
    # The command is the user's, and this tells whether it may fail.
    own_test: bool = False
    may_fail: bool = False
    # With this reason, the scenario cannot be run at all.
    ruled_out: str = ""

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]

    @property
    def label(self) -> str:
        return self.name.partition("@")[2]


def read_header(text: str) -> tuple[str, dict[str, list[str]]]:
    """The description in a file's first comment, and each field's values."""
    description: list[str] = []
    fields: dict[str, list[str]] = defaultdict(list)
    values = None
    for line in text.splitlines():
        if not line.startswith("#"):
            break
        if line.startswith(("#!", "# SPDX-", "# shellcheck ")):
            continue
        if (field := FIELD.fullmatch(line)) and field[1] in FIELDS:
            values = fields[field[1]]
            values.append(field[2].strip())
        elif values and line.startswith("#  "):
            values[-1] += " " + line[1:].strip()
        elif not fields:
            description += line[1:].split()
    return " ".join(description), fields


def parse(name: str, text: str) -> list[Scenario]:
    """The scenario in a file, once for each of its machines."""
    description, fields = read_header(text)
    scenario = Scenario(
        name, description,
        Promise(" ".join(fields["promise"]), "; ".join(fields["source"])),
        ("sh", f"{GUEST_FOLDER}/scenarios/{name}.sh"),
        seeded=bool(fields["seeded"]),
        timeout=float("".join(fields["timeout"]) or DEFAULT_TIMEOUT),
        order=int("".join(fields["order"]) or DEFAULT_ORDER),
        needs_kernel="kernel" in " ".join(fields["needs"]).split(),
        last=bool(fields["last"]),
        allowed_findings=tuple(" ".join(fields["allow-finding"]).split()),
        allowed_reports=tuple(fields["allow-report"]))
    variants = []
    for line in fields["machine"] or ["default"]:
        label, _, options = line.partition(":")
        variants.append(replace(
            scenario, name=name if label == "default" else f"{name}@{label}",
            machine=Machine.parse(shlex.split(options)),
            seeded=scenario.seeded or "{seed}" in options))
    return variants


def load(folder: Path = FOLDER) -> list[Scenario]:
    return [scenario for path in sorted(folder.glob("scenarios/*/*.sh"))
            for scenario in parse(f"{path.parent.name}/{path.stem}",
                                  path.read_text())]


def promises(folder: Path = FOLDER) -> dict[str, Promise]:
    """The clauses of the contract, by the keys that scenarios print."""
    table = tomllib.loads((folder / "promises.toml").read_text())
    return {key: Promise(" ".join(entry["promise"].split()),
                         " ".join(entry["source"].split()), entry["title"],
                         tuple(entry.get("follows", ())))
            for key, entry in table.items()}


def hardware_variants(scenarios: Iterable[Scenario]) -> dict[str, Machine]:
    """The other legal machines, by their labels."""
    return {each.label: each.machine for each in scenarios
            if each.group == HARDWARE_GROUP and each.label}


def is_named(name: str, pattern: str) -> bool:
    """Whether a pattern matches a scenario, its file or its group."""
    return any(fnmatchcase(part, pattern.strip().lower().rstrip("/"))
               for part in (name, name.partition("@")[0],
                            name.partition("/")[0]))


def select(scenarios: Sequence[Scenario],
           patterns: Sequence[str]) -> list[Scenario]:
    """The scenarios that --only names. A whole name means just that one."""
    names = [each.name for each in scenarios]
    chosen = set()
    for pattern in patterns:
        found = [pattern] if pattern in names else [
            name for name in names if is_named(name, pattern)]
        if not found:
            meant = nearest(pattern, {*names, *(s.group for s in scenarios)})
            raise Failure(f"--only: no scenario matches '{pattern}': " + (
                f"did you mean '{meant}'?" if meant else "see --list"), 2)
        chosen.update(found)
    return [each for each in scenarios if each.name in chosen or not patterns]


def shard(scenarios: Sequence[Scenario], number: int,
          count: int) -> list[Scenario]:
    """One of count parts, from 1. Each gets its share of every group."""
    return sorted(scenarios, key=lambda each: each.name)[number - 1::count]
