# SPDX-License-Identifier: MIT
"""The few things that the guest may ask of QEMU's monitor.

The guest is untrusted: it names a function by number, and reaches only that
device's own properties and its slot. guest/bin/sdxi-host is the other end.
"""

import base64
import json
import socket
from typing import Any

MAX_REQUEST = 64 << 10


class Refused(Exception):
    pass


class Monitor:
    def __init__(self, qmp: socket.socket, functions: list[str]) -> None:
        self.qmp = qmp.makefile("rwb")
        self.functions = functions
        self.greeted = False

    def execute(self, command: str, arguments: dict[str, Any]) -> Any:
        if not self.greeted:
            self.greeted = True
            self.execute("qmp_capabilities", {})
        request = {"execute": command, "arguments": arguments}
        self.qmp.write(json.dumps(request).encode())
        self.qmp.flush()
        for reply in map(json.loads, self.qmp):
            if "error" in reply:
                raise Refused(reply["error"]["desc"])
            if "return" in reply:
                return reply["return"]
        raise Refused("QEMU has gone")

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

    def answer(self, number: str, request: list[str]) -> str:
        if number not in map(str, range(len(self.functions))):
            raise Refused(f"there is no function '{number}': the last is "
                          f"{len(self.functions) - 1}")
        device = f"sdxi{number}"
        match request:
            case ["get", name]:
                return self.get(device, name) + "\n"
            case ["set", name, value]:
                self.set(device, name, value)
            case ["unplug"]:
                self.execute("device_del", {"id": device})
            case ["plug"]:
                # Only the human monitor reads properties as -device does.
                line = f"device_add {self.functions[int(number)]}"
                if error := self.execute("human-monitor-command",
                                         {"command-line": line}):
                    raise Refused(error)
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
            if line.endswith(b"\n"):
                replies = self.reply(words)
            else:
                while line and not line.endswith(b"\n"):
                    line = port.readline(MAX_REQUEST)
                replies = [f"error a request holds at most {MAX_REQUEST} "
                           "bytes, in base64"]
            for reply in replies:
                guest.sendall(tag[:20] + b" " + reply.encode() + b"\n")
