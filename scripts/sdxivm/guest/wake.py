# SPDX-License-Identifier: MIT
"""Wake a suspended guest, as a person at the machine would."""

from ..architecture import Architecture
from .console import Console
from .process import Process

POLL_SECONDS = 1


def is_suspended_to_ram(qemu: Process) -> bool:
    return bool(qemu.execute("query-status")["status"] == "suspended")


def is_asleep(qemu: Process, console: Console) -> bool:
    """QEMU cannot tell s2idle from an idle guest, but the console can."""
    return console.in_s2idle or is_suspended_to_ram(qemu)


def wake(qemu: Process, architecture: Architecture) -> None:
    if not is_suspended_to_ram(qemu):
        # The guest lets the console's UART end s2idle, which QEMU's real-time
        # clock cannot do. Linux does not set such a UART up again after S3.
        for command in architecture.enable_console_interrupt:
            qemu.human(command)
        qemu.execute("chardev-send-break", {"id": "console"})
    elif not architecture.has_wake_alarm(qemu.ask_human):
        qemu.execute("system_wakeup")
