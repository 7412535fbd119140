# SPDX-License-Identifier: MIT
"""The scenarios that run a user's own command."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..architecture import IOMMUS
from ..messages import Failure
from .machines import Machine
from .options import Options
from .scenarios import Promise, Scenario

TIMEOUT = 300
COPY_FOLDER = "/usr/local/bin"
# The guest has its own programs in these folders.
GUEST_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
PASSES = Promise("The driver's own test passes on all legal hardware.",
                 "docs/check.md#a-driver-with-its-own-test")
# Each of these strikes, and is then over. So whoever waits for the function
# to do something that it still owes does not wait in vain.
FAULTS = {
    "first-fails": "fail:nth=1",
    "third-fails": "fail:nth=3",
    "some-fail": "fail:rate=10%:seed={seed}",
    "admin-fails": "fail:op=admin:nth=1",
    "slow": "delay:time=20ms:rate=25%:seed={seed}",
    "slow-admin": "delay:op=admin:time=20ms",
    "lost-interrupt": "drop-irq:nth=1",
    "function-error": "fatal:nth=1",
    "later-function-error": "fatal:nth=3",
    "correctable-pcie-error": "pcie-error:nth=1:severity=correctable",
    "fatal-pcie-error": "pcie-error:nth=1:severity=fatal",
}


def host_files(command: list[str]) -> dict[str, Path]:
    """The words of a command that name files of the host, with those files."""
    if not command:
        return {}
    program = command[0]
    words = [word for word in command[1:] if word.startswith(("./", "../"))]
    if "/" in program and os.path.dirname(program) not in GUEST_FOLDERS:
        if not program.startswith("/") and not os.path.isfile(program):
            raise Failure(f"the command '{program}' is not a file", 2)
        words.append(program)
    return {word: Path(word).absolute() for word in words
            if os.path.isfile(word)}


def place_in_copies(file: Path, copies: list[Path]) -> str | None:
    """The guest's path of a file that a folder of --copy brings along."""
    file = file.parent.resolve() / file.name
    return next((f"/root/{folder.name}/{file.relative_to(folder.resolve())}"
                 for folder in copies
                 if folder.resolve() in file.parents), None)


def files_to_copy(command: list[str], copies: list[Path]) -> list[Path]:
    return [file for file in host_files(command).values()
            if not place_in_copies(file, copies)]


def in_guest(command: list[str], copies: list[Path]) -> tuple[str, ...]:
    places = {word: place_in_copies(file, copies)
              or f"{COPY_FOLDER}/{file.name}"
              for word, file in host_files(command).items()}
    return tuple(places.get(word, word) for word in command)


def obstacle(machine: Machine, options: Options) -> str:
    """Why a correct command could not pass on a machine, if there is a reason.

    Without a module of its own, a command reaches the function through VFIO
    or through our driver's user contexts.
    """
    if options.modules or options.iommu:
        return ""
    iommu = machine.iommu or options.architecture.default_iommu
    if not IOMMUS[iommu].translates:
        return "a driver in user space needs an IOMMU"
    if options.driver and (iommu != "sva"
                           or machine.properties(0).get("pasid-bits") == "0"):
        return "user contexts need shared virtual addressing"
    return ""


def scenarios(options: Options,
              variants: Mapping[str, Machine]) -> list[Scenario]:
    words = in_guest(options.command, options.copies)
    if options.environment:
        words = ("env", *map("=".join, options.environment), *words)
    plain = Scenario("command/passes", "The command passes.", PASSES, words,
                     timeout=TIMEOUT, order=0, last=True, own_test=True,
                     ruled_out=obstacle(Machine(), options))
    found = [plain]
    for label, machine in variants.items():
        found.append(replace(
            plain, name=f"{plain.name}@{label}", machine=machine, order=1,
            seeded="{seed}" in str(machine),
            ruled_out=obstacle(machine, options)))
    for label, rules in FAULTS.items():
        found.append(replace(
            plain, name=f"command/survives@{label}",
            description="The command may fail, but it ends.", order=2,
            machine=Machine(((("inject", rules),),)), seeded="{seed}" in rules,
            may_fail=True))
    return found
