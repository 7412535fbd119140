# SPDX-License-Identifier: MIT
"""One QEMU process, and its QMP connection."""

import json
import shlex
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .messages import say


class Refused(Exception):
    """QEMU, or the host, will not do what the guest asked."""


class Process:
    """Start it from a thread that outlives it: it dies with that thread."""

    def __init__(self, command: list[str], fds: list[int], terminal: bool,
                 verbose: bool) -> None:
        self.qmp, theirs = socket.socketpair()
        self.replies = self.qmp.makefile("rb")
        self.greeted = False
        command = [*command, "-qmp", "chardev:qmp",
                   "-chardev", f"socket,id=qmp,fd={theirs.fileno()}"]
        if verbose:
            say(shlex.join(command))
        with theirs:
            self.child = subprocess.Popen(
                # So that QEMU ends with us, even if we are killed outright.
                ["setpriv", "--pdeathsig", "KILL", *command],
                pass_fds=[*fds, theirs.fileno()],
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else 2,
                # Ctrl-C is for us to act on, unless QEMU has the terminal.
                process_group=None if terminal else 0)

    def execute(self, command: str, arguments: dict[str, Any] | None = None,
                fds: Sequence[int] = ()) -> Any:
        if not self.greeted:
            self.greeted = True
            self.execute("qmp_capabilities")
        request = json.dumps({"execute": command,
                              "arguments": arguments or {}}).encode()
        with suppress(ConnectionError):
            sent = socket.send_fds(self.qmp, [request], fds) if fds else 0
            self.qmp.sendall(request[sent:])
            for reply in map(json.loads, self.replies):
                if "error" in reply:
                    raise Refused(reply["error"]["desc"])
                if "return" in reply:
                    return reply["return"]
        raise Refused("QEMU has gone")

    def human(self, line: str) -> None:
        """Run a command of the human monitor that says nothing if it works."""
        if error := self.execute("human-monitor-command",
                                 {"command-line": line}):
            raise Refused(error)

    def quit(self, patience: float) -> None:
        """Let QEMU exit by itself, and so flush a user's disk."""
        with suppress(OSError):
            self.qmp.sendall(b'{"execute": "qmp_capabilities"}'
                             b'{"execute": "quit"}')
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(patience)

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()
