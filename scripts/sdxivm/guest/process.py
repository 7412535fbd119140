# SPDX-License-Identifier: MIT
"""One QEMU process, and its QMP connection."""

import json
import shlex
import socket
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..messages import say


class Refused(Exception):
    """QEMU, or the host, will not do what the guest asked."""


class Process:
    """A QEMU dies with the thread that started it, which must outlive it."""

    def __init__(self, command: list[str], fds: list[int], terminal: bool,
                 verbose: bool, stderr: int = 2) -> None:
        self.qmp, theirs = socket.socketpair()
        self.replies = self.qmp.makefile("rb")
        self.greeted = False
        self.executing = threading.RLock()
        command = [*command, "-qmp", "chardev:qmp",
                   "-chardev", f"socket,id=qmp,fd={theirs.fileno()}"]
        if verbose:
            say(shlex.join(command))
        with theirs:
            self.child = subprocess.Popen(
                # QEMU must end with us, even if we are killed outright.
                ["setpriv", "--pdeathsig", "KILL", *command],
                pass_fds=[*fds, theirs.fileno()],
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else stderr, stderr=stderr,
                # Unless QEMU has the terminal, Ctrl-C is for us to act on, and
                # job control must not stop QEMU for printing a message.
                start_new_session=not terminal)

    def execute(self, command: str, arguments: dict[str, Any] | None = None,
                fds: Sequence[int] = ()) -> Any:
        request = json.dumps({"execute": command,
                              "arguments": arguments or {}}).encode()
        with self.executing, suppress(ConnectionError):
            if not self.greeted:
                self.greeted = True
                self.execute("qmp_capabilities")
            sent = socket.send_fds(self.qmp, [request], fds) if fds else 0
            self.qmp.sendall(request[sent:])
            for reply in map(json.loads, self.replies):
                if "error" in reply:
                    raise Refused(reply["error"]["desc"])
                if "return" in reply:
                    return reply["return"]
        raise Refused("QEMU has gone")

    def ask_human(self, line: str) -> str:
        """What a command of the human monitor prints."""
        return str(self.execute("human-monitor-command",
                                {"command-line": line}))

    def human(self, line: str) -> None:
        """Run a command of the human monitor that says nothing if it works."""
        if error := self.ask_human(line):
            raise Refused(error)

    def add_device(self, device: str) -> None:
        """Only the human monitor reads properties as -device does."""
        quoted = device.replace("\\", "\\\\").replace('"', '\\"')
        self.human(f'device_add "{quoted}"')

    def quit(self, timeout: float) -> None:
        """Let QEMU exit by itself, and so flush a user's disk."""
        with suppress(OSError):
            self.qmp.sendall(b'{"execute": "qmp_capabilities"}'
                             b'{"execute": "quit"}')
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(timeout)

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()
