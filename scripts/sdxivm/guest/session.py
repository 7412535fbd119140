# SPDX-License-Identifier: MIT
"""One boot: start QEMU, attend to the guest, and judge the end.

Locking: each stream has a thread of its own. The threads tell the main one of
progress through one condition variable, which also guards "qemu" and "over".
"""

import os
import signal
import termios
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..architecture import Architecture
from ..evidence.device_state import FunctionState
from ..evidence.events import EventLog
from ..evidence.findings import Finding
from ..evidence.hang import Hang
from ..evidence.kernel_reports import KernelReport
from ..evidence.symbols import Symbols
from ..messages import Failure, say, show
from . import examine, migration, snapshot, wake
from .console import BUG_TAINTS, Console
from .monitor import Monitor
from .pipe import LinePipe
from .process import Process, Refused
from .streams import Streams

TIMED_OUT = 124
# QEMU has this long to exit by itself, and so to flush a user's disk.
GRACE_SECONDS = 10
# After a hang, QEMU has this long to answer, and the kernel to list its tasks.
ANSWER_SECONDS = 30
LISTING_SECONDS = 120
MAX_EVENT_BYTES = 1 << 20
KERNEL_BUG = "the guest's kernel reported a bug"
# scripts/guest/init reports one of these outcomes if the command cannot run.
SET_UP_FAILURES = {
    "unloadable": "the guest could not load module {}",
    "no-memory": "the guest could not set up {} memory",
    "no-folders": "the guest could not mount the host's folders, for which "
                  "its kernel needs 9p over virtio, and overlayfs",
    "not-found": "the guest's kernel does not find function {} where it is "
                 "plugged in",
}


class Session:
    # This QEMU has the guest now. A migration replaces it.
    qemu: Process

    def __init__(self, architecture: Architecture, terminal: bool,
                 verbose: bool, symbols: Symbols) -> None:
        self.architecture = architecture
        self.terminal = terminal
        self.verbose = verbose
        # Findings and failed probes are printed as they come, unless quiet.
        self.quiet = False
        # This starts each of them, if there is more than one guest.
        self.prefix = ""
        self.errors_fail = True
        # QEMU's messages go to this file.
        self.stderr = 2
        # This QEMU has the functions, if the guest's does not.
        self.server: Process | None = None
        self.hang: Hang | None = None
        self.symbols = symbols
        self.console = Console(verbose, symbols, self.announce)
        self.events = EventLog(symbols, self.announce)
        self.event_pipe = LinePipe(self.events.take, MAX_EVENT_BYTES)
        self.streams = Streams(self.progress)
        self.command: list[str] = []
        self.fds = [self.console.pipe.theirs, self.console.their_keys,
                    self.event_pipe.theirs,
                    *(end.fileno() for end in self.streams.theirs.values())]
        # A snapshot is described by the QEMU that holds it, the functions that
        # were unplugged, and the amount of output before it.
        self.saved: tuple[Process, list[str], Counter[str]] | None = None
        self.changed = threading.Condition()
        self.over = False
        # This is set once run() has started QEMU.
        self.started = threading.Event()
        self.threads: list[threading.Thread] = []
        self.cleanup = ExitStack()

    def arguments(self) -> list[str]:
        args = ["-serial", "chardev:console",
                *self.console.chardev("console"),
                *self.streams.arguments()]
        if self.terminal:
            # Ctrl-C is the guest's. The multiplexer gives Ctrl-A x, and
            # Ctrl-A c. It starts with the last of its users.
            args += ["-chardev", "stdio,id=terminal,mux=on,signal=off",
                     "-monitor", "chardev:terminal",
                     "-device", "virtconsole,bus=ports.0,chardev=terminal"]
        return args

    def announce(self, text: str) -> None:
        if not self.quiet:
            show(self.prefix + text)

    def findings(self) -> list[Finding]:
        with self.event_pipe.caught_up():
            return self.events.findings.all()

    def faults(self) -> list[str]:
        """The messages of the functions' last errors."""
        with self.event_pipe.caught_up():
            return [each["message"] for kept in self.events.complaints.values()
                    for each in kept if each["event"] == "fault"]

    def kernel_reports(self) -> list[KernelReport]:
        with self.console.pipe.caught_up():
            return self.console.reports.all()

    def announce_kernel_reports(self) -> None:
        """This is for a run that is cut short, and so is not judged."""
        if self.kernel_reports():
            self.announce(f"sdxi: {KERNEL_BUG}:\n{self.console.evidence()}")

    def failed_probes(self) -> list[str]:
        with self.console.pipe.caught_up():
            return list(self.console.probes.failures)

    def forget(self) -> None:
        """Drop the findings, reports and failed probes up to now."""
        self.console.forget()
        with self.event_pipe.caught_up():
            self.events.forget()

    def function_states(self) -> list[FunctionState]:
        """Every PF, and those VFs that a driver has touched."""
        found = list(examine.function_properties(self.server or self.qemu))
        with self.event_pipe.caught_up():
            states = [FunctionState.of(name, status, history, inject,
                                       self.events)
                      for name, (status, history, inject) in found]
        return [state for state in states
                if "/" not in state.name or not state.is_unused()]

    def examine_hang(self) -> Hang:
        """Find out what the guest is stuck on. That ends the guest."""
        states: list[FunctionState] = []
        answered = threading.Event()

        def ask() -> None:
            with suppress(Refused):
                try:
                    states.extend(self.function_states())
                finally:
                    answered.set()
                examine.list_tasks(self.qemu, self.console,
                                   self.architecture.has_nmi)

        asker = self.spawn(ask)
        if answered.wait(ANSWER_SECONDS):
            asker.join(LISTING_SECONDS)
        with self.console.pipe.caught_up():
            self.hang = Hang.of(states, self.console.diverted or [],
                                self.symbols)
        self.hang.qemu_is_stuck = not answered.is_set()
        return self.hang

    def progress(self) -> None:
        with self.changed:
            self.changed.notify()

    def spawn(self, work: Callable[[], object]) -> threading.Thread:
        def run() -> None:
            # An OSError means that QEMU has gone, which run() learns anyway.
            with suppress(OSError):
                work()
            self.progress()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.threads.append(thread)
        return thread

    def release(self) -> None:
        """Close our ends of the streams, once run() and the input have ended.

        This waits until no thread can use their numbers any more.
        """
        for thread in self.threads:
            thread.join()
        for end in self.streams.ours.values():
            end.close()
        os.close(self.console.keys)
        self.qemu.replies.close()
        self.qemu.qmp.close()

    def start(self, command: list[str]) -> Process:
        with self.changed:
            qemu = Process(command, self.fds, self.terminal, self.verbose,
                           self.stderr)
            self.cleanup.callback(qemu.kill)
        self.spawn(qemu.child.wait)
        return qemu

    def migrate(self, absent: list[str]) -> str:
        """Move the guest to a new QEMU, which has the same ends of our ports.

        A QEMU touches a port only while its guest runs, but for output that
        was waiting for room: both would write that. So we make no room.
        """
        if "-gdb" in self.command:
            raise Refused("cannot migrate: gdb would lose the guest")
        migration.check(self.qemu)
        command = list(self.command)
        for function in absent:
            at = command.index(function)
            del command[at - 1:at + 1]
        with self.changed:
            if self.over:
                raise Refused("the run is over")
            target = self.start([*command, "-S", "-incoming", "defer"])
        with self.streams.reading:
            try:
                report = migration.transfer(self.qemu, target)
                with self.changed:
                    if not self.over:
                        self.qemu, target = target, self.qemu
            finally:
                # A QEMU that was asked to quit would reset the terminal.
                target.kill()
        self.qemu.execute("cont")
        return report

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self.streams.reading:
            self.qemu.execute("stop")
            try:
                yield
            finally:
                self.qemu.execute("cont")

    def save(self, absent: list[str]) -> None:
        migration.check(self.qemu)
        with self.paused():
            snapshot.save(self.qemu)
            self.saved = self.qemu, absent, self.streams.written()

    def restore(self, absent: list[str]) -> None:
        if not self.saved or self.saved[0] is not self.qemu:
            raise Refused("no snapshot since the boot or the last migration")
        if absent != self.saved[1]:
            raise Refused("the functions must be plugged in as they were")
        with self.paused():
            self.streams.forgotten += self.streams.written() - self.saved[2]
            try:
                snapshot.restore(self.qemu)
            except Refused as error:
                say(f"the snapshot did not load: {error}")
                self.stop()
                raise

    def wake_when_asleep(self) -> None:
        was_asleep = False
        while not self.over:
            time.sleep(wake.POLL_SECONDS)
            # The guest sleeps for one whole period before it is woken.
            with suppress(Refused):
                asleep = wake.is_asleep(self.qemu, self.console)
                if asleep and was_asleep:
                    wake.wake(self.qemu, self.architecture)
                was_asleep = asleep and not was_asleep

    def stop(self) -> None:
        """End the run early. Any thread may call this."""
        with self.changed:
            self.over = True
            self.changed.notify()

    def run(self, monitor: Monitor, timeout: float) -> int:
        """Run QEMU, and return the exit status of the guest's command."""
        streams = self.streams
        with self.cleanup as cleanup:
            for fd in (self.console.pipe.theirs, self.console.their_keys,
                       self.event_pipe.theirs):
                cleanup.callback(os.close, fd)
            for end in streams.theirs.values():
                cleanup.enter_context(end)
            if self.terminal:
                cleanup.callback(os.set_blocking, 0, os.get_blocking(0))
                cleanup.callback(termios.tcsetattr, 0, termios.TCSANOW,
                                 termios.tcgetattr(0))
            self.qemu = self.start(self.command)
            self.started.set()
            readers = [
                self.spawn(self.console.read),
                self.spawn(lambda: streams.relay_output("stdout")),
                self.spawn(lambda: streams.relay_output("stderr")),
                self.spawn(streams.read_status)]
            self.spawn(self.event_pipe.read)
            self.spawn(streams.relay_input)
            self.spawn(lambda: monitor.serve(streams.ours["monitor"]))
            self.spawn(self.wake_when_asleep)

            with self.changed:
                in_time = self.changed.wait_for(
                    lambda: streams.complete() or streams.write_error
                    or self.over or self.qemu.child.returncode is not None,
                    timeout or None)
                self.over = True
            hang = None if in_time else self.examine_hang()
            self.qemu.quit(GRACE_SECONDS * (6 if in_time else 1))
        deadline = time.monotonic() + GRACE_SECONDS
        for reader in readers:
            reader.join(max(deadline - time.monotonic(), 0))

        for finding in self.findings():
            if finding.count > 1:
                self.announce(f"sdxi: {finding.summary()}")
        if hang:
            raise Failure("\n".join(filter(None, (
                f"timed out after {timeout:g} seconds:", hang.text(),
                self.console.evidence()))), TIMED_OUT)
        status = self.verdict(self.qemu.child.returncode)
        return status or self.judge_findings()

    def judge_findings(self) -> int:
        """The status of a run that has otherwise passed."""
        errors = dict.fromkeys(finding.id for finding in self.findings()
                               if finding.is_error)
        if errors and self.errors_fail:
            raise Failure(f"strict mode found an error: {', '.join(errors)} "
                          "(--allow ID or --findings warn lets it pass)")
        return 0

    def verdict(self, qemu_status: int) -> int:
        report, write_error = self.streams.status, self.streams.write_error
        if write_error:
            self.announce_kernel_reports()
            if isinstance(write_error, BrokenPipeError):
                return 128 + signal.SIGPIPE
            raise Failure(f"cannot write the output: {write_error}")

        taint = int(report["taint"] or 0) if report else 0
        if qemu_status < 0:
            problem = f"QEMU died: {signal.strsignal(-qemu_status)}"
        elif qemu_status:
            problem = f"QEMU exited with status {qemu_status}"
        elif self.kernel_reports() or taint & BUG_TAINTS:
            problem = KERNEL_BUG
        elif error := self.console.pipe.error or self.event_pipe.error:
            problem = f"a report may have been lost to {error!r}"
        elif not report or not self.streams.complete():
            problem = "the guest stopped before the command had finished"
        elif report["outcome"] in SET_UP_FAILURES:
            problem = SET_UP_FAILURES[report["outcome"]].format(
                report["culprit"])
        else:
            return int(report["status"])
        if not self.console.last:
            raise Failure(problem)
        raise Failure(f"{problem}:\n{self.console.evidence()}")
