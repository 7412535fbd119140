# SPDX-License-Identifier: MIT
"""Where the functions and their root ports are plugged in."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ..build import plugins
from ..guest import streams
from ..messages import Failure, say
from .options import Options

ROOT_BUS = "pcie.0"
FUNCTIONS_IN_A_SLOT = 8
# These properties say where a device is, and not what it is.
PLACEMENT = ("id", "bus", "addr", "multifunction")
# In QEMU's syntax a comma ends a property, unless it is doubled.
PROPERTY = re.compile(r"(?:[^,]|,,)+")
ADDRESS = re.compile(r"(?:0x)?([0-9a-f]{1,2})(?:\.(?:0x)?0?([0-7]))?", re.I)


@dataclass
class Function:
    """One --device."""

    # This holds the values of those properties that PLACEMENT names.
    placement: dict[str, str]
    # The other properties are kept as they were typed, as NAME=VALUE.
    properties: list[str]

    @property
    def id(self) -> str:
        return self.placement["id"]

    @property
    def bus(self) -> str:
        return self.placement["bus"]

    def address(self) -> tuple[int, int] | None:
        """The slot and the function number, unless QEMU is to choose."""
        match = ADDRESS.fullmatch(self.placement.get("addr", ""))
        return (int(match[1], 16), int(match[2] or 0)) if match else None

    def device(self) -> str:
        """The value of QEMU's -device option."""
        placement = (f"{key}={value}" for key, value in self.placement.items())
        return ",".join(("sdxi", *placement, *map(built, self.properties)))


def built(item: str) -> str:
    """A property as QEMU takes it: a plug-in's source becomes its object."""
    name, _, value = item.partition("=")
    if name != "plugin" or not value:
        return item
    path = plugins.shared_object(Path(value.replace(",,", ",")).expanduser())
    return "plugin=" + str(path).replace(",", ",,")


def items(text: str) -> dict[str, str]:
    """The properties as they were typed, by their names."""
    return {item.partition("=")[0]: item
            for item in map(str.strip, PROPERTY.findall(text)) if item}


def with_common(devices: list[str], common: list[str]) -> list[str]:
    """Each --device, with those of --every-device that it does not set."""
    shared = {name: item for text in common
              for name, item in items(text).items()}
    return [",".join((shared | items(text)).values()) for text in devices]


def warn_of_surprise(devices: list[str]) -> None:
    """Speak up if several --device look as if they were meant for one."""
    names = [name for text in devices for name in items(text)]
    if (len(devices) > 1 and all(devices) and len(set(names)) == len(names)
            and set(names).isdisjoint(PLACEMENT)):
        say(f"each --device is a function, so there are {len(devices)}. For "
            f"one, write --device {shlex.quote(','.join(devices))}, and for "
            "properties that all share, --every-device")


def parse(text: str) -> Function:
    function = Function({}, [])
    for item in items(text).values():
        name, equals, value = item.partition("=")
        if name in PLACEMENT:
            function.placement[name] = value if equals else "on"
        else:
            function.properties.append(item)
    return function


def refuse(function: Function, reason: str) -> Failure:
    return Failure(f"--device: {function.id} {reason}", 2)


def choose_bus(function: Function, earlier: list[Function]) -> str:
    """The bus of a function that has no bus=."""
    slot, number = function.address() or (0, 0)
    if number and earlier and (earlier[-1].address() or (0, 0))[0] == slot:
        return earlier[-1].bus
    # A root port has only slot 0.
    return ROOT_BUS if slot else f"port{len(earlier)}"


def share_port(sharers: list[Function]) -> None:
    """Give each function below one port a number in the port's only slot."""
    taken = {function.address() for function in sharers}
    free = [number for number in range(FUNCTIONS_IN_A_SLOT)
            if (0, number) not in taken]
    for function in sharers:
        if "addr" not in function.placement:
            if not free:
                raise refuse(function, f"does not fit: {function.bus} holds "
                             f"at most {FUNCTIONS_IN_A_SLOT} functions")
            function.placement["addr"] = f"0.{free.pop(0)}"


def mark_shared_slots(functions: list[Function], others: bool) -> None:
    """A guest looks past function 0 of a slot only if that says to."""
    places = {(function.bus, function.address()): function
              for function in functions}
    for function in functions:
        slot, number = function.address() or (0, 0)
        if first := places.get((function.bus, (slot, 0))):
            if number:
                first.placement.setdefault("multifunction", "on")
        elif number and not others:
            raise refuse(function, f"is function {number} of a slot that has "
                         "no function 0, so no guest would find it")


def free_slots(functions: list[Function], options: Options,
               needed: int) -> list[int]:
    """The slots of the root bus that no addr= asks for."""
    taken = set()
    iommu = options.architecture.iommus[options.iommu].qemu_arguments
    for device in (*functions, *map(parse, (*iommu, *options.qemu_devices()))):
        address = device.address()
        if address and device.placement.get("bus", ROOT_BUS) == ROOT_BUS:
            taken.add(address[0])
    free = [slot for slot in options.architecture.free_slots
            if slot not in taken]
    if len(free) < needed:
        raise Failure("the root bus has too few slots for the functions and "
                      "their root ports", 2)
    return free


def functions(options: Options) -> list[Function]:
    """Each --device, with its name and its place."""
    placed: list[Function] = []
    for number, function in enumerate(map(parse, with_common(
            options.devices, options.common_properties))):
        placement = function.placement
        name = placement.setdefault("id", f"sdxi{number}")
        if name != f"sdxi{number}" and re.fullmatch(r"sdxi\d+(v\d+)?", name):
            raise refuse(function, f"cannot be the id of the function that "
                         f"the guest will call sdxi{number}")
        if "multifunction" in placement:
            value = placement["multifunction"].lower()
            placement["multifunction"] = {"1": "on", "0": "off"}.get(value,
                                                                     value)
        placement.setdefault("bus", choose_bus(function, placed))
        placed.append(function)
    for number in range(len(placed)):
        sharers = [each for each in placed if each.bus == f"port{number}"]
        if len(sharers) > 1:
            share_port(sharers)
    for function in placed:
        # QEMU's own choice might be the slot that a later device asks for.
        if function.bus == ROOT_BUS and "addr" not in function.placement:
            ports = len(placed)
            slot = free_slots(placed, options, ports + 1)[ports]
            function.placement["addr"] = f"{slot:x}"
    mark_shared_slots(placed, others=bool(options.qemu_devices()))
    return placed


def is_plain(options: Options) -> bool:
    """Whether each function is alone below its own port, and so in order."""
    return not options.qemu_devices() and all(
        function.bus == f"port{number}"
        for number, function in enumerate(functions(options)))


def needs_users_devices(function: Function, options: Options) -> bool:
    """Whether --qemu makes a bus or an IOMMU that must precede a function."""
    ports = (f"port{number}" for number in range(len(options.devices)))
    return options.has_own_iommu() or function.bus not in (ROOT_BUS, *ports)


def folder_slot(options: Options) -> int:
    """The slot of the root bus for the devices that share folders."""
    placed = functions(options)
    return free_slots(placed, options, len(placed) + 2)[-2]


def root_ports(options: Options) -> list[str]:
    """QEMU's arguments for each function's port, and for that of the streams.

    The port of the streams is in the last free slot, so that the functions
    have the first bus numbers.
    """
    count = len(options.devices)
    free = free_slots(functions(options), options, count + 1)
    port = f"pcie-root-port,bus={ROOT_BUS},chassis=1,io-reserve=0"
    args = []
    for number, slot in enumerate(free[:count]):
        args += ["-device",
                 f"{port},id=port{number},addr={slot:x},slot={number + 1}"]
    return [*args, "-device",
            f"{port},id={streams.BUS},addr={free[-1]:x},slot=255,hotplug=off"]
