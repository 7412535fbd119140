# SPDX-License-Identifier: MIT
"""Build one thing, and print where it is."""

from collections.abc import Callable

from ..arguments import Parser, one_of
from ..build import host, kernel, modules, programs, qemu
from . import sparse

TARGETS: dict[str, Callable[[], object]] = {
    "kernel": lambda: kernel.ours().build,
    "debug-kernel": lambda: kernel.ours(debug=True).build,
    "modules": lambda: modules.project(kernel.ours()),
    "programs": programs.installed,
    "qemu": qemu.binary,
    "qemu-asan": lambda: qemu.binary("asan"),
    "qtest": qemu.qtest,
    "sparse": sparse.binary,
}


def main(args: list[str]) -> int:
    parser = Parser("launch build", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS,
                        type=one_of(TARGETS))
    targets = parser.parse(args).targets
    host.prepare()
    for target in targets:
        print(TARGETS[target]())
    return 0
