# SPDX-License-Identifier: MIT
"""scripts/vm: build what is missing, boot, and run one command."""

from contextlib import ExitStack

from ..build import qemu
from ..messages import Failure, say, write_all
from . import layout, module_parameters, parts
from .link import Linked
from .mode import Mode
from .options import Options, parse
from .vfio_user import VfioUser


def choose_mode(options: Options) -> type[Mode]:
    if options.link:
        return Linked
    if options.vfio_user:
        return VfioUser
    return Mode


def run_default_test(mode: Mode) -> int:
    try:
        status = mode.run([f"sdxi-{mode.default_test}"])
    except Failure as failure:
        say(str(failure))
        status = failure.status
    verdict = "FAIL" if status else "PASS"
    write_all(1, f"{mode.default_test}: {verdict}\n".encode())
    return status


def main(args: list[str]) -> int:
    options = parse(args)
    if options.asks_for_properties():
        qemu.main(["-device", "sdxi,help"])
    # A layout that cannot work is refused before the builds, which are slow.
    layout.root_ports(options)
    built = parts.build(options)
    module_parameters.check(options.append, built.contents.modules)
    if options.build:
        return 0
    with ExitStack() as cleanup:
        mode = choose_mode(options)(options, built, cleanup)
        if options.shell or options.command:
            status = mode.run(options.command or ["sh"])
        else:
            status = run_default_test(mode)
    return status
