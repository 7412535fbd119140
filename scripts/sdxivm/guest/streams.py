# SPDX-License-Identifier: MIT
"""The command's input and output, and the guest's report of its end.

Locking: each stream is for a thread of its own. Output is taken from a port
only under the lock "reading". The other end of the ports is
scripts/guest/supervisor.c.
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

from ..messages import write_all

# The virtio device is plugged into the root port of this name.
BUS = "serial-port"
PORTS = ("stdin", "stdout", "stderr", "status", "monitor")
OUTPUTS = ("stdout", "stderr")
CHUNK = 64 << 10
STATUS = re.compile(r"(?P<outcome>\S+) (?P<status>\d+) (?P<stdout>\d+) "
                    r"(?P<stderr>\d+) (?P<taint>\d*) (?P<culprit>\S*)\n")


def port(name: str, end: socket.socket) -> list[str]:
    return ["-chardev", f"socket,id={name},fd={end.fileno()}",
            "-device",
            f"virtserialport,bus=ports.0,chardev={name},name={name}"]


class Streams:
    def __init__(self, progress: Callable[[], None]) -> None:
        # The streams end at these files. Input from a terminal is not passed.
        self.input = None if os.isatty(0) else 0
        self.outputs = {"stdout": 1, "stderr": 2}
        self.progress = progress
        self.ours: dict[str, socket.socket] = {}
        self.theirs: dict[str, socket.socket] = {}
        for name in PORTS:
            self.ours[name], self.theirs[name] = socket.socketpair()
        self.reading = threading.Lock()
        self.taken: Counter[str] = Counter()
        self.relayed: Counter[str] = Counter()
        # A guest that went back to a snapshot has forgotten that it wrote
        # this many bytes.
        self.forgotten: Counter[str] = Counter()
        self.status: re.Match[str] | None = None
        self.write_error: OSError | None = None

    def arguments(self) -> list[str]:
        # Linux loses data and connections if the device is reset when the
        # guest suspends. Only below a root port can the device opt out.
        return ["-device", f"virtio-serial-pci,id=ports,bus={BUS},max_ports=8,"
                "x-pcie-pm-no-soft-reset=on",
                *(word for name, end in self.theirs.items()
                  for word in port(name, end))]

    def relay_input(self) -> None:
        try:
            while self.input is not None:
                with suppress(BlockingIOError):
                    if not (data := os.read(self.input, CHUNK)):
                        break
                    self.ours["stdin"].sendall(data)
                select.select([self.input], [], [])
        finally:
            self.ours["stdin"].shutdown(socket.SHUT_WR)

    def relay_output(self, name: str) -> None:
        while self.ours[name].recv(1, socket.MSG_PEEK):
            with self.reading:
                data = self.ours[name].recv(CHUNK)
                self.taken[name] += len(data)
            try:
                write_all(self.outputs[name], data)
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
