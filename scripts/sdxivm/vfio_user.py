# SPDX-License-Identifier: MIT
"""Serve the functions from our QEMU to another, over vfio-user."""

import json
from contextlib import ExitStack
from pathlib import Path

from . import machine
from .messages import Failure
from .options import Options
from .process import Process, Refused

# The server maps the guest's RAM.
SHARED_RAM = ("-object",
              f"memory-backend-memfd,id=ram,size={machine.RAM_MIB}M",
              "-machine", "memory-backend=ram")


def serve(qemu: Path, options: Options, folder: Path,
          cleanup: ExitStack) -> tuple[Process, list[str]]:
    """The server, listening, and the value of each -device for its client."""
    command = [str(qemu), "-nodefaults", "-display", "none", "-accel", "tcg",
               "-machine", "x-remote,vfio-user=on", *machine.tracing(options)]
    devices = []
    for number, extra in enumerate(options.devices):
        name = f"sdxi{number}"
        address = {"type": "unix", "path": str(folder / name)}
        command += [
            "-device", f"sdxi,id={name},{extra}".rstrip(","),
            "-object", json.dumps({
                "qom-type": "x-vfio-user-server", "id": f"serve-{name}",
                "socket": address, "device": name})]
        devices.append(json.dumps({"driver": "vfio-user-pci",
                                   "bus": f"port{number}", "socket": address}))
    server = Process(command, [], terminal=False, verbose=options.verbose)
    cleanup.callback(server.kill)
    try:
        server.execute("query-status")
    except Refused:
        raise Failure("the vfio-user server did not start")
    return server, devices
