# SPDX-License-Identifier: MIT
"""Build the project's user programs, with meson, for the guest."""

import json
import os
from pathlib import Path
from typing import NoReturn

from .. import files
from ..files import ROOT
from ..messages import Failure
from . import cache, host, kernel, sources
from .steps import JOBS, Step

# Nothing in these tests goes into an installed program.
UNRELATED_TESTS = ("*.sh", "kmod", "kunit", "lint", "qtest", "scripts", "unit")
# meson has no use for these parts of check/.
NOT_COMPILED = ("*.sh", "*.toml", "kmod")
GUEST_TAGS = "runtime,examples,tests"


def build_folder() -> Path:
    """meson's build folder for this checkout. Change it under lock_name()."""
    return cache.workspace() / "meson"


def lock_name() -> str:
    return f"meson-{cache.workspace().name}"


def is_configured(folder: Path, wanted: dict[str, str | bool]) -> bool:
    if not (folder / "build.ninja").exists():
        return False
    options = json.loads(
        (folder / "meson-info/intro-buildoptions.json").read_bytes())
    return wanted == {option["name"]: option["value"] for option in options
                      if option["name"] in wanted}


def configure(step: Step, again: bool = False) -> None:
    folder = build_folder()
    env = sources.python_tools()
    wanted: dict[str, str | bool] = {
        "guest": True,
        "linux_source": "" if files.INSTALLED else str(kernel.source_tree())}
    if again or not is_configured(folder, wanted):
        step.run(["meson", "setup", "--reconfigure", "--prefix=/usr",
                  "--libdir=lib", "--werror",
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


def installed() -> Path:
    """A folder that holds what "meson install" puts under the prefix."""
    source = inputs()

    def build(into: Path) -> None:
        folder = build_folder()
        env = sources.python_tools()
        step = Step("building the programs", "programs")
        configure(step)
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

    return cache.product("programs", (source, sources.LINUX.identity()),
                         lock_name(), build) / "usr"


def meson(args: list[str]) -> NoReturn:
    """scripts/meson: for hosts whose own is too old."""
    host.prepare()
    os.execvpe("meson", ["meson", *args], os.environ | sources.python_tools())
