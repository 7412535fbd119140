# SPDX-License-Identifier: MIT
"""Start a guest from a saved boot, which is made when it is first needed.

A boot is saved as a migration stream. It has no function and no driver, so it
serves every device property and every driver. Any thread may start a guest.
"""

import os
import re
import tempfile
import threading
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from .. import files
from ..build import cache, userland
from ..guest import initramfs, migration
from ..guest.process import Refused
from ..messages import Failure
from ..run import machine
from ..run.layout import Function
from ..run.mode import Mode
from ..run.options import Options
from ..run.parts import Parts
from .guest import Cancelled, Guest

SERVER = initramfs.GUEST / "check-job"
# Machines with one function and with two share a boot.
MIN_PORTS = 2
# The firmware sizes the window of an empty port, which must later hold the
# doorbells of a function and its VFs.
PORT_WINDOW = ("-global", "pcie-root-port.pref64-reserve=4G")
# The cache keeps this many boots, and any that was used in the last hour.
KEPT_BOOTS = 12


class Boots:
    def __init__(self, parts: Parts, modules: list[Path],
                 load: list[Path]) -> None:
        """The guest boots with these modules, and loads those in load."""
        self.parts, self.modules, self.load = parts, modules, load
        self.locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        guest = parts.contents.architecture
        self.identity = cache.digest(
            parts.qemu, parts.qemu.stat().st_mtime_ns, parts.kernel.identity(),
            files.snapshot(initramfs.GUEST), parts.contents.supervisor,
            [path.read_bytes()
             for path in (*modules, Path(initramfs.__file__))],
            [path.stat().st_mtime_ns for path in (userland.busybox(guest),
                                                  userland.c_library(guest))])

    def path(self, options: Options) -> Path:
        """Where the boot of a machine is kept."""
        # Under KVM, the guest has the features of the host's processor.
        processor = next((line for line in Path("/proc/cpuinfo").read_text()
                          .splitlines() if re.match("flags|Features", line)),
                         "")
        return cache.folder("boots") / cache.digest(
            self.identity, machine.arguments(options, [], [], Function.device),
            "kvm" in machine.accelerator(options) and processor)

    def boot(self, options: Options, path: Path,
             cancelled: threading.Event) -> None:
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(
                tempfile.TemporaryDirectory(dir=cache.folder("tmp"))))
            contents = replace(self.parts.contents, programs=folder,
                               copies=[SERVER], modules=self.modules)
            mode = Mode(options, replace(self.parts, contents=contents,
                                         load=self.load), cleanup)
            guest = cleanup.enter_context(closing(Guest(
                *mode.prepare([SERVER.name], [], {}), cancelled)))
            guest.chore("boot", None)
            guest.chore("open its slots", "open_slots")
            try:
                migration.save(guest.session.qemu, folder / "boot")
            except Refused as error:
                raise Failure(f"the booted guest could not be saved: {error}")
            (folder / "boot").rename(path)
        cache.prune(path.parent.iterdir(), KEPT_BOOTS, cache.HOUR)

    def start(self, options: Options, cancelled: threading.Event) -> Guest:
        """A guest with a port for each of the functions, but none of them."""
        spare = [""] * (MIN_PORTS - len(options.devices))
        options = replace(options, qemu=[*PORT_WINDOW, *options.qemu],
                          devices=options.devices + spare)
        path = self.path(options)
        with self.locks[path]:
            if cancelled.is_set():
                raise Cancelled
            if not path.exists():
                self.boot(options, path, cancelled)
        os.utime(path)

        mode = Mode(options, self.parts, ExitStack())
        session = mode.new_session(terminal=False)
        monitor = mode.attach(session, [], [
            *session.arguments(), "-kernel", str(self.parts.kernel.image)])
        incoming = ["-S", "-incoming", "defer"]
        session.command += incoming
        guest = Guest(session, monitor, cancelled)
        # The guest may ask to be migrated, to a QEMU with this command line.
        del session.command[-len(incoming):]
        try:
            migration.load(session.qemu, path)
        except Refused as error:
            messages = guest.qemu_messages()
            guest.close()
            path.unlink(missing_ok=True)
            raise Failure(f"a saved boot did not load: {messages or error}")
        return guest
