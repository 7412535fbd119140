# SPDX-License-Identifier: MIT
"""A running guest that takes lines of shell, one after another.

The other end is scripts/guest/check-job. One thread at a time uses a Guest,
and its session runs in another.
"""

import os
import re
import select
import shlex
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import Enum, auto

from ..guest.monitor import Monitor
from ..guest.session import Session
from ..messages import Failure, tail
from .watchdog import Watchdog, read_threads

END = re.compile(r"(.*)check-job: end (\d+)")
POLL_SECONDS = 0.25
CHUNK = 64 << 10
MAX_LINE = 1 << 20
# The guest has this long for anything that does not involve the driver.
CHORE_TIMEOUT = 600
QEMU_LINES = 10


class Cancelled(Exception):
    """Nobody wants the result any more."""


class End(Enum):
    EXITED = auto()
    HUNG = auto()
    # The guest has stopped, or QEMU has gone.
    STOPPED = auto()


@dataclass(frozen=True)
class Ending:
    end: End
    status: int = 0
    # This is what the watchdog or the session has said.
    reason: str = ""


def quoted(words: Iterable[str]) -> str:
    """Words for the guest's shell, on one line."""
    return shlex.join(words).replace("\n", "'\"$newline\"'")


class Guest:
    def __init__(self, session: Session, monitor: Monitor,
                 cancelled: threading.Event) -> None:
        """Start the session's QEMU."""
        self.session, self.monitor = session, monitor
        self.cancelled = cancelled
        self.files = ExitStack()
        self.messages = self.files.enter_context(tempfile.TemporaryFile("a+b"))
        self.output, their_output = os.pipe()
        their_input, self.input = os.pipe()
        for fd in self.output, their_output, their_input:
            self.files.callback(os.close, fd)
        os.set_blocking(self.input, False)
        session.quiet, session.errors_fail = True, False
        session.stderr = self.messages.fileno()
        session.streams.input = their_input
        session.streams.outputs = dict.fromkeys(session.streams.outputs,
                                                their_output)
        self.partial = b""
        self.watchdog: Watchdog | None = None
        # This says how the session has ended, once it has.
        self.ending: Ending | None = None
        self.thread = threading.Thread(target=self.attend, daemon=True)
        self.thread.start()
        session.started.wait()
        if self.ending and not hasattr(session, "qemu"):
            raise Failure(f"QEMU did not start: {self.ending.reason}")

    def attend(self) -> None:
        try:
            self.ending = Ending(End.EXITED, self.session.run(self.monitor, 0))
        except (Failure, OSError) as failure:
            self.ending = Ending(End.STOPPED, reason=str(failure))
        finally:
            self.ending = self.ending or Ending(End.STOPPED)
            self.session.started.set()

    def new_watchdog(self, timeout: float) -> Watchdog:
        return Watchdog(timeout, lambda: {} if self.ending else read_threads(
            self.session.qemu.child.pid))

    def qemu_messages(self) -> str:
        """The last lines that QEMU has printed."""
        fd = self.messages.fileno()
        data = os.pread(fd, CHUNK, max(os.fstat(fd).st_size - CHUNK, 0))
        return tail(data.decode(errors="replace"), QEMU_LINES)

    def forget(self) -> None:
        self.session.forget()
        self.messages.truncate(0)

    def read_lines(self) -> list[str]:
        *lines, self.partial = (self.partial
                                + os.read(self.output, CHUNK)).split(b"\n")
        if len(self.partial) > MAX_LINE:
            # The part that is kept may be the start of the last line.
            lines.append(self.partial[:-CHUNK])
            self.partial = self.partial[-CHUNK:]
        return [line.decode(errors="replace").rstrip("\r") for line in lines]

    def exchange(self, request: bytes, watchdog: Watchdog,
                 take: Callable[[str], None],
                 look: Callable[[], None] = lambda: None) -> Ending:
        """Send a request, and give take() each line of the answer.

        look() is called a few times a second meanwhile.
        """
        self.watchdog = watchdog
        unsent = memoryview(request)
        while not self.cancelled.is_set():
            ending = self.ending
            poll = select.poll()
            poll.register(self.output, select.POLLIN)
            poll.register(self.input, select.POLLOUT if unsent else 0)
            ready = dict(poll.poll(0 if ending else POLL_SECONDS * 1000))
            if self.input in ready:
                unsent = unsent[os.write(self.input, unsent[:CHUNK]):]
            if self.output in ready:
                for line in self.read_lines():
                    end = END.fullmatch(line)
                    if not end or end[1]:
                        take(end[1] if end else line)
                    if end:
                        return Ending(End.EXITED, int(end[2]))
            elif ending:
                return ending
            if ready:
                watchdog.heard()
            if watchdog.is_due(POLL_SECONDS) and not ending:
                look()
                if reason := watchdog.verdict():
                    return Ending(End.HUNG, reason=reason)
        raise Cancelled

    def chore(self, what: str, line: str | None,
              data: bytes = b"") -> list[str]:
        """The output of a line that must succeed, or with none of the boot."""
        output: list[str] = []
        ending = self.exchange(
            os.fsencode(f"{line}\n") + data if line else b"",
            self.new_watchdog(CHORE_TIMEOUT), output.append)
        if ending != Ending(End.EXITED) or self.session.kernel_reports():
            stopped = ending.end is End.STOPPED
            raise Failure("\n".join(filter(None, (
                f"the guest could not {what}", self.qemu_messages(),
                *output[-QEMU_LINES:], ending.reason,
                "" if stopped else self.session.console.evidence()))))
        return output

    def kill(self) -> None:
        """End QEMU at once. Any thread may call this."""
        self.session.stop()
        self.session.qemu.child.kill()

    def close(self) -> None:
        self.kill()
        os.close(self.input)
        # The session passes all output on before it ends.
        os.set_blocking(self.output, False)
        while self.thread.is_alive():
            self.thread.join(0.02)
            with suppress(BlockingIOError):
                os.read(self.output, MAX_LINE)
        threading.Thread(target=self.release, daemon=True).start()

    def release(self) -> None:
        """Close the files. A thread of the session may sleep for a while."""
        with self.files:
            self.session.release()
