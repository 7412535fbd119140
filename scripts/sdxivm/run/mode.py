# SPDX-License-Identifier: MIT
"""The plain way to run a command: one QEMU has the guest and its functions.

Each other mode is a subclass, which overrides what it does differently.
"""

import os
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ..evidence.timeline import Timeline
from ..guest import initramfs
from ..guest.monitor import Monitor
from ..guest.session import Session
from ..messages import say
from . import debugger, folders, layout, machine
from .layout import Function
from .options import Options
from .parts import Parts


class Mode:
    def __init__(self, options: Options, parts: Parts,
                 cleanup: ExitStack) -> None:
        """What the mode starts or creates lasts until cleanup is closed."""
        self.options = options
        self.parts = parts
        self.cleanup = cleanup
        self.timeline: Timeline | None = None
        self.sessions: list[Session] = []

    def default_test(self) -> str:
        """With no command, the guest runs "sdxi-" and this name."""
        return "example-vfio" if self.options.vfio else "dmatest"

    def run(self, command: list[str]) -> int:
        """Boot, and return the command's exit status."""
        session, monitor = self.prepare(command,
                                        layout.functions(self.options), {})
        return session.run(monitor, self.options.timeout)

    def attach(self, session: Session, functions: list[Function],
               own: list[str]) -> Monitor:
        """Complete the session's command line with the functions."""
        devices = {function.id: function.device() for function in functions}
        session.command = [
            str(self.parts.qemu),
            *machine.device_options(self.options, session),
            *machine.arguments(self.options, own, functions, Function.device)]
        return Monitor(session, devices)

    def new_session(self, terminal: bool) -> Session:
        options = self.options
        session = Session(options.architecture, terminal, options.verbose,
                          self.parts.symbols)
        session.errors_fail = options.findings == "error"
        session.events.findings.allowed = options.allowed
        if options.link:
            session.prefix = f"guest {len(self.sessions)}: "
        if self.timeline:
            session.events.observer = partial(self.timeline.add,
                                              prefix=session.prefix)
        self.sessions.append(session)
        return session

    def prepare(self, command: list[str], functions: list[Function],
                environment: dict[str, str]) -> tuple[Session, Monitor]:
        """A guest that is ready to run, and what answers its requests."""
        options, parts = self.options, self.parts
        terminal = options.shell and os.isatty(0)
        archive = self.cleanup.enter_context(tempfile.TemporaryFile())
        initramfs.write(archive, parts.contents, initramfs.Job(
            command, parts.load, options.memory, not layout.is_plain(options),
            terminal, environment, folders.mounts(options),
            folders.surroundings(options), options.vfio))

        session = self.new_session(terminal)
        session.fds.append(archive.fileno())
        own = [*session.arguments(), "-kernel", str(parts.kernel.image),
               "-initrd", f"/proc/self/fd/{archive.fileno()}"]
        if options.gdb:
            own += debugger.prepare(self.socket_folder(), parts.kernel,
                                    parts.contents.modules)
        monitor = self.attach(session, functions, own)
        if terminal:
            say("leave with exit, or with Ctrl-A x if the guest is stuck. "
                "Ctrl-A c goes to QEMU's monitor and back")
        return session, monitor

    def socket_folder(self) -> Path:
        """A private folder, by a path that is short and needs no quoting.

        A socket's path holds at most 107 bytes, and TMPDIR may be longer.
        """
        folder = os.open(self.cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="sdxi-")), os.O_PATH)
        self.cleanup.callback(os.close, folder)
        return Path("/proc/self").resolve() / "fd" / str(folder)
