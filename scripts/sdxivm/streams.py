# SPDX-License-Identifier: MIT
"""The command's input and output, and the guest's report of its end.

Locking: each stream is for a thread of its own. Output is taken from a port
only under the lock "reading". guest/init is the other end of the ports.
"""

import fcntl
import os
import re
import select
import socket
import sys
import termios
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

PORTS = ("stdin", "stdout", "stderr", "status", "monitor")
OUTPUTS = ("stdout", "stderr")
CHUNK = 64 << 10
STATUS = re.compile(r"(?P<outcome>\S+) (?P<status>\d+) (?P<stdout>\d+) "
                    r"(?P<stderr>\d+) (?P<taint>\d*) (?P<culprit>\S*)\n")


def write_all(fd: int, data: bytes) -> None:
    while data:
        select.select([], [fd], [])  # QEMU can make a shared fd non-blocking
        with suppress(BlockingIOError):
            data = data[os.write(fd, data):]


def port(name: str, end: socket.socket) -> list[str]:
    return ["-chardev", f"socket,id={name},fd={end.fileno()}",
            "-device", f"virtserialport,chardev={name},name={name}"]


class Streams:
    def __init__(self, second: bool, progress: Callable[[], None]) -> None:
        """The second guest of a pair has no input, and writes to stderr."""
        self.second = second
        self.progress = progress
        self.ours: dict[str, socket.socket] = {}
        self.theirs: dict[str, socket.socket] = {}
        for name in PORTS:
            self.ours[name], self.theirs[name] = socket.socketpair()
        self.reading = threading.Lock()
        self.taken: Counter[str] = Counter()
        self.relayed: Counter[str] = Counter()
        # What a guest that went back to a snapshot no longer knows it wrote.
        self.forgotten: Counter[str] = Counter()
        self.status: re.Match[str] | None = None
        self.write_error: OSError | None = None

    def arguments(self) -> list[str]:
        return ["-device", "virtio-serial-pci,id=ports,max_ports=8",
                *(word for name, end in self.theirs.items()
                  for word in port(name, end))]

    def relay_input(self) -> None:
        try:
            while not self.second and not os.isatty(0):
                select.select([0], [], [])
                if not (data := os.read(0, CHUNK)):
                    break
                self.ours["stdin"].sendall(data)
        finally:
            self.ours["stdin"].shutdown(socket.SHUT_WR)

    def relay_output(self, name: str) -> None:
        fd = 1 if name == "stdout" and not self.second else 2
        while self.ours[name].recv(1, socket.MSG_PEEK):
            with self.reading:
                data = self.ours[name].recv(CHUNK)
                self.taken[name] += len(data)
            try:
                write_all(fd, data)
            except OSError as error:
                self.write_error = error
                return
            self.relayed[name] += len(data)
            self.progress()

    def read_status(self) -> None:
        line = self.ours["status"].makefile("rb").readline(256)
        self.status = STATUS.fullmatch(line.decode(errors="replace"))

    def written(self) -> Counter[str]:
        """The bytes of output that a paused guest knows of. Hold "reading"."""
        return self.taken + Counter({name: int.from_bytes(
            fcntl.ioctl(self.ours[name], termios.FIONREAD, bytes(4)),
            sys.byteorder) for name in OUTPUTS}) - self.forgotten

    def complete(self) -> bool:
        """The guest has reported, and all that it wrote has been passed on."""
        return self.status is not None and all(
            self.relayed[name] >= int(self.status[name]) + self.forgotten[name]
            for name in OUTPUTS)
