# SPDX-License-Identifier: MIT
"""Two guests, whose first functions are linked into one group."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import streams
from .machine import quoted
from .session import Session


def run(pair: list[Session], folder: Path, timeout: float) -> int:
    """Run both to their ends, or until one of them fails."""
    # The socket listens before either QEMU starts and after either has gone,
    # so the other has nothing to complain of. QEMU removes its first name.
    listener = socket.create_server(str(folder / "own"), family=socket.AF_UNIX)
    (folder / "link").hardlink_to(folder / "own")
    pair[0].fds.append(listener.fileno())
    sides = (f"fd={listener.fileno()},server=on,wait=off",
             f"path={quoted(folder)}/link,reconnect-ms=100")
    for session, side, end in zip(pair, sides, socket.socketpair()):
        session.command += ["-chardev", f"socket,id=link,{side}",
                            *streams.port("peer", end)]
        session.fds.append(session.cleanup.enter_context(end).fileno())

    with listener, ThreadPoolExecutor(len(pair)) as pool:
        try:
            for done in as_completed([pool.submit(session.run, timeout)
                                      for session in pair]):
                if status := done.result():
                    return status
        finally:
            for session in pair:
                session.stop()
    return 0
