# SPDX-License-Identifier: MIT
"""The few things that the guest may ask of QEMU's monitor.

The guest is untrusted: it reaches only an SDXI function's own properties and
its slot, or has itself migrated or saved. The other end is the guest's
sdxi-host command. A request is a line with a tag, a space and some base64,
which holds words that each end with a NUL: the function's name as it was
typed, the address that the guest knows for that name, and what to do.
"""

import base64
import json
import socket
from typing import Protocol

from ..messages import suggestion
from . import functions
from .functions import Function
from .process import Process, Refused

MAX_REQUEST = 64 << 10


class Guest(Protocol):
    qemu: Process

    def migrate(self, absent: list[str]) -> str: ...
    def save(self, absent: list[str]) -> None: ...
    def restore(self, absent: list[str]) -> None: ...


class Monitor:
    def __init__(self, guest: Guest, devices: dict[str, str]) -> None:
        """devices has the value of -device for each id, in order."""
        self.guest = guest
        self.devices = devices
        # This holds every function that has been seen, by its name in QEMU.
        self.known: dict[str, Function] = {}
        # This holds what each name meant when it last unplugged a function.
        self.unplugged_as: dict[str, Function] = {}
        # An answer carries the asker's tag. The saver waits in the snapshot.
        self.asker = self.saver = b""

    def holder(self) -> Process:
        """The QEMU that emulates the functions."""
        return self.guest.qemu

    def present(self) -> dict[str, Function]:
        """The functions of --device in order, and then any others."""
        found = {each.id: each for each in sorted(
            functions.present(self.guest.qemu), key=lambda each: each.address)}
        self.known |= found
        return {name: found[name]
                for name in (*self.devices, *found) if name in found}

    def absent(self) -> list[str]:
        """The value of -device for each function that is unplugged."""
        present = self.present()
        return [device for name, device in self.devices.items()
                if name not in present]

    def locate(self, name: str, address: str) -> tuple[Function, int]:
        """The PF that the guest means, and the number of its VF or 0."""
        name, vf = functions.split_vf(name)
        if address:
            name, vf_at_address = functions.split_vf(address)
            vf = vf or vf_at_address
        return functions.find(name, self.present()), vf

    def property_of(self, name: str, address: str, key: str) -> dict[str, str]:
        """The arguments that name a property to qom-get and qom-set."""
        # This list leaves out QEMU's own switches, such as "realized".
        keys = [entry["name"] for entry in self.holder().execute(
            "device-list-properties", {"typename": "sdxi"})]
        if key not in keys:
            raise Refused(f"a function has no property '{key}': "
                          + suggestion(key, keys))
        function, vf = self.locate(name, address)
        if not vf:
            return {"path": function.path, "property": key}
        count = self.holder().execute(
            "qom-get", {"path": function.path, "property": "max-vfs"})
        if vf > count:
            raise Refused(f"there is no function '{name}': {function.id} has "
                          f"{count} VFs")
        return {"path": f"{function.path}/vf{vf}", "property": key}

    def unplug(self, name: str, address: str) -> str:
        """Ask the guest to let go of a function, and return its address."""
        function, vf = self.locate(name, address)
        if vf:
            raise Refused("a VF has no slot: use its PF's sriov_numvfs")
        self.guest.qemu.execute("device_del", {"id": function.path})
        self.unplugged_as[functions.canonical(name)] = function
        return function.address

    def plug(self, name: str) -> None:
        """Put a function back, with the others that shared its slot."""
        present = self.present()
        name = functions.canonical(name.lower() if ":" in name else name)
        function = self.unplugged_as.get(name)
        if not function or function.id in present:
            function = functions.find(name, self.known)
        if function.id in present:
            raise Refused(f"{function.id} is plugged in already, at "
                          f"{function.address}")
        if function.id not in self.devices:
            raise Refused("only a function of --device can be plugged back in")
        # The guest hears of the slot when function 0 arrives, so that is last.
        for each in sorted(self.known.values(), reverse=True,
                           key=lambda each: each.address):
            if each.slot == function.slot and each.id in self.devices:
                self.guest.qemu.add_device(self.devices[each.id])

    def change_machine(self, name: str, address: str, request: str) -> str:
        match request:
            case "unplug":
                return self.unplug(name, address)
            case "plug":
                self.plug(name)
                return ""
            case "migrate":
                return self.guest.migrate(self.absent())
            case "save":
                self.guest.save(self.absent())
                self.saver = self.asker
                return "saved"
            case "restore":
                self.guest.restore(self.absent())
                self.asker = self.saver
                return "restored"
        raise Refused("unknown request")

    def answer(self, words: list[str]) -> str:
        match words:
            case [_, _, "list"]:
                return "".join(f"{each.address} {each.id}\n"
                               for each in self.present().values())
            case [name, address, "get", key]:
                value = self.holder().execute(
                    "qom-get", self.property_of(name, address, key))
                text = value if isinstance(value, str) else json.dumps(value)
                return text + "\n"
            case [name, address, "set", key, text]:
                # The device reads numbers and switches from text itself.
                self.holder().execute("qom-set", {
                    **self.property_of(name, address, key), "value": text})
                return ""
            case [name, address, request]:
                return self.change_machine(name, address, request)
        raise Refused("unknown request")

    def reply(self, request: bytes) -> list[str]:
        try:
            words = base64.b64decode(request, validate=True).decode()
            value = self.answer(words.split("\0")[:-1])
        except (Refused, ValueError) as error:
            return ["error " + " ".join(str(error).split())]
        return [f"value {line}" for line in value.splitlines()] + ["ok"]

    def serve(self, guest: socket.socket) -> None:
        port = guest.makefile("rb")
        while line := port.readline(MAX_REQUEST):
            tag, _, request = line.removesuffix(b"\n").partition(b" ")
            self.asker = tag[:20]
            if line.endswith(b"\n"):
                replies = self.reply(request)
            else:
                while line and not line.endswith(b"\n"):
                    line = port.readline(MAX_REQUEST)
                replies = [f"error a request holds at most {MAX_REQUEST} "
                           "bytes, in base64"]
            for reply in replies:
                guest.sendall(self.asker + b" " + reply.encode() + b"\n")
