# SPDX-License-Identifier: MIT
"""Do the tests' long builds first: they show progress, and no clock runs."""

import subprocess
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from pathlib import Path

from ..architecture import ARM64, HOST, Architecture
from ..build import download, pins
from ..files import ROOT, SCRIPTS
from ..messages import Failure, say
from ..run import options, parts
from . import build_targets, guest_test

# Each lane builds in order, and the lanes side by side: one has the cores
# while the other fetches, configures or links.
LANES = (("qemu", "qtest", "qemu-asan", "sparse"), ("kernel", "debug-kernel"))


@dataclass(frozen=True)
class Guest:
    """Those options of a boot that decide what is built."""
    kernel: Path | None = None
    debug_kernel: bool = False
    driver: bool = True
    modules: tuple[Path, ...] = ()
    architecture: Architecture = HOST
    page_size: str = "4k"

    def arguments(self) -> list[str]:
        return [*[f"--kernel={self.kernel}"] * bool(self.kernel),
                *["--debug-kernel"] * self.debug_kernel,
                *["--no-driver"] * (not self.driver),
                *(f"--module={path}" for path in self.modules),
                f"--arch={self.architecture.name}",
                f"--page-size={self.page_size}"]


# A name is one of build_targets.TARGETS.
Need = str | Guest | pins.File
# The sources that a check or a script test unpacks for itself.
UNPACKED = {
    "checkpatch-qemu": ["qemu"],
    "test_debian": ["linux", "linux-lts"],
    "test_own_code.LongTermKernel": ["linux-lts"],
    "test_vfio.Selftests": ["linux"],
    "test_trees.Building": ["qemu", "linux", "linux-lts", "linux-lts-early"],
}


def guest_needs(script: Path) -> list[Need]:
    found: list[Need] = ["qemu"]
    for arguments in guest_test.boots(script):
        arguments = [word.replace(guest_test.KERNEL, str(script))
                     for word in arguments]
        with chdir(ROOT):
            boot = options.parse(arguments)
        if boot.architecture is HOST:
            found.append("debug-kernel" if boot.debug_kernel else "kernel")
        found.append(Guest(boot.kernel, boot.debug_kernel, boot.driver,
                           tuple(boot.modules), boot.architecture,
                           boot.page_size))
    return found


def downloads(test: str) -> list[Need]:
    return [file for key in UNPACKED.get(test, ())
            for file in pins.PINS[key].files]


def needs(command: list[str]) -> list[Need]:
    match command[1:]:
        case ["guest-test", script]:
            return guest_needs(Path(script))
        case ["qtest", *args]:
            return ["qemu-asan" if "--asan" in args else "qemu", "qtest"]
        case ["lint", "sparse"]:
            return ["kernel", "sparse"]
        case ["lint", check]:
            return downloads(check)
        case [_, name] if name.startswith("test_scenarios."):
            return ["qemu", "kernel", "debug-kernel", Guest(),
                    Guest(debug_kernel=True)]
        case ["mutants"] | [_, "test_check_guests" | "test_mutants.Sample"
                            | "test_mutants.Mistakes" | "test_archive"
                            | "test_vfio.Check"
                            | "test_tutorial_dma.Driver"
                            | "test_tutorial_dma.Page"]:
            return ["qemu", "kernel", "debug-kernel", Guest(),
                    Guest(debug_kernel=True)]
        case [_, "test_arm64.Guests"]:
            return [Guest(architecture=ARM64),
                    Guest(architecture=ARM64, page_size="64k")]
        case [_, "test_arm64.Check"]:
            return [Guest(architecture=ARM64, debug_kernel=True)]
        case [_, "test_check_planning" | "test_check_reports"]:
            return []
        case [runner, name] if runner.endswith("tests/scripts/run.py"):
            return ["qemu", "kernel", Guest(), *downloads(name)]
    return []


def run_lanes(wanted: list[Need]) -> None:
    with ExitStack() as cleanup:
        children = []
        for lane in LANES:
            if targets := [name for name in lane if name in wanted]:
                child = cleanup.enter_context(subprocess.Popen(
                    [str(SCRIPTS / "sdxivm/launch"), "build", *targets],
                    stdout=subprocess.DEVNULL))
                cleanup.callback(child.terminate)
                children.append(child)
        for child in children:
            child.wait()


def failing(wanted: list[Need]) -> set[Need]:
    """Build each of these, and return those that cannot be built."""
    run_lanes(wanted)
    failed = set()
    for need in dict.fromkeys(wanted):
        try:
            if isinstance(need, Guest):
                parts.build(options.parse(need.arguments()))
            elif isinstance(need, pins.File):
                download.get(need)
            else:
                build_targets.TARGETS[need](HOST)
        except Failure as failure:
            say(str(failure))
            failed.add(need)
    return failed
