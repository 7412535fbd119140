# SPDX-License-Identifier: MIT
"""Build the program that runs the user's command in the guest."""

from pathlib import Path

from ..architecture import HOST, Architecture
from ..files import PREBUILT, SCRIPTS
from . import cache
from .steps import output

NAME = "supervisor"
FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-pthread")


def compiled(guest: Architecture = HOST) -> Path:
    command = guest.tool("gcc"), *FLAGS, "-o", NAME, f"{NAME}.c"
    source = (SCRIPTS / f"guest/{NAME}.c").read_bytes()

    def build(into: Path) -> None:
        (into / f"{NAME}.c").write_bytes(source)
        output(command, into)

    return cache.product(NAME, (source, command), NAME, build) / NAME


def binary(guest: Architecture) -> Path:
    if PREBUILT.exists() and guest.is_native:
        return PREBUILT / NAME
    return compiled(guest)
