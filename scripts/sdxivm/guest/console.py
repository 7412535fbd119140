# SPDX-License-Identifier: MIT
"""The kernel's console: logged, and watched for reports of bugs."""

import fcntl
import os
import re
from collections import deque
from contextlib import suppress

from ..build import cache
from ..messages import show

REPORT = re.compile(
    r"\[ *\d+\.\d+\](\[ *[TC]\d+\])? *"
    r"(-+\[ cut here \]|WARNING: |(watchdog: )?BUG[: ]|kernel BUG at|Oops"
    r"|Kernel panic|UBSAN: |INFO: task .* blocked|INFO: trying to register"
    r"|rcu: INFO: .*stall|irq \d+: nobody cared|kmemleak: \d+ new suspected)")
BOOTED = "Run /init as init process"
ENTERS_S2IDLE = "PM: suspend entry (s2idle)"
LEAVES_SUSPEND = "PM: suspend exit"
# These bits of /proc/sys/kernel/tainted stand for a bad page, an oops, a
# warning and a soft lock-up.
BUG_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14

PIPE_BYTES = 1 << 20
MAX_LINE = 4096
MAX_LOG_BYTES = 64 << 20
REPORT_LINES = 100
TAIL_LINES = 40


class Console:
    def __init__(self, echo: bool) -> None:
        self.echo = echo
        self.log = cache.new_log("console")
        self.last: deque[str] = deque(maxlen=TAIL_LINES)
        # The report holds the lines from the first sign of a bug onwards.
        self.report: list[str] = []
        self.in_s2idle = False
        # The UART writes single bytes, and loses those that have to wait. A
        # socket is full after a few hundred such writes; a pipe counts bytes.
        self.ours, self.theirs = os.pipe()
        with suppress(PermissionError):
            fcntl.fcntl(self.ours, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def read(self) -> None:
        with (open(self.ours, "rb") as port,
              self.log.open("w", buffering=1) as log):
            logged = 0
            while raw := port.readline(MAX_LINE):
                line = raw.decode(errors="replace").rstrip("\r\n")
                if line.endswith(BOOTED):
                    # A boot that went well explains no later failure.
                    self.last.clear()
                elif line.endswith((ENTERS_S2IDLE, LEAVES_SUSPEND)):
                    self.in_s2idle = line.endswith(ENTERS_S2IDLE)
                self.last.append(line)
                if self.report or REPORT.search(line):
                    if len(self.report) < REPORT_LINES:
                        self.report.append(line)
                if (logged := logged + len(raw)) < MAX_LOG_BYTES:
                    print(line, file=log)
                if self.echo:
                    show(line)

    def evidence(self) -> str:
        """What to show when a run has gone wrong."""
        lines = self.report or self.last
        if not lines:
            return "The guest's console is empty."
        return "\n".join((*lines, f"The whole console is in {self.log}"))
