# SPDX-License-Identifier: MIT
"""What check/run and a scenario print. docs/scenarios.md has the lines."""

import re
from collections import deque
from dataclasses import dataclass, field

from .results import Phase

# A program may have left a line unfinished before one of these.
LINE = re.compile(r"(.*?)sdxi-check: (phase|step|waiting|broken|unsupported"
                  r"|clean)\b ?(.*)")
PHASES = {phase.name.lower(): phase for phase in Phase}
KEPT_STEPS = 8
KEPT_OUTPUT = 20
MAX_BREACHES = 20


@dataclass(frozen=True)
class Breach:
    """The guest has seen a promise broken."""

    key: str
    text: str
    phase: Phase


@dataclass
class Transcript:
    phase: Phase = Phase.LOAD
    started: bool = False
    steps: deque[str] = field(default_factory=lambda: deque([], KEPT_STEPS))
    output: deque[str] = field(default_factory=lambda: deque([], KEPT_OUTPUT))
    breaches: list[Breach] = field(default_factory=list)
    unsupported: str = ""
    # This is set if the guest can serve another scenario.
    clean: bool = False

    def add(self, line: str) -> None:
        match = LINE.fullmatch(line)
        if plain := match[1] if match else line:
            self.output.append(plain)
        if not match:
            return
        kind, text = match[2], match[3].strip()
        if kind == "phase" and text in PHASES:
            self.phase = PHASES[text]
            self.started |= self.phase is Phase.RUN
        elif kind == "step":
            self.steps.append(text)
        elif kind == "broken" and len(self.breaches) < MAX_BREACHES:
            key, _, text = text.partition(" ")
            self.breaches.append(Breach(key, text, self.phase))
        elif kind == "unsupported":
            self.unsupported = self.unsupported or text
        elif kind == "clean":
            self.clean = True
