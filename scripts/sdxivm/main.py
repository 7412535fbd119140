# SPDX-License-Identifier: MIT
"""Pick the command, and turn failures and signals into exit statuses."""

import importlib
import os
import resource
import signal
import sys
import tempfile
from types import FrameType

from .arguments import version_line
from .messages import Failure, say, suggestion

# Each command is a function in a module. A module is imported only when it is
# needed, so that a command starts quickly.
COMMANDS = {
    "vm": ("run.vm", "main"),
    "check": ("check.main", "main"),
    "cache": ("run.archive", "main"),
    "qemu": ("build.qemu", "main"),
    "test": ("dev.test", "main"),
    "bench": ("bench.main", "main"),
    "build": ("dev.build_targets", "main"),
    "prebuild": ("run.parts", "prebuild"),
    "meson": ("build.programs", "meson"),
    "package": ("dev.package", "main"),
    "add-to-qemu": ("dev.trees", "add_to_qemu"),
    "add-to-linux": ("dev.trees", "add_to_linux"),
    "qtest": ("build.qemu", "qtest_main"),
    "guest-test": ("dev.guest_test", "main"),
    "lint": ("dev.lint", "main"),
    "mutants": ("dev.mutant_score", "main"),
    "pin": ("dev.new_pin", "main"),
}
# These commands hand every argument, even --version, to another program.
WRAPPERS = ("qemu", "meson")


def unwind(number: int, _frame: FrameType | None) -> None:
    """Leave by an exception, so that each child is stopped on the way out."""
    sys.exit(128 + number)


def reset_inherited_state() -> None:
    """Undo what the caller may have left set that would break a command."""
    # If SIGCHLD is ignored, every child seems to exit with 0.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A signal that nohup or a shell's & has set to be ignored stays so.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # A umask must not keep us out of our own files.
    os.umask(os.umask(0) & 0o077)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE,
                       (min(max(soft, 1024), hard), hard))
    # Children need a TMPDIR that exists, whatever folder they run in.
    if "TMPDIR" in os.environ:
        os.environ["TMPDIR"] = tempfile.gettempdir()


def run(args: list[str]) -> int:
    if not args:
        raise Failure(f"usage: launch {'|'.join(COMMANDS)} [ARG...]", 2)
    name, *rest = args
    if name not in COMMANDS:
        raise Failure(f"there is no command '{name}': "
                      + suggestion(name, COMMANDS), 2)
    if rest[:1] == ["--version"] and name not in WRAPPERS:
        print(version_line())
        return 0
    module, function = COMMANDS[name]
    command = importlib.import_module(f".{module}", __package__)
    return int(getattr(command, function)(rest))


def main() -> None:
    try:
        reset_inherited_state()
        sys.exit(run(sys.argv[1:]))
    except Failure as failure:
        say(str(failure))
        sys.exit(failure.status)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        say(str(error))
        sys.exit(Failure.STATUS)
