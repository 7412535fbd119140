# SPDX-License-Identifier: MIT
"""What the commands tell the user. All of it goes to standard error."""

import difflib
import os
import select
from collections.abc import Iterable
from contextlib import suppress


class Failure(Exception):
    """Ends the command with a message, and no traceback."""

    # env(1) and timeout(1) also use 125 for a failure of their own.
    STATUS = 125

    def __init__(self, message: str, status: int = STATUS) -> None:
        super().__init__(message)
        self.status = status


def write_all(fd: int, data: bytes) -> None:
    """Write to a file that another process may have made non-blocking."""
    while data:
        select.select([], [fd], [])
        with suppress(BlockingIOError):
            data = data[os.write(fd, data):]


def show(line: str) -> None:
    """Print a line, unless nobody reads standard error any more."""
    with suppress(OSError):
        write_all(2, os.fsencode(line + "\n"))


def say(message: str) -> None:
    show(f"sdxi: {message}")


def tail(text: str, lines: int) -> str:
    return "\n".join(text.splitlines()[-lines:])


def nearest(word: str, names: Iterable[str]) -> str | None:
    """The name that a word is most likely a misspelling of, if any."""
    matches = difflib.get_close_matches(word.lower(), list(names), n=1)
    return matches[0] if matches else None


def suggestion(word: str, names: Iterable[str]) -> str:
    """The end of a message about a word that is none of these names."""
    known = sorted(names)
    if match := nearest(word, known):
        return f"did you mean '{match}'?"
    return f"choose from {', '.join(known)}" if known else "it has none"
