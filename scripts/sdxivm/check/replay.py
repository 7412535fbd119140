# SPDX-License-Identifier: MIT
"""A file of steps, which --explore saves and --replay runs."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..messages import Failure, suggestion
from .machines import Machine
from .options import MAX_SEED, MAX_TRIES
from .results import Job
from .scenarios import FOLDER, GUEST_FOLDER, Promise, Scenario
from .steps import Steps

FILE_IN_GUEST = "steps"
MAX_BYTES = 256 << 10
TIMEOUT = 120
FIELD = re.compile(r"# *(hardware|seed|tries) *: *(\S+)", re.I)
PROMISE = Promise("Any order of client calls, faults and resets is safe.",
                  "docs/check.md#exploring")


@dataclass(frozen=True)
class Replay:
    steps: Steps
    # This is the label of a hardware variant, or empty for the default.
    hardware: str = ""
    seed: int = 1
    # The steps are run until they fail, but at most this often.
    tries: int = 1

    def job(self, name: str, variants: Mapping[str, Machine]) -> Job:
        return Job(Scenario(
            name, "A list of steps.", PROMISE,
            ("sh", f"{GUEST_FOLDER}/replay", FILE_IN_GUEST),
            ((FILE_IN_GUEST, "\n".join((*self.steps, ""))),),
            variants[self.hardware] if self.hardware else Machine(),
            timeout=TIMEOUT), self.seed)

    def text(self, remark: str) -> str:
        lines = [f"# {line}" for line in textwrap.wrap(remark, 78)]
        if self.hardware:
            lines.append(f"# hardware: {self.hardware}")
        return "\n".join((*lines, f"# seed: {self.seed}",
                          f"# tries: {self.tries}", *self.steps, ""))


def verbs() -> list[str]:
    """The steps that the guest knows."""
    [listed] = re.findall("^steps='(.*?)'", (FOLDER / "replay").read_text(),
                          re.M | re.S)
    return str(listed).split()


def read(path: Path, variants: Mapping[str, Machine]) -> Replay:
    if path.stat().st_size > MAX_BYTES:
        raise Failure(f"{path} is over {MAX_BYTES >> 10} KiB, so it is no "
                      "file of steps", 2)
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    steps, hardware, numbers = [], "", {"seed": 1, "tries": 1}
    known = verbs()
    for number, line in enumerate(text.splitlines(), start=1):
        problem = ""
        if field := FIELD.fullmatch(line.strip().lower()):
            name, value = field.groups()
            least, most = (0, MAX_SEED) if name == "seed" else (1, MAX_TRIES)
            if name == "hardware":
                hardware = value
                if value not in variants:
                    problem = (f"there is no hardware '{value}': "
                               + suggestion(value, variants))
            elif re.fullmatch("[0-9]{1,10}", value) and (
                    least <= int(value) <= most):
                numbers[name] = int(value)
            else:
                problem = f"{name} must be a number from {least} to {most}"
        elif words := line.partition("#")[0].split():
            verb = words[0].lower()
            steps.append(" ".join((verb, *words[1:])))
            if verb not in known:
                problem = (f"there is no step {ascii(verb[:40])}: "
                           + suggestion(verb, known))
        if problem:
            raise Failure(f"{path}:{number}: {problem}", 2)
    return Replay(steps, hardware, **numbers)
