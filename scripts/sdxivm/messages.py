# SPDX-License-Identifier: MIT
"""What the commands tell the user. All of it goes to standard error."""

import sys


class Failure(Exception):
    """Ends the command with a message, and no traceback."""

    # As env(1) and timeout(1) have it: apart from a command's own statuses.
    STATUS = 125

    def __init__(self, message: str, status: int = STATUS) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"sdxi: {message}", file=sys.stderr, flush=True)


def tail(text: str, lines: int) -> str:
    return "\n".join(text.splitlines()[-lines:])
