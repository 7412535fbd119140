# SPDX-License-Identifier: MIT
"""The line on standard error that says how far the check has got."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress

from ..messages import show, write_all
from .results import Job, Outcome, Result
from .text import clock, printable

# A log gets a line this often.
LOG_SECONDS = 30


class Progress:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self.began = self.logged = time.monotonic()
        # This says what has been done, as in "12/140, 1 failed".
        self.status = ""

    def seconds(self) -> float:
        return time.monotonic() - self.began

    def draw(self, line: str) -> None:
        if self.terminal:
            line = line[:shutil.get_terminal_size().columns - 1]
            with suppress(OSError):
                write_all(2, os.fsencode(f"\r\033[K{line}"))

    def tick(self, running: Sequence[Job]) -> None:
        names = ", ".join(dict.fromkeys(job.scenario.name for job in running))
        line = f"{clock(self.seconds())} {self.status}: {names}"
        self.draw(line)
        if not self.terminal and time.monotonic() > self.logged + LOG_SECONDS:
            self.say(line)

    def say(self, line: str) -> None:
        self.draw("")
        self.logged = time.monotonic()
        show(printable(line))

    def ended(self, result: Result) -> None:
        """Tell of a failure at once, and of other outcomes if asked to."""
        if self.verbose or result.outcome in (Outcome.FAILED, Outcome.ERROR):
            why = result.reason.partition("\n")[0] or ", ".join(
                dict.fromkeys(each.id for each in result.symptoms))
            self.say(f"{result.outcome.value}: {result.name} "
                     f"({result.seconds:.1f} s)" + (f": {why}" if why else ""))
