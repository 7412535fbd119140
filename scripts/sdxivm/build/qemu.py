# SPDX-License-Identifier: MIT
"""Build QEMU with our device laid over it, and run it or its qtests."""

import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from .. import files
from ..architecture import HOST, Architecture
from ..files import PREBUILT, ROOT, Snapshot
from ..messages import Failure
from . import cache, host, sources
from .steps import JOBS, Step

QTEST = "tests/qtest/sdxi/sdxi-test"
# Each flavour adds options, and is built in its own tree when first needed.
FLAVOURS = {
    "": (),
    # At this level of optimization gcc warns falsely, in libvfio-user.
    "asan": ("--enable-asan", "-Doptimization=1", "--extra-cflags=-g1",
             "--disable-werror")}
FIRMWARE = ("bios*.bin", "kvmvapic.bin", "linuxboot*.bin", "multiboot*.bin",
            "pvh.bin", "efi-virtio.rom")
# Debian's tarball has no firmware, so it comes from the host's packages.
FIRMWARE_FOLDERS = ("/usr/share/seabios", "/usr/share/qemu",
                    "/usr/lib/ipxe/qemu", "/usr/share/ipxe/qemu")


def configure_options(architecture: Architecture,
                      flavour: str) -> tuple[str, ...]:
    return (
        "--disable-download", "--disable-install-blobs",
        f"--target-list={architecture.qemu_target}",
        "--without-default-features", "--without-default-devices",
        f"--with-devices-{architecture.machine}=sdxi", "--enable-tcg",
        *(["--enable-kvm"] if architecture.is_native else []),
        "--enable-werror", "--enable-trace-backends=log", "--enable-slirp",
        "--enable-virtfs", "--enable-attr", *architecture.qemu_features,
        "--disable-debug-info", *FLAVOURS[flavour])


def device_sources() -> Snapshot:
    return {
        **files.snapshot(ROOT / "qemu-hw", "hw/sdxi", skip=["patches"]),
        **files.snapshot(ROOT / "engine", "hw/sdxi/engine"),
        # The headers stay out of include/, which QEMU searches only for
        # quoted names.
        **files.snapshot(ROOT / "include/sdxi", "sdxi")}


def device_list(architecture: Architecture) -> Snapshot:
    names = "qemu-devices.mak", f"qemu-devices-{architecture.name}.mak"
    return {f"configs/devices/{architecture.qemu_target}/sdxi.mak":
            b"".join((files.CONFIG / name).read_bytes() for name in names)}


def all_patches() -> Snapshot:
    return {name: content for name, content
            in files.snapshot(ROOT / "qemu-hw/patches").items()
            if name.endswith(".patch")}


def test_overlay() -> Snapshot:
    return {
        "tests/qtest/sdxi/meson.build": b"",
        **files.snapshot(ROOT / "tests/qtest", "tests/qtest/sdxi"),
        **files.snapshot(ROOT / "tests/common", "tests/qtest/sdxi/common")}


def patched_files(patches: Snapshot) -> set[str]:
    return {name for patch in map(os.fsdecode, patches.values())
            for name in re.findall(r"^\+\+\+ b/(\S+)", patch, re.M)}


def apply_patches(step: Step, patches: Snapshot, source: Path) -> None:
    """Patch a copy of the original files, and write back only what differs."""
    originals = source.parent / "originals"
    originals.mkdir(exist_ok=True)
    for name in patched_files(patches):
        if not (originals / name).exists():
            old = source / name
            files.update(originals / name,
                         old.read_bytes() if old.exists() else b"")
    with tempfile.TemporaryDirectory() as tmp:
        copy = shutil.copytree(originals, Path(tmp, "source"))
        for name, patch in patches.items():
            Path(tmp, name).write_bytes(patch)
            step.run(["patch", "-p1", "--force", "--no-backup-if-mismatch",
                      "-i", f"../{name}"], cwd=copy)
        for name, content in files.snapshot(copy).items():
            files.update(source / name, content)


def tree_of(options: tuple[str, ...]) -> Path:
    # Other options change every object, so checkouts must not share the tree.
    return sources.tree_of(sources.QEMU, options, sources.python_identity())


def source_tree() -> Path:
    return sources.unpack(sources.QEMU, tree_of(configure_options(HOST, "")))


def build_target(kind: str, target: str, flavour: str = "",
                 architecture: Architecture = HOST) -> Path:
    """Build one file of QEMU's tree."""
    suffix = architecture.suffix + (f"-{flavour}" if flavour else "")
    options = configure_options(architecture, flavour)
    tree = tree_of(options)
    patches = all_patches()
    device = device_sources() | device_list(architecture)
    tests = test_overlay()

    def build(into: Path) -> None:
        source = sources.unpack(sources.QEMU, tree)
        env = sources.python_tools()
        folder = tree / "build"
        stamp = folder / "configured"
        first = "" if stamp.exists() else " (many minutes, the first time)"
        step = Step(f"building {kind}{suffix}{first}", kind + suffix)
        apply_patches(step, patches, source)
        files.sync(device | tests, source)
        if not stamp.exists():
            folder.mkdir(exist_ok=True)
            step.run([source / "configure", f"--python={sys.executable}",
                      *options], folder, env)
            stamp.touch()
        step.run(["ninja", JOBS, target], folder, env)
        shutil.copy(folder / target, into)
        if target == architecture.qemu_binary:
            bundle_firmware(source, into, architecture.firmware)
        else:
            for plugin in (folder / target).parent.glob("*.so"):
                shutil.copy(plugin, into)

    inputs = (sources.QEMU.identity(), options, FIRMWARE, patches, device,
              tests if target == QTEST else None)
    product = cache.product(kind + suffix, inputs, tree.name, build)
    return product / Path(target).name


def bundle_firmware(source: Path, product: Path,
                    needed: Iterable[str]) -> None:
    """Put the firmware where QEMU looks by itself, so it needs no -L."""
    bundle = product / "qemu-bundle/usr/local/share/qemu"
    bundle.mkdir(parents=True)
    for folder in (*map(Path, FIRMWARE_FOLDERS), source / "pc-bios"):
        for pattern in FIRMWARE:
            for file in folder.glob(pattern):
                if file.exists():
                    shutil.copyfile(file, bundle / file.name)
    for name in needed:
        if not (bundle / name).exists():
            raise Failure(f"found no {name} in {', '.join(FIRMWARE_FOLDERS)}: "
                          "install your system's SeaBIOS and QEMU firmware")


def binary(flavour: str = "", architecture: Architecture = HOST) -> Path:
    name = architecture.qemu_binary
    if (PREBUILT / name).exists() and not flavour:
        return PREBUILT / name
    return build_target("qemu", name, flavour, architecture)


def qtest() -> Path:
    return build_target("qtest", QTEST)


def replace_process(program: Path, args: list[str]) -> NoReturn:
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [str(program), *args])


def main(args: list[str]) -> NoReturn:
    if not PREBUILT.exists():
        host.prepare()
    replace_process(binary(), args)


def qtest_main(args: list[str]) -> NoReturn:
    """Run the qtests: [--asan], then options of GLib's test harness."""
    host.prepare()
    asan = args[:1] == ["--asan"]
    os.environ["QTEST_QEMU_BINARY"] = str(binary("asan" if asan else ""))
    os.environ["G_TEST_SRCDIR"] = str(ROOT / "tests/qtest")
    replace_process(qtest(), args[1:] if asan else args)
