# SPDX-License-Identifier: MIT
"""Build QEMU with our device laid over it, and run it or its qtests."""

import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import cache, files, host, sources
from .files import ROOT, Snapshot
from .messages import Failure
from .steps import JOBS, Step

BINARY = "qemu-system-x86_64"
QTEST = "tests/qtest/sdxi/sdxi-test"
CONFIGURE = (
    "--disable-download", "--disable-install-blobs",
    "--target-list=x86_64-softmmu", "--without-default-features",
    "--without-default-devices", "--with-devices-x86_64=sdxi", "--enable-tcg",
    "--enable-kvm", "--enable-werror", "--enable-trace-backends=log",
    "--enable-slirp", "--enable-virtfs", "--enable-attr",
    "--disable-debug-info")
ASAN = ("--enable-asan", "-Doptimization=1", "--extra-cflags=-g1")
FIRMWARE = ("bios*.bin", "kvmvapic.bin", "linuxboot*.bin", "multiboot*.bin",
            "pvh.bin", "efi-virtio.rom")
# Debian's tarball has no firmware, and its packages have.
FIRMWARE_FOLDERS = ("/usr/share/seabios", "/usr/share/qemu",
                    "/usr/lib/ipxe/qemu")


def device_overlay() -> Snapshot:
    devices = (files.CONFIG / "qemu-devices.mak").read_bytes()
    return {
        **files.snapshot(ROOT / "qemu-hw", "hw/sdxi", skip=["patches"]),
        **files.snapshot(ROOT / "engine", "hw/sdxi/engine"),
        # Not under include/, which QEMU searches only for quoted names.
        **files.snapshot(ROOT / "include/sdxi", "sdxi"),
        "configs/devices/x86_64-softmmu/sdxi.mak": devices}


def test_overlay() -> Snapshot:
    return {
        "tests/qtest/sdxi/meson.build": b"",
        **files.snapshot(ROOT / "tests/qtest", "tests/qtest/sdxi"),
        **files.snapshot(ROOT / "tests/common", "tests/qtest/sdxi/common")}


def apply_patches(step: Step, patches: Snapshot, source: Path) -> None:
    """Patch a copy of the original files, and write back only what differs."""
    originals = source.parent / "originals"
    originals.mkdir(exist_ok=True)
    for patch in patches.values():
        for name in re.findall(r"^\+\+\+ b/(\S+)", os.fsdecode(patch), re.M):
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


def build_target(kind: str, target: str, asan: bool,
                 finish: Callable[[Path, Path], None] | None = None) -> Path:
    """Build one file of QEMU's tree. finish(source, product) may add more."""
    suffix = "-asan" if asan else ""
    tree = cache.root() / (sources.QEMU.name + suffix)
    source = sources.unpack(sources.QEMU, tree)
    options = CONFIGURE + (ASAN if asan else ())
    patches = {name: content for name, content
               in files.snapshot(ROOT / "qemu-hw/patches").items()
               if name.endswith(".patch")}
    device, tests = device_overlay(), test_overlay()

    def build(into: Path) -> None:
        env = sources.python_tools()
        folder = tree / "build"
        stamp = folder / "configured-with"
        first = "" if stamp.exists() else " (many minutes, the first time)"
        step = Step(f"building {kind}{suffix}{first}", kind + suffix)
        apply_patches(step, patches, source)
        files.sync(device | tests, source)
        if not stamp.exists() or stamp.read_text() != " ".join(options):
            folder.mkdir(exist_ok=True)
            stamp.unlink(missing_ok=True)
            step.run([source / "configure", f"--python={sys.executable}",
                      *options], folder, env)
            stamp.write_text(" ".join(options))
        step.run(["ninja", JOBS, target], folder, env)
        shutil.copy(folder / target, into)
        if finish:
            finish(source, into)

    inputs = ((source / "VERSION").read_bytes(), options, FIRMWARE, patches,
              device, tests if target == QTEST else None)
    product = cache.product(kind + suffix, inputs, tree.name, build)
    return product / Path(target).name


def bundle_firmware(source: Path, product: Path) -> None:
    """QEMU looks here by itself, so it needs no -L."""
    bundle = product / "qemu-bundle/usr/local/share/qemu"
    bundle.mkdir(parents=True)
    for folder in (*map(Path, FIRMWARE_FOLDERS), source / "pc-bios"):
        for pattern in FIRMWARE:
            for file in folder.glob(pattern):
                if file.exists():
                    shutil.copyfile(file, bundle / file.name)
    if not (bundle / "bios-256k.bin").exists():
        raise Failure("found no bios-256k.bin: install SeaBIOS")


def binary(asan: bool = False) -> Path:
    return build_target("qemu", BINARY, asan, bundle_firmware)


def qtest() -> Path:
    return build_target("qtest", QTEST, asan=False)


def replace_process(program: Path, args: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it
    os.execv(program, [str(program), *args])


def main(args: list[str]) -> NoReturn:
    host.prepare()
    replace_process(binary(), args)


def qtest_main(args: list[str]) -> NoReturn:
    """Run the qtests: [--asan], then options of GLib's test harness."""
    host.prepare()
    asan = args[:1] == ["--asan"]
    os.environ["QTEST_QEMU_BINARY"] = str(binary(asan))
    replace_process(qtest(), args[asan:])
