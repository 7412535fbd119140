# SPDX-License-Identifier: MIT
"""The few things that the guest may ask of QEMU's monitor.

The guest is untrusted: it names a function by number, and reaches only that
device's own properties and its slot, or has itself migrated or saved.
guest/bin/sdxi-host is the other end.
"""

import base64
import json
import re
import socket
from typing import Any, Protocol

from .process import Process, Refused

MAX_REQUEST = 64 << 10


class Guest(Protocol):
    qemu: Process
    server: Process | None
    functions: list[str]

    def migrate(self, absent: list[str]) -> str: ...
    def save(self, absent: list[str]) -> None: ...
    def restore(self, absent: list[str]) -> None: ...


class Monitor:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self.functions = guest.functions
        # Whom to answer, and who waits for an answer in the snapshot.
        self.asker = self.saver = b""

    def execute(self, command: str, arguments: dict[str, Any]) -> Any:
        holder = self.guest.server or self.guest.qemu
        return holder.execute(command, arguments)

    def unplugged(self) -> list[str]:
        present = [entry["name"] for entry in self.execute(
            "qom-list", {"path": "/machine/peripheral"})]
        return [function for number, function in enumerate(self.functions)
                if f"sdxi{number}" not in present]

    def property_type(self, name: str) -> str:
        # This list leaves out QEMU's own switches, such as "realized".
        for entry in self.execute("device-list-properties",
                                  {"typename": "sdxi"}):
            if entry["name"] == name:
                return str(entry["type"])
        raise Refused(f"a function has no property '{name}'")

    def set(self, device: str, name: str, text: str) -> None:
        kind = self.property_type(name)
        value: object = text
        if kind == "bool":
            value = {"on": True, "true": True,
                     "off": False, "false": False}.get(text.lower(), text)
        elif "int" in kind or kind == "size":
            value = int(text, 0)
            if abs(int(text, 0)) >> 64:
                raise Refused(f"{text} does not fit in 64 bits")
        self.execute("qom-set", {"path": f"/machine/peripheral/{device}",
                                 "property": name, "value": value})

    def get(self, device: str, name: str) -> str:
        self.property_type(name)
        value = self.execute("qom-get", {
            "path": f"/machine/peripheral/{device}", "property": name})
        return value if isinstance(value, str) else json.dumps(value)

    def answer(self, function: str, request: list[str]) -> str:
        # Linux counts VFs from 0, and SDXI from 1.
        function = re.sub(r"v(\d+)$", lambda vf: f".{int(vf[1]) + 1}",
                          function.removeprefix("sdxi"))
        number, dot, vf = function.partition(".")
        if number not in map(str, range(len(self.functions))):
            raise Refused(f"there is no function '{number}': the last is "
                          f"{len(self.functions) - 1}")
        device = f"sdxi{number}"
        if dot:
            if not (vf.isdecimal() and int(vf)
                    and request[:1] in (["get"], ["set"])):
                raise Refused("a VF is named as in sdxi0v0, or 0.1 for the "
                              "same, and has only get and set")
            device += f"/vf{int(vf)}"
        match request:
            case ["get", name]:
                return self.get(device, name) + "\n"
            case ["set", name, value]:
                self.set(device, name, value)
            case [_] if self.guest.server:
                raise Refused(f"cannot {request[0]} over vfio-user")
            case ["unplug"]:
                self.execute("device_del", {"id": device})
            case ["plug"]:
                # Only the human monitor reads properties as -device does.
                self.guest.qemu.human(
                    f"device_add {self.functions[int(number)]}")
            case ["migrate"]:
                return self.guest.migrate(self.unplugged())
            case ["save"]:
                self.guest.save(self.unplugged())
                self.saver = self.asker
                return "saved"
            case ["restore"]:
                self.guest.restore(self.unplugged())
                self.asker = self.saver
                return "restored"
            case _:
                raise Refused("unknown request")
        return ""

    def reply(self, words: list[bytes]) -> list[str]:
        try:
            number, *request = (base64.b64decode(word, validate=True).decode()
                                for word in words)
            value = self.answer(number, request)
        except (Refused, ValueError) as error:
            return ["error " + " ".join(str(error).split())]
        return [f"value {line}" for line in value.splitlines()] + ["ok"]

    def serve(self, guest: socket.socket) -> None:
        port = guest.makefile("rb")
        while line := port.readline(MAX_REQUEST):
            tag, *words = line.removesuffix(b"\n").split(b" ")
            self.asker = tag[:20]
            if line.endswith(b"\n"):
                replies = self.reply(words)
            else:
                while line and not line.endswith(b"\n"):
                    line = port.readline(MAX_REQUEST)
                replies = [f"error a request holds at most {MAX_REQUEST} "
                           "bytes, in base64"]
            for reply in replies:
                guest.sendall(self.asker + b" " + reply.encode() + b"\n")
