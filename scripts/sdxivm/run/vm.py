# SPDX-License-Identifier: MIT
"""scripts/vm: build what is missing, boot, and run one command."""

import os
from contextlib import ExitStack
from functools import partial

from ..build import qemu
from ..guest.session import Session
from ..messages import Failure, say, write_all
from . import layout, module_parameters, parts, results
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


def shell(options: Options) -> str:
    return options.host_root and os.environ.get("SHELL") or "sh"


def run_default_test(mode: Mode) -> int:
    try:
        status = mode.run([f"sdxi-{mode.default_test()}"])
    except Failure as failure:
        say(str(failure))
        status = failure.status
    verdict = "FAIL" if status else "PASS"
    write_all(1, f"{mode.default_test()}: {verdict}\n".encode())
    return status


def build_and_run(options: Options, sessions: list[Session]) -> int:
    """Each guest that is booted is added to the sessions."""
    with ExitStack() as cleanup:
        timeline = (cleanup.enter_context(results.timeline(options.timeline))
                    if options.timeline else None)
        built = parts.build(options)
        module_parameters.check(options.append, built.contents.modules)
        if options.build:
            return 0
        if timeline:
            timeline.restart_clock()
        mode = choose_mode(options)(options, built, cleanup)
        mode.timeline, mode.sessions = timeline, sessions
        try:
            if options.shell or options.command:
                status = mode.run(options.command or [shell(options)])
            else:
                status = run_default_test(mode)
        except SystemExit:
            for session in sessions:
                session.announce_kernel_reports()
            raise
    return status


def main(args: list[str]) -> int:
    options = parse(args)
    if options.asks_for_properties():
        qemu.main(["-device", "sdxi,help"])
    # A layout that cannot work is refused before the builds, which are slow.
    layout.root_ports(options)
    layout.warn_of_surprise(options.devices)
    run = partial(build_and_run, options)
    return results.with_json(options.json, run) if options.json else run([])
