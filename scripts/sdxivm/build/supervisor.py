# SPDX-License-Identifier: MIT
"""Build the program that runs the user's command in the guest."""

from pathlib import Path

from ..files import PREBUILT, SCRIPTS
from . import cache
from .steps import output

NAME = "supervisor"
FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-pthread")


def compiled() -> Path:
    source = (SCRIPTS / f"guest/{NAME}.c").read_bytes()

    def build(into: Path) -> None:
        (into / f"{NAME}.c").write_bytes(source)
        output(["gcc", *FLAGS, "-o", NAME, f"{NAME}.c"], into)

    return cache.product(NAME, (source, FLAGS), NAME, build) / NAME


def binary() -> Path:
    return PREBUILT / NAME if PREBUILT.exists() else compiled()
