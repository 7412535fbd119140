# SPDX-License-Identifier: MIT
"""Live-migrate a guest from one QEMU to another."""

import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from .process import Process, Refused

POLL_SECONDS = 0.02
# A guest that dirties memory faster than it can be sent is stopped after this
# many passes over it, for however long the rest takes.
LIVE_PASSES = 5
LONGEST_DOWNTIME_MS = 2_000_000
NO_LIMIT = 1 << 40


def check(source: Process) -> None:
    if reasons := source.execute("query-migrate").get("blocked-reasons"):
        raise Refused("cannot migrate: " + "; ".join(reasons))


def finished(qemu: Process) -> Any:
    while True:
        info = qemu.execute("query-migrate")
        if info.get("status") == "completed":
            return info
        if info.get("status") in ("failed", "cancelled"):
            raise Refused(info.get("error-desc", info["status"]))
        if info.get("ram", {}).get("dirty-sync-count", 0) > LIVE_PASSES:
            qemu.execute("migrate-set-parameters",
                         {"downtime-limit": LONGEST_DOWNTIME_MS})
        time.sleep(POLL_SECONDS)


def transfer(source: Process, target: Process) -> str:
    """Leaves the guest paused in the target, or running in the source."""
    sender, receiver = socket.socketpair()
    try:
        with sender, receiver:
            target.execute("getfd", {"fdname": "in"}, [receiver.fileno()])
            source.execute("getfd", {"fdname": "out"}, [sender.fileno()])
        target.execute("migrate-incoming", {"uri": "fd:in"})
        source.execute("migrate-set-parameters", {"max-bandwidth": NO_LIMIT})
        source.execute("migrate", {"uri": "fd:out"})
        info = finished(source)
        finished(target)
    except Refused as error:
        with suppress(Refused):
            source.execute("cont")
        raise Refused(f"the migration failed: {error}")
    return (f"migrated in {info['total-time']} ms, "
            f"paused for {info['downtime']} ms\n")


def save(qemu: Process, path: Path) -> None:
    """Pause the guest, and write it to a file."""
    check(qemu)
    qemu.execute("stop")
    qemu.execute("migrate-set-parameters", {"max-bandwidth": NO_LIMIT})
    qemu.execute("migrate", {"uri": f"file:{path}"})
    finished(qemu)


def load(qemu: Process, path: Path) -> None:
    """Run a saved guest in a QEMU that has "-incoming defer"."""
    qemu.execute("migrate-incoming", {"uri": f"file:{path}"})
    finished(qemu)
    qemu.execute("cont")
