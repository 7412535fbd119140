# SPDX-License-Identifier: MIT
"""One boot: start QEMU, carry the guest's streams, and judge the end.

Each stream has a thread of its own. The threads tell the main one of progress
through one condition variable. guest/init is the other end of the ports.
"""

import os
import re
import select
import shlex
import signal
import socket
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from .console import BUG_TAINTS, Console
from .messages import Failure, say
from .monitor import Monitor

PORTS = ("stdin", "stdout", "stderr", "status", "monitor")
TIMED_OUT = 124
CHUNK = 64 << 10
# How long QEMU has to exit by itself, and so to flush a user's disk.
GRACE_SECONDS = 10
# Outcome, exit status, bytes of stdout and of stderr, taint, module.
STATUS = re.compile(r"(exited|unloadable) (\d+) (\d+) (\d+) (\d*) (\w*)\n")


def write_all(fd: int, data: bytes) -> None:
    while data:
        select.select([], [fd], [])  # QEMU can make a shared fd non-blocking
        with suppress(BlockingIOError):
            data = data[os.write(fd, data):]


class Session:
    def __init__(self, functions: list[str], terminal: bool,
                 verbose: bool) -> None:
        self.functions = functions
        self.terminal = terminal
        self.verbose = verbose
        self.console = Console(echo=verbose)
        self.ours: dict[str, socket.socket] = {}
        self.theirs: dict[str, socket.socket] = {}
        for name in (*PORTS, "qmp"):
            self.ours[name], self.theirs[name] = socket.socketpair()

        self.changed = threading.Condition()
        self.status: re.Match[str] | None = None
        self.relayed = {1: 0, 2: 0}
        self.write_error: OSError | None = None
        self.qemu_status: int | None = None

    def arguments(self) -> list[str]:
        args = ["-serial", "chardev:console", "-qmp", "chardev:qmp",
                "-chardev",
                f"file,id=console,path=/proc/self/fd/{self.console.theirs}",
                "-device", "virtio-serial-pci,id=ports,max_ports=8"]
        for name, end in self.theirs.items():
            args += ["-chardev", f"socket,id={name},fd={end.fileno()}"]
        for name in PORTS:
            args += ["-device", f"virtserialport,chardev={name},name={name}"]
        if self.terminal:
            # Ctrl-C is the guest's. The multiplexer gives Ctrl-A x.
            args += ["-chardev", "stdio,id=terminal,mux=on,signal=off",
                     "-device", "virtconsole,chardev=terminal"]
        return args

    def spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            with suppress(OSError):  # QEMU has gone, which we learn anyway
                work()
            with self.changed:
                self.changed.notify()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def relay_input(self) -> None:
        try:
            while not os.isatty(0) and select.select([0], [], []):
                if not (data := os.read(0, CHUNK)):
                    break
                self.ours["stdin"].sendall(data)
        finally:
            self.ours["stdin"].shutdown(socket.SHUT_WR)

    def relay_output(self, name: str, fd: int) -> None:
        while data := self.ours[name].recv(CHUNK):
            try:
                write_all(fd, data)
            except OSError as error:
                self.write_error = error
                return
            with self.changed:
                self.relayed[fd] += len(data)
                self.changed.notify()

    def read_status(self) -> None:
        line = self.ours["status"].makefile("rb").readline(256)
        self.status = STATUS.fullmatch(line.decode(errors="replace"))

    def complete(self) -> bool:
        """The guest has reported, and all that it wrote has been passed on."""
        return bool(self.status and self.relayed[1] >= int(self.status[3])
                    and self.relayed[2] >= int(self.status[4]))

    def start(self, command: list[str], fds: list[int],
              cleanup: ExitStack) -> "subprocess.Popen[bytes]":
        if self.verbose:
            say(shlex.join(command))
        if self.terminal:
            cleanup.callback(termios.tcsetattr, 0, termios.TCSANOW,
                             termios.tcgetattr(0))
        qemu = subprocess.Popen(
            # So that QEMU ends with us, even if we are killed outright.
            ["setpriv", "--pdeathsig", "KILL", *command],
            pass_fds=[*fds, self.console.theirs,
                      *(end.fileno() for end in self.theirs.values())],
            stdin=None if self.terminal else subprocess.DEVNULL,
            stdout=None if self.terminal else 2,
            # Ctrl-C is for us to act on, unless QEMU has the terminal.
            process_group=None if self.terminal else 0)
        cleanup.callback(qemu.wait)
        cleanup.callback(qemu.kill)
        os.close(self.console.theirs)
        for end in self.theirs.values():
            end.close()
        return qemu

    def run(self, command: list[str], fds: list[int], timeout: float) -> int:
        """Run QEMU, and return the exit status of the guest's command."""
        with ExitStack() as cleanup:
            qemu = self.start(command, fds, cleanup)
            monitor = Monitor(self.ours["qmp"], self.functions)
            readers = [
                self.spawn(self.console.read),
                self.spawn(lambda: self.relay_output("stdout", 1)),
                self.spawn(lambda: self.relay_output("stderr", 2)),
                self.spawn(self.read_status)]
            self.spawn(self.relay_input)
            self.spawn(lambda: monitor.serve(self.ours["monitor"]))
            waiter = self.spawn(
                lambda: setattr(self, "qemu_status", qemu.wait()))

            with self.changed:
                in_time = self.changed.wait_for(
                    lambda: self.complete() or self.write_error
                    or self.qemu_status is not None, timeout or None)
            with suppress(OSError):
                self.ours["qmp"].sendall(b'{"execute": "qmp_capabilities"}'
                                         b'{"execute": "quit"}')
            waiter.join(GRACE_SECONDS * (6 if in_time else 1))
        deadline = time.monotonic() + GRACE_SECONDS
        for reader in readers:
            reader.join(max(deadline - time.monotonic(), 0))

        if not in_time:
            raise Failure(f"timed out after {timeout:g} seconds:\n"
                          + self.console.evidence(), TIMED_OUT)
        return self.verdict(qemu.returncode)

    def verdict(self, qemu_status: int) -> int:
        if isinstance(self.write_error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        if self.write_error:
            raise Failure(f"cannot write the output: {self.write_error}")

        taint = int(self.status[5] or 0) if self.status else 0
        if qemu_status < 0:
            problem = f"QEMU died: {signal.strsignal(-qemu_status)}"
        elif qemu_status:
            problem = f"QEMU exited with status {qemu_status}"
        elif self.console.report or taint & BUG_TAINTS:
            problem = "the guest's kernel reported a bug"
        elif not self.status or not self.complete():
            problem = "the guest stopped before the command had finished"
        elif self.status[1] == "unloadable":
            problem = f"the guest could not load module {self.status[6]}"
        else:
            return int(self.status[2])
        if not self.console.last:
            raise Failure(problem)
        raise Failure(f"{problem}:\n{self.console.evidence()}")
