# SPDX-License-Identifier: MIT
"""Build one thing, and print where it is."""

import argparse
from collections.abc import Callable

from . import host, kernel, modules, programs, qemu, sparse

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
    parser = argparse.ArgumentParser("launch build", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    targets = parser.parse_args(args).targets
    host.prepare()
    for target in targets:
        print(TARGETS[target]())
    return 0
