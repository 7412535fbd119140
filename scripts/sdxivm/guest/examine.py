# SPDX-License-Identifier: MIT
"""Ask a running QEMU what its functions and its guest's tasks are doing."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import functions
from .console import Console
from .process import Process, Refused

# With this, a panic prints the stack of every CPU and task.
KERNEL_OPTIONS = ("panic_print=0x41",)
# After a break on the console, this key makes the kernel panic.
SYSRQ_CRASH = b"c"
# The guest is given up when its console has been silent for this long.
SILENCE_SECONDS = 30
PROPERTIES = ("status", "history", "inject")


def function_properties(qemu: Process) -> Iterator[tuple[str, list[Any]]]:
    """The name of each PF and VF, and the values of its PROPERTIES."""

    def get(path: str, name: str) -> Any:
        return qemu.execute("qom-get", {"path": path, "property": name})

    for function in sorted(functions.present(qemu), key=lambda each: each.id):
        # The guest may unplug a function at any moment.
        with suppress(Refused):
            count = get(function.path, "max-vfs")
            for vf in "", *(f"/vf{n + 1}" for n in range(count)):
                yield function.id + vf, [get(function.path + vf, name)
                                         for name in PROPERTIES]


def list_tasks(qemu: Process, console: Console, has_nmi: bool) -> None:
    """Have the kernel print its tasks into console.diverted. QEMU exits.

    This needs no help from user space. An NMI also works while interrupts are
    off.
    """
    if not console.bytes_read or not qemu.execute("query-status")["running"]:
        return
    with console.pipe.caught_up():
        console.diverted = []
    if has_nmi:
        qemu.execute("inject-nmi")
    else:
        qemu.execute("chardev-send-break", {"id": "console"})
        console.type(SYSRQ_CRASH)
    heard = 0
    while heard != console.bytes_read and qemu.child.returncode is None:
        heard = console.bytes_read
        with suppress(subprocess.TimeoutExpired):
            qemu.child.wait(SILENCE_SECONDS)
