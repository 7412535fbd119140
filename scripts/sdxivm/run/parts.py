# SPDX-License-Identifier: MIT
"""What a boot is made of: built in the cache, or installed ready built."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..architecture import HOST
from ..build import (host, kernel, modules, programs, qemu, supervisor,
                     user_modules)
from ..evidence.symbols import Symbols
from ..files import PREBUILT, ROOT
from ..guest.initramfs import Contents, module_name
from ..messages import Failure, say
from . import layout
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
    # The guest may run these programs of the host's, which it does not copy.
    host_programs: list[Path] = field(default_factory=list)

    @cached_property
    def symbols(self) -> Symbols:
        usr, build = self.contents.programs, self.kernel.build
        return Symbols(
            self.contents.modules,
            [*usr.glob("bin/*"), *usr.glob("lib/*.so.?"),
             *self.contents.copied_files(),
             *self.host_programs],
            build / "vmlinux" if build else None, self.sources)


def build(options: Options, from_source: bool = False) -> Parts:
    guest = options.architecture
    prebuilt = PREBUILT.exists() and guest is HOST
    # A plug-in's mistakes show before the builds that are slow.
    for function in layout.functions(options):
        function.device()
    # Modules and gdb need more of a kernel than its image.
    if prebuilt and not (options.kernel or options.debug_kernel
                         or options.modules or options.gdb or options.kconfig
                         or from_source):
        linux = kernel.Kernel(guest, PREBUILT / guest.linux_image_name)
        available = sorted(PREBUILT.glob("modules/*.ko"))
        sources = {PREBUILT / "modules/sdxi.ko": ROOT}
        load = list(sources) if options.driver else []
    else:
        host.prepare(guest=guest)
        linux, available, load, sources = kernel_and_modules(options)
    if options.vfio:
        load += [path for path in available if module_name(path) == "vfio_pci"]
    usr = PREBUILT / "usr" if prebuilt else programs.installed(guest)
    contents = Contents(guest, usr, supervisor.binary(guest), options.copies,
                        available)
    # A command in a shared folder is the host's own file.
    command = [Path(path) for word in options.command[:1]
               if (options.host_root or options.shares)
               and (path := shutil.which(word))]
    return Parts(qemu.binary(architecture=guest), linux, contents, load,
                 sources, command)


def kernel_and_modules(options: Options) -> tuple[
        kernel.Kernel, list[Path], list[Path], dict[Path, Path]]:
    """The kernel, the guest's modules, those that it loads, and sources."""
    more = dict(options.kconfig)
    for path in options.modules if more else []:
        for name in user_modules.options(path):
            more.pop(name, None)
    if options.kernel:
        linux = kernel.users(options.kernel, options.debug_kernel, more,
                             options.architecture)
    else:
        linux = kernel.ours(options.debug_kernel, more, options.architecture)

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
                                   options.coverage, options.compile_commands)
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
    driver = modules.project(linux) / "sdxi.ko"
    usr = programs.installed()
    shutil.rmtree(into, ignore_errors=True)
    shutil.copytree(qemu.binary().parent, into)
    for folder, found in {
            ".": [linux.image, supervisor.compiled()],
            "modules": [*linux.modules(), driver],
            f"modules/{modules.STRIPPED}": [modules.for_guest(driver)],
            "usr/bin": [usr / "bin/sdxictl", *usr.glob("bin/sdxi-example-*"),
                        *usr.glob("bin/sdxi-check-*")],
            "usr/lib": [*usr.glob("lib/libsdxi-client.so.?")]}.items():
        (into / folder).mkdir(parents=True, exist_ok=True)
        for file in found:
            shutil.copy(file, into / folder)
    return 0
