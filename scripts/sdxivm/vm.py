# SPDX-License-Identifier: MIT
"""scripts/vm: build what is missing, boot, and run one command."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import (debugger, host, initramfs, kernel, machine, modules, programs,
               qemu)
from .messages import Failure, say
from .options import Options, parse
from .session import Session


@dataclass
class Parts:
    qemu: Path
    kernel: kernel.Kernel
    contents: initramfs.Contents


def build(options: Options) -> Parts:
    if options.kernel:
        linux = kernel.users(options.kernel, options.debug_kernel)
    else:
        linux = kernel.ours(options.debug_kernel)

    ours = None
    # Our driver may not compile for another's kernel, so --no-driver spares
    # the attempt there.
    if linux.build and (options.driver or not options.kernel):
        ours = modules.project(linux)
    elif options.driver:
        say("our driver cannot be built for a bare kernel image, so it is "
            "not loaded")
    available = linux.modules() + (modules.listed(ours) if ours else [])
    load = [ours / "sdxi.ko"] if ours and options.driver else []
    for path in options.modules:
        built = modules.users(path, linux, ours)
        available += built
        load += built
    return Parts(qemu.binary(), linux, initramfs.Contents(
        programs.installed(), options.copies, available, load))


def boot(options: Options, parts: Parts, command: list[str]) -> int:
    terminal = options.shell and os.isatty(0) and os.isatty(1)
    with ExitStack() as cleanup:
        archive = cleanup.enter_context(tempfile.TemporaryFile())
        initramfs.write(archive, parts.contents, command, terminal)
        session = Session(machine.functions(options), terminal,
                          options.verbose)
        args = [str(parts.qemu), *machine.arguments(options),
                *session.arguments(), "-kernel", str(parts.kernel.image),
                "-initrd", f"/proc/self/fd/{archive.fileno()}"]
        if options.gdb:
            folder = cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="sdxi-gdb-"))
            args += debugger.prepare(Path(folder), parts.kernel,
                                     parts.contents.modules)
        if terminal:
            say("leave with exit, or with Ctrl-A x if the guest is stuck")
        status = session.run(args + options.qemu, [archive.fileno()],
                             options.timeout)
    return status


def main(args: list[str]) -> int:
    options = parse(args)
    host.prepare()
    parts = build(options)
    if options.build:
        return 0
    if options.shell or options.command:
        return boot(options, parts, options.command or ["sh"])
    try:
        status = boot(options, parts, ["sdxi-dmatest"])
    except Failure as failure:
        say(str(failure))
        status = failure.status
    print("dmatest: FAIL" if status else "dmatest: PASS")
    return status
