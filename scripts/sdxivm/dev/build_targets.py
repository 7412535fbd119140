# SPDX-License-Identifier: MIT
"""Build one thing, and print where it is."""

from collections.abc import Callable

from ..architecture import Architecture
from ..arguments import Parser, one_of
from ..build import host, kernel, modules, programs, qemu
from ..run.options import add_architecture_option
from . import sparse

TARGETS: dict[str, Callable[[Architecture], object]] = {
    "kernel": lambda guest: kernel.ours(False, {}, guest).build,
    "debug-kernel": lambda guest: kernel.ours(True, {}, guest).build,
    "modules": lambda guest: modules.project(kernel.ours(False, {}, guest)),
    "programs": programs.installed,
    "qemu": lambda guest: qemu.binary("", guest),
    "qemu-asan": lambda guest: qemu.binary("asan", guest),
    "qtest": lambda _: qemu.qtest(),
    "sparse": lambda _: sparse.binary(),
}


def main(args: list[str]) -> int:
    parser = Parser("launch build", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS,
                        type=one_of(TARGETS))
    add_architecture_option(parser.add_argument)
    parsed = parser.parse(args)
    host.prepare(guest=parsed.architecture)
    for target in parsed.targets:
        print(TARGETS[target](parsed.architecture))
    return 0
