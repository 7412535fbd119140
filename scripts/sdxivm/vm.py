# SPDX-License-Identifier: MIT
"""scripts/vm: build what is missing, boot, and run one command."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import debugger, initramfs, link, machine, parts, vfio_user
from .messages import Failure, say
from .options import Options, parse
from .parts import Parts
from .session import Session


def prepare(options: Options, built: Parts, command: list[str],
            cleanup: ExitStack, node: int | None = None) -> Session:
    """A guest that is ready to run. Each of a linked pair has a node."""
    terminal = options.shell and os.isatty(0) and os.isatty(1)
    archive = cleanup.enter_context(tempfile.TemporaryFile())
    initramfs.write(archive, built.contents, command, terminal, node)

    functions = machine.functions(options, node)
    session = Session(functions, terminal, options.verbose, second=node == 1)
    if options.vfio_user:
        session.server, devices = vfio_user.serve(
            built.qemu, options, private_folder(cleanup), cleanup)
        args = [str(options.vfio_user), *machine.arguments(options, devices),
                *vfio_user.SHARED_RAM]
    else:
        args = [str(built.qemu), *machine.arguments(options, functions),
                *machine.tracing(options)]
    if options.gdb:
        args += debugger.prepare(private_folder(cleanup), built.kernel,
                                 built.contents.modules)
    session.fds.append(archive.fileno())
    session.command = [
        *args, *session.arguments(), "-kernel", str(built.kernel.image),
        "-initrd", f"/proc/self/fd/{archive.fileno()}", *options.qemu,
        *machine.memory(options)]
    if terminal:
        say("leave with exit, or with Ctrl-A x if the guest is stuck")
    return session


def private_folder(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(
        tempfile.TemporaryDirectory(prefix="sdxi-")))


def boot(options: Options, built: Parts, command: list[str]) -> int:
    with ExitStack() as cleanup:
        if options.link:
            status = link.run([prepare(options, built, command, cleanup, node)
                               for node in range(2)],
                              private_folder(cleanup), options.timeout)
        else:
            status = prepare(options, built, command, cleanup).run(
                options.timeout)
    return status


def main(args: list[str]) -> int:
    options = parse(args)
    built = parts.build(options)
    if options.build:
        return 0
    if options.shell or options.command:
        return boot(options, built, options.command or ["sh"])
    job = "link" if options.link else "dmatest"
    try:
        status = boot(options, built, [f"sdxi-{job}"])
    except Failure as failure:
        say(str(failure))
        status = failure.status
    print(f"{job}: {'FAIL' if status else 'PASS'}")
    return status
