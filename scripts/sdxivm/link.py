# SPDX-License-Identifier: MIT
"""Two guests, whose first functions are linked into one group."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import streams
from .machine import quoted
from .session import Session

SIDES = ("server=on,wait=off", "reconnect-ms=100")


def run(pair: list[Session], folder: Path, timeout: float) -> int:
    """Run both to their ends, or until one of them fails."""
    ends = socket.socketpair()
    for session, side, end in zip(pair, SIDES, ends):
        session.command += [
            "-chardev", f"socket,id=link,path={quoted(folder)}/link,{side}",
            *streams.port("peer", end)]
        session.fds.append(session.cleanup.enter_context(end).fileno())

    with ThreadPoolExecutor(len(pair)) as pool:
        try:
            for done in as_completed([pool.submit(session.run, timeout)
                                      for session in pair]):
                if status := done.result():
                    return status
        finally:
            for session in pair:
                session.stop()
    return 0
