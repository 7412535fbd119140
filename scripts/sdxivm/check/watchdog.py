# SPDX-License-Identifier: MIT
"""Tell a guest that hangs from one whose host is merely busy.

The limits are in fair time: the time that would have passed if QEMU had had
the host to itself. Linux says how long each thread has run, and how long it
has waited for a processor.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

# This holds the seconds that each thread has run, and has waited to run.
Threads = Mapping[str, tuple[float, float]]

# A guest may be silent for these shares of its time-out.
IDLE_SHARE = 1 / 8
BUSY_SHARE = 1 / 3
# A guest that spins takes a core for as long as we wait for it. This share is
# for when there is little left to learn from the wait.
HASTY_SHARE = 1 / 24
# A guest is idle while it uses less than this much of one processor. Timers
# and a driver that polls now and then stay below it.
IDLE_LOAD = 0.3
# A guest that has been idle for this long leaves its processor to another.
RESTING_SECONDS = 1
# A longer gap between two looks means that we were stopped ourselves.
LONGEST_GAP = 2


def read_threads(pid: int) -> Threads:
    threads = {}
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                ran, waited, _ = (task / "schedstat").read_text().split()
                threads[task.name] = int(ran) / 1e9, int(waited) / 1e9
    return threads


class Watchdog:
    def __init__(self, timeout: float, threads: Callable[[], Threads],
                 now: Callable[[], float] = time.monotonic) -> None:
        """A time-out of 0 is no limit."""
        self.timeout = timeout
        self.threads, self.now = threads, now
        self.last_threads, self.last_time = threads(), now()
        # A wait is counted only when it ends, so it can exceed the time since
        # the last look. The excess is taken off the time that follows.
        self.owed = 0.0
        self.total = self.silent = self.busy = 0.0
        self.idle = 0.0
        self.busy_share = BUSY_SHARE

    def heard(self) -> None:
        """Note that the guest has made progress."""
        self.silent = self.busy = 0

    def is_due(self, period: float) -> bool:
        return self.now() - self.last_time >= period

    def advance(self) -> None:
        threads, now = self.threads(), self.now()
        ran, waited = [0.0], [0.0]
        for name, (has_run, has_waited) in threads.items():
            had_run, had_waited = self.last_threads.get(name, (0, 0))
            ran.append(has_run - had_run)
            waited.append(has_waited - had_waited)
        passed = min(now - self.last_time, LONGEST_GAP)
        self.last_threads, self.last_time = threads, now

        self.owed = min(self.owed + sum(waited), LONGEST_GAP + passed)
        lost = min(self.owed, passed)
        self.owed -= lost
        fair = max(passed - lost, max(ran))
        self.total += fair
        self.silent += fair
        self.busy += sum(ran)
        self.idle = self.idle + fair if sum(ran) < fair * IDLE_LOAD else 0

    @property
    def is_resting(self) -> bool:
        return self.idle > RESTING_SECONDS

    @property
    def is_spinning(self) -> bool:
        """Whether the guest has been busy since it was last heard."""
        return self.busy >= self.silent * IDLE_LOAD

    def verdict(self) -> str | None:
        """Take a look, and say why the guest counts as hung, if it does."""
        self.advance()
        if not self.timeout:
            return None
        if self.silent > self.timeout * IDLE_SHARE and not self.is_spinning:
            return f"the guest sat idle for {self.silent:.0f} seconds"
        if self.silent > self.timeout * self.busy_share and self.is_spinning:
            return (f"the guest was busy for {self.silent:.0f} seconds, and "
                    "made no progress")
        if self.total > self.timeout:
            return f"the guest had not finished after {self.total:.0f} seconds"
        return None
