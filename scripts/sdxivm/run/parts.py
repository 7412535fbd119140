# SPDX-License-Identifier: MIT
"""What a boot is made of: built in the cache, or installed ready built."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..architecture import GUEST
from ..build import (host, kernel, modules, programs, qemu, supervisor,
                     user_modules)
from ..evidence.symbols import Symbols
from ..files import PREBUILT, ROOT
from ..guest.initramfs import Contents
from ..messages import Failure, say
from .options import Options


@dataclass
class Parts:
    qemu: Path
    kernel: kernel.Kernel
    contents: Contents
    # The guest loads these modules, in order.
    load: list[Path]
    # Each of these modules was built from the files in this folder.
    sources: dict[Path, Path] = field(default_factory=dict)

    @cached_property
    def symbols(self) -> Symbols:
        usr, build = self.contents.programs, self.kernel.build
        return Symbols(
            self.contents.modules,
            [*usr.glob("bin/*"), *usr.glob("lib/*.so.?"),
             *self.contents.copies],
            build / "vmlinux" if build else None, self.sources)


def build(options: Options) -> Parts:
    # Modules and gdb need more of a kernel than its image.
    if PREBUILT.exists() and not (options.kernel or options.debug_kernel
                                  or options.modules or options.gdb
                                  or options.kconfig):
        linux = kernel.Kernel(PREBUILT / GUEST.linux_image_name)
        available = sorted(PREBUILT.glob("modules/*.ko"))
        sources = {PREBUILT / "modules/sdxi.ko": ROOT}
        load = list(sources) if options.driver else []
    else:
        host.prepare()
        linux, available, load, sources = kernel_and_modules(options)
    usr = PREBUILT / "usr" if PREBUILT.exists() else programs.installed()
    contents = Contents(usr, supervisor.binary(), options.copies, available)
    return Parts(qemu.binary(), linux, contents, load, sources)


def kernel_and_modules(options: Options) -> tuple[
        kernel.Kernel, list[Path], list[Path], dict[Path, Path]]:
    """The kernel, the guest's modules, those that it loads, and sources."""
    more = dict(options.kconfig)
    for path in options.modules if more else []:
        for name in user_modules.options(path):
            more.pop(name, None)
    if options.kernel:
        linux = kernel.users(options.kernel, options.debug_kernel, more)
    else:
        linux = kernel.ours(options.debug_kernel, more)

    ours = None
    # Our driver may not compile for another's kernel, so --no-driver spares
    # the attempt there.
    if linux.build and (options.driver or not options.kernel):
        ours = modules.project(linux)
    elif options.driver:
        say("our driver cannot be built for a bare kernel image, so it is "
            "not loaded")
    sources = dict.fromkeys(modules.listed(ours) if ours else [], ROOT)
    available = [*linux.modules(), *sources]
    theirs = []
    for path in options.modules:
        built = user_modules.build(path, linux, ours, dict(options.kconfig),
                                   options.coverage)
        theirs += built
        if not user_modules.is_built(path):
            sources |= dict.fromkeys(built,
                                     path if path.is_dir() else path.parent)
    load = []
    # A module that claims the SDXI class replaces our driver.
    if ours and options.driver and not any(
            map(user_modules.claims_class, theirs)):
        load = [ours / "sdxi.ko"]
    helpers = kasan_module(options, linux)
    return (linux, helpers + available + theirs, helpers + load + theirs,
            sources)


def kasan_module(options: Options, linux: kernel.Kernel) -> list[Path]:
    """It reads private headers, so it may not compile for another's kernel."""
    try:
        return [modules.kasan(linux)] if options.debug_kernel else []
    except Failure as failure:
        if not options.kernel:
            raise
        say(f"{failure}\nDMA to freed memory is not seen with this kernel")
        return []


def prebuild(args: list[str]) -> int:
    """Fill the folder that meson installs as PREBUILT."""
    into = Path(args[0])
    host.prepare()
    linux = kernel.ours()
    usr = programs.installed()
    shutil.rmtree(into, ignore_errors=True)
    shutil.copytree(qemu.binary().parent, into)
    for folder, found in {
            ".": [linux.image, supervisor.compiled()],
            "modules": [*linux.modules(), modules.project(linux) / "sdxi.ko"],
            "usr/bin": [usr / "bin/sdxictl", *usr.glob("bin/sdxi-example-*"),
                        *usr.glob("bin/sdxi-check-*")],
            "usr/lib": [*usr.glob("lib/libsdxi-client.so.?")]}.items():
        (into / folder).mkdir(parents=True, exist_ok=True)
        for file in found:
            shutil.copy(file, into / folder)
    return 0
