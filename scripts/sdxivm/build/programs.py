# SPDX-License-Identifier: MIT
"""Build the project's user programs, with meson, for the guest."""

import json
import os
from pathlib import Path
from typing import NoReturn

from .. import files
from ..architecture import HOST, Architecture
from ..files import ROOT
from ..messages import Failure
from . import cache, host, kernel, sources, userland
from .steps import JOBS, Step

# Nothing in these tests goes into an installed program.
UNRELATED_TESTS = ("*.sh", "kmod", "kunit", "lint", "qtest", "scripts", "unit")
# meson has no use for these parts of check/.
NOT_COMPILED = ("*.sh", "*.toml", "kmod")
GUEST_TAGS = "runtime,examples,tests"
CROSS_FILE = """\
[binaries]
c = '{prefix}gcc'
ar = '{prefix}ar'
strip = '{prefix}strip'
pkg-config = 'pkg-config'
[properties]
sys_root = '{sysroot}'
pkg_config_libdir = '{sysroot}/usr/lib/{triplet}/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = '{machine}'
cpu = '{machine}'
endian = 'little'
"""


def build_folder(guest: Architecture = HOST) -> Path:
    """meson's build folder for this checkout. Change it under lock_name()."""
    if guest.is_native:
        return cache.workspace() / "meson"
    # meson does not read a cross file again.
    return cache.workspace() / f"meson-{userland.sysroot(guest).name}"


def lock_name() -> str:
    return f"meson-{cache.workspace().name}"


def is_configured(folder: Path, wanted: dict[str, str | bool]) -> bool:
    if not (folder / "build.ninja").exists():
        return False
    options = json.loads(
        (folder / "meson-info/intro-buildoptions.json").read_bytes())
    return wanted == {option["name"]: option["value"] for option in options
                      if option["name"] in wanted}


def cross_options(guest: Architecture) -> list[str]:
    if guest.is_native:
        return []
    sysroot = userland.sysroot(guest)
    path = build_folder(guest).with_suffix(".ini")
    path.write_text(CROSS_FILE.format(prefix=guest.tool(""), sysroot=sysroot,
                                      machine=guest.machine,
                                      triplet=guest.triplet))
    return [f"--cross-file={path}"]


def configure(step: Step, again: bool = False,
              guest: Architecture = HOST) -> None:
    folder = build_folder(guest)
    env = sources.python_tools()
    # The tests' programs need GLib, which only the host has.
    has_tests = guest.is_native and not files.INSTALLED
    wanted: dict[str, str | bool] = {
        "guest": True,
        "linux_source": str(kernel.source_tree()) if has_tests else ""}
    if again or not is_configured(folder, wanted):
        step.run(["meson", "setup", "--reconfigure", "--prefix=/usr",
                  "--libdir=lib", "--werror", *cross_options(guest),
                  *(f"-D{name}={value}" for name, value in wanted.items()),
                  folder, ROOT], env=env)
    else:
        step.run(["ninja", "build.ninja"], folder, env)


def inputs() -> files.Snapshot:
    return {
        **{path.name: path.read_bytes()
           for path in sorted(ROOT.glob("meson*")) if path.is_file()},
        **files.project("include", "engine", "lib", "tools"),
        **files.snapshot(ROOT / "check", "check", NOT_COMPILED),
        **files.snapshot(ROOT / "examples", "examples", ["kernel"]),
        **files.snapshot(ROOT / "tests", "tests", UNRELATED_TESTS)}


def installed(guest: Architecture = HOST) -> Path:
    """A folder that holds what "meson install" puts under the prefix."""
    source = inputs()

    def build(into: Path) -> None:
        folder = build_folder(guest)
        env = sources.python_tools()
        step = Step("building the programs", "programs")
        configure(step, guest=guest)
        plan = json.loads(
            (folder / "meson-info/intro-install_plan.json").read_bytes())
        targets = [Path(target).relative_to(folder)
                   for target in plan.get("targets", ())]
        if targets:
            step.run(["ninja", JOBS, *targets], folder, env)
        step.run(["meson", "install", "--no-rebuild", "--destdir", into,
                  f"--tags={GUEST_TAGS}"], folder, env)
        # meson reads the checkout itself, not our snapshot of it.
        if inputs() != source:
            raise Failure("the sources changed during the build: run again")

    against = (sources.LINUX.identity() if guest.is_native
               else userland.identity(guest))
    return cache.product(f"programs{guest.suffix}", (source, against),
                         lock_name(), build) / "usr"


def meson(args: list[str]) -> NoReturn:
    """scripts/meson: for hosts whose own is too old."""
    host.prepare()
    os.execvpe("meson", ["meson", *args], os.environ | sources.python_tools())
