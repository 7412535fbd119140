# SPDX-License-Identifier: MIT
"""Pick the command, and turn failures and signals into exit statuses."""

import importlib
import signal
import sys
from types import FrameType

from .messages import Failure, say

# Command -> (module, function). Imported on demand, to start quickly.
COMMANDS = {
    "vm": ("vm", "main"),
    "qemu": ("qemu", "main"),
    "test": ("test", "main"),
    "bench": ("bench", "main"),
    "build": ("build", "main"),
    "prebuild": ("parts", "prebuild"),
    "meson": ("programs", "meson"),
    "package": ("package", "main"),
    "add-to-qemu": ("trees", "add_to_qemu"),
    "add-to-linux": ("trees", "add_to_linux"),
    "qtest": ("qemu", "qtest_main"),
    "guest-test": ("guest_test", "main"),
    "lint": ("lint", "main"),
    "pin": ("new_pin", "main"),
}


def unwind(number: int, _frame: FrameType | None) -> None:
    """Leave by an exception, so that each child is stopped on the way out."""
    sys.exit(128 + number)


def main() -> None:
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    try:
        if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
            raise Failure(f"usage: launch {'|'.join(COMMANDS)} [ARG...]", 2)
        module, function = COMMANDS[sys.argv[1]]
        command = importlib.import_module(f".{module}", __package__)
        sys.exit(getattr(command, function)(sys.argv[2:]))
    except Failure as failure:
        say(str(failure))
        sys.exit(failure.status)
    except OSError as error:
        say(str(error))
        sys.exit(Failure.STATUS)
