# SPDX-License-Identifier: MIT
"""Ask a running QEMU what its functions and its guest's tasks are doing."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import functions
from .console import Console
from .process import Process, Refused

# With these, an NMI makes the kernel print the stack of every CPU and task. It
# needs no help from user space, and works while interrupts are off.
KERNEL_OPTIONS = ("unknown_nmi_panic", "panic_print=0x41")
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


def list_tasks(qemu: Process, console: Console) -> None:
    """Have the kernel print its tasks into console.diverted. QEMU exits."""
    if not console.bytes_read or not qemu.execute("query-status")["running"]:
        return
    with console.pipe.caught_up():
        console.diverted = []
    qemu.execute("inject-nmi")
    heard = 0
    while heard != console.bytes_read and qemu.child.returncode is None:
        heard = console.bytes_read
        with suppress(subprocess.TimeoutExpired):
            qemu.child.wait(SILENCE_SECONDS)
