# SPDX-License-Identifier: MIT
"""A pipe on which QEMU writes lines, and whose reader anyone can catch up."""

import fcntl
import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

PIPE_BYTES = 1 << 20
# The reader pauses for this long, so that it does not wake for every byte.
PAUSE_SECONDS = 0.005


class LinePipe:
    def __init__(self, take: Callable[[bytes], None], max_line: int) -> None:
        """take() gets each line, or each piece of one that is too long."""
        self.take = take
        self.max_line = max_line
        # The UART writes single bytes, and loses those that have to wait. A
        # socket is full after a few hundred such writes; a pipe counts bytes.
        self.ours, self.theirs = os.pipe()
        with suppress(PermissionError):
            fcntl.fcntl(self.ours, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        os.set_blocking(self.ours, False)
        self.lock = threading.RLock()
        self.partial = b""
        self.ended = False
        # This is the first exception from take(). Reading goes on after it,
        # or QEMU would block, and later lines would be lost.
        self.error: Exception | None = None

    def chardev(self, name: str) -> list[str]:
        return ["-chardev", f"file,id={name},path=/proc/self/fd/{self.theirs}"]

    def drain(self) -> None:
        try:
            data = os.read(self.ours, PIPE_BYTES)
        except BlockingIOError:
            return
        self.ended = not data
        *lines, self.partial = (self.partial + data).split(b"\n")
        if len(self.partial) > (0 if self.ended else self.max_line):
            lines.append(self.partial)
            self.partial = b""
        for line in lines:
            for start in range(0, len(line) or 1, self.max_line):
                try:
                    self.take(line[start:start + self.max_line])
                except Exception as error:
                    self.error = self.error or error

    @contextmanager
    def caught_up(self) -> Iterator[None]:
        """Take all that has been written, and then hold further lines back."""
        with self.lock:
            if not self.ended:
                self.drain()
            yield

    def read(self) -> None:
        """Take lines until every writer has gone. This is for a thread."""
        poll = select.poll()
        poll.register(self.ours, select.POLLIN)
        while not self.ended:
            poll.poll()
            with self.caught_up():
                pass
            time.sleep(PAUSE_SECONDS)
        os.close(self.ours)
