# SPDX-License-Identifier: MIT
"""--vfio-user: our QEMU serves the functions to another that has the guest."""

import json

from ..guest.monitor import Monitor
from ..guest.process import Process, Refused
from ..guest.session import Session
from ..messages import Failure
from . import machine
from .layout import Function
from .mode import Mode

# The guest's RAM is a file, since the server maps it.
SHARED_RAM = ("-object",
              f"memory-backend-memfd,id=ram,size={machine.RAM_MIB}M",
              "-machine", "memory-backend=ram")


class ServerMonitor(Monitor):
    """The properties are the server's, and the machine cannot change."""

    def __init__(self, session: Session, devices: dict[str, str],
                 server: Process) -> None:
        super().__init__(session, devices)
        self.server = server

    def holder(self) -> Process:
        return self.server

    def change_machine(self, name: str, address: str, request: str) -> str:
        raise Refused(f"cannot {request} over vfio-user")


def client_device(function: Function, address: dict[str, str]) -> str:
    """The value of -device for the guest's QEMU, which needs it as JSON."""
    device: dict[str, object] = {"driver": "vfio-user-pci", "socket": address,
                                 **function.placement}
    if "multifunction" in device:
        device["multifunction"] = device["multifunction"] in ("on", "yes",
                                                              "true")
    return json.dumps(device)


class VfioUser(Mode):
    def attach(self, session: Session, functions: list[Function],
               own: list[str]) -> Monitor:
        folder = self.socket_folder()
        exports = []
        devices = {}
        for number, function in enumerate(functions):
            address = {"type": "unix", "path": str(folder / str(number))}
            served = Function({"id": function.id}, function.properties)
            exports += ["-device", served.device(), "-object", json.dumps({
                "qom-type": "x-vfio-user-server", "id": f"serve-{function.id}",
                "socket": address, "device": function.id})]
            devices[function.id] = client_device(function, address)
        session.command = [
            str(self.options.vfio_user),
            *machine.arguments(self.options, [*SHARED_RAM, *own], functions,
                               lambda function: devices[function.id])]
        session.server = self.start_server(session, exports)
        return ServerMonitor(session, devices, session.server)

    def start_server(self, session: Session, exports: list[str]) -> Process:
        """Returns once the server listens."""
        server = Process(
            [str(self.parts.qemu), "-nodefaults", "-display", "none",
             "-accel", "tcg", "-machine", "x-remote,vfio-user=on",
             *machine.device_options(self.options, session), *exports],
            [session.event_pipe.theirs], terminal=False,
            verbose=self.options.verbose)
        self.cleanup.callback(server.kill)
        try:
            server.execute("query-status")
        except Refused:
            raise Failure("the vfio-user server did not start")
        return server
