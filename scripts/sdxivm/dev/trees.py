# SPDX-License-Identifier: MIT
"""Add the device to a user's QEMU tree, or the driver to their Linux tree.

Everything that can be refused is worked out before the first write.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .. import files
from ..arguments import Parser
from ..build import qemu, sources
from ..build.pins import Source
from ..files import ROOT, Snapshot
from ..messages import Failure, say

DEVICE = "hw/sdxi"
DRIVER = "drivers/dma/sdxi"
SELFTESTS = f"tools/testing/selftests/{DRIVER}"
# This file in DEVICE or DRIVER lists what the last run wrote, so that the next
# run can remove it.
MANIFEST = ".sdxi-files"


class Hook(NamedTuple):
    """A file of Linux gets a line of ours, before a text that it has."""

    file: str
    line: str
    anchor: str


HOOKS = (
    Hook("drivers/dma/Kconfig", f'source "{DRIVER}/Kconfig"\n',
         "\n# clients\n"),
    Hook("drivers/dma/Makefile", "obj-$(CONFIG_SDXI) += sdxi/\n",
         "obj-y += ti/"),
    Hook("tools/testing/selftests/Makefile", f"TARGETS += {DRIVER}\n",
         "TARGETS += drivers/dma-buf"))
VFIO_LIBRARY = "tools/testing/selftests/vfio/lib"
VFIO_DRIVER = f"{VFIO_LIBRARY}/drivers/sdxi"
# These hooks are for a tree that has the VFIO selftests, which 6.12 lacks.
VFIO_HOOKS = (
    Hook(f"{VFIO_LIBRARY}/libvfio.mk", "LIBVFIO_C += drivers/sdxi/sdxi.c\n",
         "\nLIBVFIO_OUTPUT :="),
    Hook(f"{VFIO_LIBRARY}/vfio_pci_driver.c",
         "extern struct vfio_pci_driver_ops sdxi_ops;\n",
         "\nstatic struct vfio_pci_driver_ops *driver_ops"),
    Hook(f"{VFIO_LIBRARY}/vfio_pci_driver.c", "\t&sdxi_ops,\n",
         "};\n\nvoid vfio_pci_driver_probe"))


def named_tree(args: list[str], command: str, project: str, mark: str) -> Path:
    parser = Parser(f"scripts/{command}")
    parser.add_argument("tree", type=Path, help=f"a {project} source tree")
    tree: Path = parser.parse(args).tree
    if not (tree / mark).is_file():
        raise Failure(f"{tree} is not a {project} source tree: it has no "
                      f"{mark}")
    return tree


def check(tree: Path, folder: str, project: str, version: str,
          supported: list[Source]) -> None:
    series = [source.series for source in supported]
    if ".".join(version.split(".")[:2]) not in series:
        raise Failure(f"{tree} holds {project} {version}, which is not "
                      f"supported: use {' or '.join(series)}")
    if (tree / folder).exists() and not (tree / folder / MANIFEST).exists():
        raise Failure(f"{tree / folder} exists, and this command did not make "
                      "it: move it away first")


def write(tree: Path, folder: str, ours: Snapshot, edited: Snapshot) -> None:
    files.sync(ours, tree, f"{folder}/{MANIFEST}")
    for name, content in edited.items():
        files.update(tree / name, content)


def repatched(tree: Path, old: Snapshot, new: Snapshot) -> Snapshot:
    """The files that patches touch, with the old ones swapped for the new."""
    names = qemu.patched_files(old) | qemu.patched_files(new)
    with tempfile.TemporaryDirectory() as copy:
        for name in names:
            if (tree / name).exists():
                files.update(Path(copy, name), (tree / name).read_bytes())
        for how, patches in (("--reverse", reversed(old.items())),
                             ("--forward", iter(new.items()))):
            for name, patch in patches:
                done = subprocess.run(
                    ["patch", "-p1", "--force", "--silent", how], cwd=copy,
                    input=patch, capture_output=True)
                if done.returncode:
                    raise Failure(
                        f"{name} does not fit {tree}, which is unchanged:\n"
                        + os.fsdecode(done.stdout + done.stderr).strip())
        return {name: Path(copy, name).read_bytes() for name in names
                if Path(copy, name).exists()}


def add_to_qemu(args: list[str]) -> int:
    tree = named_tree(args, "add-to-qemu", "QEMU", "qemu-options.hx")
    check(tree, DEVICE, "QEMU", (tree / "VERSION").read_text().strip(),
          [sources.QEMU])
    patches = qemu.all_patches()
    earlier = files.snapshot(tree / DEVICE / "patches")
    edited = repatched(tree, earlier, patches)
    # A file that only an earlier patch made goes with it.
    for name in qemu.patched_files(earlier) - edited.keys():
        (tree / name).unlink()
    write(tree, DEVICE, {
        **qemu.device_sources(), "tests/qtest/sdxi/meson.build": b"",
        **{f"{DEVICE}/patches/{name}": patch
           for name, patch in patches.items()}}, edited)
    say(f"added {DEVICE} to {tree}: configure and build QEMU as usual")
    return 0


def linux_version(tree: Path) -> str:
    return ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)",
                               (tree / "Makefile").read_text(), re.M))


def driver_sources() -> Snapshot:
    driver = files.snapshot(ROOT / "linux-driver", DRIVER)
    driver[f"{DRIVER}/Kbuild"] = driver[f"{DRIVER}/Kbuild"].replace(
        b" -I$(src)/../include", b"")
    return {**driver, f"{DRIVER}/Kconfig": (ROOT / "Kconfig").read_bytes(),
            **files.snapshot(ROOT / "include/sdxi", "include/sdxi",
                             ["client.h", "engine.h"])}


def selftest_sources() -> Snapshot:
    """Tests that need libsdxi-client are left out: a kernel tree lacks it."""
    tests = files.snapshot(ROOT / "tests/kselftest", SELFTESTS,
                           ["meson.build"])
    tests[f"{SELFTESTS}/slow-file.h"] = (
        ROOT / "check/user/slow-file.h").read_bytes()
    return {**{name: text for name, text in tests.items()
               if not re.search(rb"#include .*client", text)},
            **files.snapshot(ROOT / "packaging/kselftest", SELFTESTS)}


def vfio_sources() -> Snapshot:
    """The selftests see none of the kernel's own headers, so it has copies."""
    return {**files.snapshot(ROOT / "packaging/vfio-selftests", VFIO_DRIVER),
            **files.snapshot(ROOT / "include/sdxi", VFIO_DRIVER,
                             ["client.h", "engine.h", "ioctl.h"])}


def hooked(tree: Path, hooks: Iterable[Hook]) -> Snapshot:
    edited: Snapshot = {}
    for name, line, anchor in hooks:
        text = os.fsdecode(edited.get(name) or (tree / name).read_bytes())
        if line not in text:
            if anchor not in text:
                raise Failure(f"{tree / name} lacks {anchor.strip()!r}, so "
                              "the tree is unchanged")
            edited[name] = os.fsencode(text.replace(anchor, line + anchor, 1))
    return edited


def add_to_linux(args: list[str]) -> int:
    tree = named_tree(args, "add-to-linux", "Linux", "drivers/dma/Kconfig")
    check(tree, DRIVER, "Linux", linux_version(tree), sources.DRIVER_LINUXES)
    ours, hooks = driver_sources() | selftest_sources(), list(HOOKS)
    if (tree / VFIO_LIBRARY).exists():
        ours |= vfio_sources()
        hooks += VFIO_HOOKS
    write(tree, DRIVER, ours, hooked(tree, hooks))
    say(f"added {DRIVER} to {tree}: set CONFIG_SDXI, and build as usual")
    return 0
