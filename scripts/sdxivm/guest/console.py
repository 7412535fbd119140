# SPDX-License-Identifier: MIT
"""The kernel's console: logged, and watched for reports of bugs."""

import os
import re
from collections import deque
from collections.abc import Callable

from ..build import cache
from ..evidence.kernel_reports import KernelReports
from ..evidence.probes import Probes
from ..evidence.symbols import Symbols
from ..messages import show
from .pipe import LinePipe

BOOTED = "Run /init as init process"
ENTERS_S2IDLE = "PM: suspend entry (s2idle)"
LEAVES_SUSPEND = "PM: suspend exit"
# These bits of /proc/sys/kernel/tainted stand for a bad page, an oops, a
# warning and a soft lock-up.
BUG_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14

# A terminal would act on these characters, so they are shown as \xNN.
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")

MAX_LINE = 4096
MAX_LOG_BYTES = 64 << 20
MAX_DIVERTED_LINES = 100_000
TAIL_LINES = 40


class Console:
    def __init__(self, echo: bool, symbols: Symbols,
                 announce: Callable[[str], None]) -> None:
        self.echo = echo
        self.log = cache.new_log("console")
        self.log_file = self.log.open("w", buffering=1)
        self.bytes_read = 0
        self.last: deque[str] = deque(maxlen=TAIL_LINES)
        self.reports = KernelReports(symbols)
        self.probes = Probes(announce)
        # Once this is set, it takes the lines, which are of our own making.
        self.diverted: list[str] | None = None
        self.in_s2idle = False
        self.pipe = LinePipe(self.take, MAX_LINE)
        self.their_keys, self.keys = os.pipe()

    def chardev(self, name: str) -> list[str]:
        flag, value = self.pipe.chardev(name)
        return [flag, f"{value},input-path=/proc/self/fd/{self.their_keys}"]

    def type(self, keys: bytes) -> None:
        os.write(self.keys, keys)

    def read(self) -> None:
        with self.log_file:
            self.pipe.read()

    def take(self, raw: bytes) -> None:
        line = CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}",
                           raw.decode(errors="replace").rstrip("\r"))
        if self.diverted is None:
            self.watch(line)
        elif len(self.diverted) < MAX_DIVERTED_LINES:
            self.diverted.append(line)
        self.bytes_read += len(raw) + 1
        if self.echo:
            show(line)
        if self.bytes_read < MAX_LOG_BYTES:
            print(line, file=self.log_file)

    def watch(self, line: str) -> None:
        if line.endswith(BOOTED):
            # A boot that went well explains no later failure.
            self.last.clear()
        elif line.endswith((ENTERS_S2IDLE, LEAVES_SUSPEND)):
            self.in_s2idle = line.endswith(ENTERS_S2IDLE)
        self.last.append(line)
        self.reports.take(line)
        self.probes.take(line)

    def forget(self) -> None:
        with self.pipe.caught_up():
            self.last.clear()
            self.reports.forget()
            self.probes.failures.clear()

    def evidence(self) -> str:
        """The worst report and the titles of the rest, or the last lines."""
        with self.pipe.caught_up():
            reports, lines = self.reports.all(), list(self.last)
        if reports:
            worst, *others = reports
            lines = [*worst.lines, f"That is: {worst.summary()}",
                     *(f"Also: {report.summary()}" for report in others)]
        elif lines:
            lines.insert(0, "The console ends with:")
        elif not self.bytes_read:
            return "The guest's console is empty."
        return "\n".join((*lines, f"The whole console is in {self.log}"))
