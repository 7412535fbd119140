# SPDX-License-Identifier: MIT
"""The kernel's console: logged, and watched for reports of bugs."""

import re
import socket
import sys
from collections import deque

from . import cache

REPORT = re.compile(
    r"\[ *\d+\.\d+\](\[ *[TC]\d+\])? *"
    r"(-+\[ cut here \]|WARNING: |(watchdog: )?BUG[: ]|kernel BUG at|Oops"
    r"|Kernel panic|UBSAN: |INFO: task .* blocked|INFO: trying to register"
    r"|rcu: INFO: .*stall|irq \d+: nobody cared|kmemleak: \d+ new suspected)")
# In /proc/sys/kernel/tainted: bad page, died, warned, soft lock-up.
BUG_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14

MAX_LINE = 4096
MAX_LOG_BYTES = 64 << 20
REPORT_LINES = 100
TAIL_LINES = 40


class Console:
    def __init__(self, echo: bool) -> None:
        self.echo = echo
        self.log = cache.new_log("console")
        self.last: deque[str] = deque(maxlen=TAIL_LINES)
        self.report: list[str] = []  # from the first sign of a bug

    def read(self, serial: socket.socket) -> None:
        port = serial.makefile("rb")
        with self.log.open("w", buffering=1) as log:
            logged = 0
            while raw := port.readline(MAX_LINE):
                line = raw.decode(errors="replace").rstrip("\r\n")
                self.last.append(line)
                if self.report or REPORT.search(line):
                    if len(self.report) < REPORT_LINES:
                        self.report.append(line)
                if (logged := logged + len(raw)) < MAX_LOG_BYTES:
                    print(line, file=log)
                if self.echo:
                    print(line, file=sys.stderr, flush=True)

    def evidence(self) -> str:
        """What to show when a run has gone wrong."""
        lines = self.report or self.last
        if not lines:
            return "The guest's console is empty."
        return "\n".join((*lines, f"The whole console is in {self.log}"))
