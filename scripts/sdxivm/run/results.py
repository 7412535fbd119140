# SPDX-License-Identifier: MIT
"""The files in which a run leaves its results: --json and --timeline."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..evidence.timeline import Timeline
from ..guest.session import Session
from ..messages import Failure


@contextmanager
def created(option: str, path: Path) -> Iterator[IO[str]]:
    try:
        file = path.open("w")
    except OSError as error:
        raise Failure(f"{option}: cannot write '{path}': {error.strerror}", 2)
    with file:
        yield file


def finish(option: str, file: IO[str], write: Callable[[], None]) -> None:
    """Write the end of a file. A full disk hides no failure of the run."""
    ending = sys.exception()
    try:
        with file:
            write()
    except OSError as error:
        problem = f"{option}: cannot write '{file.name}': {error.strerror}"
        if isinstance(ending, Failure):
            raise Failure(f"{ending}\n{problem}", ending.status)
        raise Failure(problem)


@contextmanager
def timeline(path: Path) -> Iterator[Timeline]:
    with created("--timeline", path) as file:
        result = Timeline(file)
        try:
            yield result
        finally:
            finish("--timeline", file, result.close)


def write_json(file: IO[str], status: int, sessions: list[Session]) -> None:
    """Each entry has the number of its guest, which is 1 only with --link."""
    findings: list[dict[str, Any]] = []
    reports: list[dict[str, Any]] = []
    probes: list[str] = []
    hangs: list[dict[str, Any]] = []
    for number, session in enumerate(sessions):
        guest = {"guest": number}
        findings += [each.as_json() | guest for each in session.findings()]
        reports += [each.as_json() | guest
                    for each in session.kernel_reports()]
        probes += session.failed_probes()
        hangs += [session.hang.as_json() | guest] if session.hang else []
    json.dump({"status": status, "findings": findings,
               "kernel_reports": reports, "failed_probes": probes,
               "hangs": hangs}, file, indent=2)
    file.write("\n")


def with_json(path: Path, run: Callable[[list[Session]], int]) -> int:
    """Save the results of the sessions that run() adds, however it ends."""
    sessions: list[Session] = []
    status = Failure.STATUS
    with created("--json", path) as file:
        try:
            status = run(sessions)
        except Failure as failure:
            status = failure.status
            raise
        except BrokenPipeError:
            status = 128 + signal.SIGPIPE
            raise
        except SystemExit as signalled:
            status = int(signalled.code or 0)
            raise
        finally:
            finish("--json", file, lambda: write_json(file, status, sessions))
    return status
