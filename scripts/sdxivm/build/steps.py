# SPDX-License-Identifier: MIT
"""Run the commands of a build: show progress, and keep a full log."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..messages import Failure, say, tail
from . import cache

Command = Sequence[str | Path]

CORES = len(os.sched_getaffinity(0))
JOBS = f"-j{CORES}"


def environment() -> dict[str, str]:
    """Builds are shared, so a caller's CC, CFLAGS or ARCH must stay out."""
    kept = re.compile(r"HOME|TMPDIR|APT_CONFIG|PIP_.*|(?i:.*_proxy)")
    return {"PATH": os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin",
            "LC_ALL": "C.UTF-8",
            **{k: v for k, v in os.environ.items() if kept.fullmatch(k)}}


def output(command: Command, cwd: Path | None = None) -> str:
    """The output of a quick command that must succeed."""
    done = subprocess.run(command, cwd=cwd, env=environment(), text=True,
                          errors="surrogateescape", stdin=subprocess.DEVNULL,
                          capture_output=True)
    if done.returncode:
        raise Failure(f"{shlex.join(map(str, command))} failed:\n"
                      + tail(done.stdout + done.stderr, 40))
    return done.stdout


class Step:
    """One piece of work as the user sees it, made of one or more commands."""

    def __init__(self, title: str, log_name: str) -> None:
        self.title = title
        self.name = log_name
        self.log = cache.new_log(log_name)
        self.start = time.monotonic()
        say(title)

    def run(self, command: Command, cwd: Path | None = None,
            env: Mapping[str, str] | None = None) -> str:
        """Run a command that must succeed, and return what it printed."""
        with self.log.open("ab", buffering=0) as log:
            log.write(os.fsencode(f"$ {shlex.join(map(str, command))}\n"))
            begin = log.tell()
            child = subprocess.Popen(
                command, cwd=cwd, env={**environment(), **(env or {})},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                close_fds=False, process_group=0)
        try:
            self._wait(child)
        finally:
            if child.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
                child.wait()
            if sys.stderr.isatty():
                print("\r\033[K", end="", file=sys.stderr, flush=True)
        text = self.log.read_bytes()[begin:].decode(errors="replace")
        if child.returncode:
            raise Failure(f"{self.title} failed:\n{excerpt(text)}\n"
                          f"The full log is {self.log}")
        return text

    def _wait(self, child: "subprocess.Popen[bytes]") -> None:
        terminal = sys.stderr.isatty()
        while True:
            with suppress(subprocess.TimeoutExpired):
                child.wait(1 if terminal else 30)
                return
            minutes, seconds = divmod(int(time.monotonic() - self.start), 60)
            last = tail(self.log.read_text(errors="replace"), 1).strip()
            line = f"  {minutes}:{seconds:02} {self.name}: {last}"
            line = line[:shutil.get_terminal_size().columns - 1]
            print(f"\r\033[K{line}" if terminal else f"{line}\n", end="",
                  file=sys.stderr, flush=True)


def excerpt(log: str) -> str:
    """The part of a failed build's log that explains it."""
    # The very long lines are compilers' command lines.
    lines = [line for line in log.splitlines() if len(line) < 500]
    for number, line in enumerate(lines):
        if re.search(r"\b(error|ERROR):", line):
            return "\n".join(lines[max(number - 3, 0):number + 60])
    return "\n".join(lines[-30:])
