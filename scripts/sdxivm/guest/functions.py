# SPDX-License-Identifier: MIT
"""Find the function that a guest means, among those that QEMU has.

A function has a name in QEMU, a PCI address, and a name in the guest for as
long as our driver has it. The guest's name comes first: its sdxi-host command
turns it into an address. A name that the guest does not know is QEMU's.
"""

import re
from dataclasses import dataclass

from ..messages import suggestion
from .process import Process, Refused

CONTAINERS = ("/machine/peripheral", "/machine/peripheral-anon")
TYPES = ("child<sdxi>", "child<vfio-user-pci>")
ADDRESS = re.compile(r"([0-9a-f]{4}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])")
# Linux counts VFs from 0, as in sdxi0v0. SDXI counts them from 1, as in 0.1
# and in QEMU's sdxi0/vf1.
LINUX_VF = re.compile(r"((?:sdxi)?\d+)v(\d+)")
SDXI_VF = re.compile(r"(.+)(?:\.|/vf)([1-9]\d*)")


@dataclass(frozen=True)
class Function:
    """A physical function."""

    id: str
    # The function has this path in QEMU's object model.
    path: str
    # The PCI address has the bus number that the guest has assigned.
    address: str

    @property
    def slot(self) -> str:
        return self.address.partition(".")[0]


def present(qemu: Process) -> list[Function]:
    found = []
    for container in CONTAINERS:
        for child in qemu.execute("qom-list", {"path": container}):
            if child["type"] not in TYPES:
                continue
            path = f"{container}/{child['name']}"
            try:
                bus, devfn = (
                    qemu.execute("qom-get", {"path": path, "property": name})
                    for name in ("busnr", "addr"))
            except Refused:
                continue  # The guest has just let go of the function.
            found.append(Function(
                child["name"], path,
                f"0000:{bus:02x}:{devfn >> 3:02x}.{devfn & 7}"))
    return found


def split_vf(name: str) -> tuple[str, int]:
    """The name of the PF, and the VF's number in SDXI, or 0 for the PF."""
    if ADDRESS.fullmatch(name.lower()):
        return name.lower(), 0
    if match := LINUX_VF.fullmatch(name):
        return match[1], int(match[2]) + 1
    if match := SDXI_VF.fullmatch(name):
        return match[1], int(match[2])
    if re.match(r"(sdxi)?\d+[./v]", name):
        raise Refused("a VF is named as in sdxi0v0, or 0.1 for the same")
    return name, 0


def canonical(name: str) -> str:
    """A PF's name or address in full."""
    if match := ADDRESS.fullmatch(name):
        return (match[1] or "0000:") + match[2]
    return f"sdxi{name}" if name.isdecimal() else name


def find(name: str, functions: dict[str, Function]) -> Function:
    """The function that has this name, or this address."""
    wanted = canonical(name)
    for key, function in functions.items():
        if wanted in (key, function.id, function.address):
            return function
    if not functions:
        raise Refused(f"there is no function '{name}', nor any other")
    if re.fullmatch(r"sdxi\d+", wanted) or ADDRESS.fullmatch(wanted):
        raise Refused(f"there is no function '{name}': see sdxi-host list")
    raise Refused(f"there is no function '{name}': "
                  + suggestion(wanted, functions))
