# SPDX-License-Identifier: MIT
"""How a run ends, with a shell script in the place of QEMU."""

import io
import json
import os
import shlex
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import MagicMock, patch

from harness import MAX_WAIT, Case
from sdxivm.build import cache
from sdxivm.evidence.symbols import Symbols
from sdxivm.guest import session as sessions
from sdxivm.guest.process import Process
from sdxivm.guest.session import Session
from sdxivm.messages import Failure
from sdxivm.run import options, results, vm
from sdxivm.run.link import Linked
from sdxivm.run.mode import Mode

WARNING = "[    1.000000] WARNING: a.c:5 at fill+0x1/0x9"
FINDING = json.dumps({
    "event": "finding", "function": "sdxi0", "time": 0, "id": "never-rung",
    "severity": "error", "message": "strict: never-rung", "detail": "",
    "field": "", "rule": "", "fix": "Ring."})
FOR_EVER = "exec sleep 9999"


def console(session: Session, line: str) -> str:
    return f"echo {shlex.quote(line)} >&{session.console.pipe.theirs}"


def event(session: Session, line: str) -> str:
    return f"echo {shlex.quote(line)} >&{session.event_pipe.theirs}"


def exits(session: Session, status: int) -> str:
    return (f"echo 'exited {status} 0 0 0 ' "
            f">&{session.streams.theirs['status'].fileno()}")


def quit_at_once(qemu: Process, timeout: float) -> None:
    qemu.kill()
    qemu.child.returncode = 0


class Verdicts(Case):
    def setUp(self) -> None:
        super().setUp()
        self.new_log = self.enterContext(patch.object(
            cache, "new_log", return_value=self.folder / "console"))
        self.enterContext(patch.object(Process, "quit", quit_at_once))
        self.shown = self.enterContext(patch.object(sessions, "show"))

    def mode(self, kind: type[Mode], *args: str) -> Mode:
        return kind(options.parse([*args, "--timeout", str(MAX_WAIT)]),
                    MagicMock(symbols=Symbols()),
                    self.enterContext(ExitStack()))

    def acts(self, session: Session, *steps: str) -> Session:
        session.command = ["bash", "-c", "; ".join(steps)]
        session.streams.input = None
        return session

    def failure(self, session: Session, timeout: float = MAX_WAIT) -> Failure:
        with self.assertRaises(Failure) as raised:
            session.run(MagicMock(), timeout)
        return raised.exception

    def test_a_full_disk_hides_no_report_and_passes_no_run(self) -> None:
        self.new_log.return_value = Path("/dev/full")
        for line, said in (WARNING, "a.c:5"), ("quiet", "No space left"):
            session = self.mode(Mode).new_session(False)
            self.acts(session, console(session, "first"),
                      console(session, line), exits(session, 0), FOR_EVER)
            self.assertIn(said, str(self.failure(session)))

    def test_an_event_that_cannot_be_read_hides_no_later_one(self) -> None:
        session = self.mode(Mode, "--findings", "warn").new_session(False)
        self.acts(session, event(session, "{}"), event(session, FINDING),
                  exits(session, 0), FOR_EVER)
        self.assertIn("KeyError", str(self.failure(session)))
        self.assertEqual([each.id for each in session.findings()],
                         ["never-rung"])

    def test_the_console_cannot_command_the_terminal(self) -> None:
        session = self.mode(Mode).new_session(False)
        self.acts(session, console(session, "a\x1b[2J\rb\tc\r"))
        self.assertIn("a\\x1b[2J\\x0db\tc\n", str(self.failure(session)))

    def test_a_reader_that_goes_away_hides_no_report(self) -> None:
        session = self.mode(Mode).new_session(False)
        reader, session.streams.outputs["stdout"] = os.pipe()
        self.addCleanup(os.close, session.streams.outputs["stdout"])
        os.close(reader)
        self.acts(session, console(session, WARNING),
                  f"echo >&{session.streams.theirs['stdout'].fileno()}",
                  FOR_EVER)
        self.assertEqual(session.run(MagicMock(), MAX_WAIT), 141)
        self.assertIn("a.c:5", str(self.shown.call_args))

    def test_a_signal_hides_no_report(self) -> None:
        session = self.mode(Mode).new_session(False)
        self.acts(session, console(session, WARNING))
        self.failure(session)
        with (patch.object(vm, "parts"), patch.object(vm, "module_parameters"),
              patch.object(Mode, "run", side_effect=SystemExit(130)),
              self.assertRaises(SystemExit)):
            vm.build_and_run(options.parse([]), [session])
        self.assertIn("a.c:5", str(self.shown.call_args))

    def test_a_qemu_that_does_not_answer(self) -> None:
        session = self.acts(self.mode(Mode).new_session(False), FOR_EVER)
        with patch.object(sessions, "ANSWER_SECONDS", 0):
            failure = self.failure(session, 0.01)
        self.assertEqual(failure.status, 124)
        self.assertIn("QEMU itself is stuck", str(failure))
        saved = io.StringIO()
        results.write_json(saved, failure.status, [session])
        self.assertTrue(
            json.loads(saved.getvalue())["hangs"][0]["qemu_is_stuck"])

    def test_one_guest_hides_no_report_of_the_other(self) -> None:
        mode = self.mode(Linked, "--link")
        first, second = mode.new_session(False), mode.new_session(False)
        os.mkfifo(turn := self.folder / "turn")
        self.acts(first, f"read <'{turn}'", exits(first, 1), FOR_EVER)
        self.acts(second, console(second, WARNING), event(second, FINDING),
                  f"echo >'{turn}'", FOR_EVER)
        mode.connect = MagicMock()
        mode.prepare_node = MagicMock(
            side_effect=[(first, MagicMock()), (second, MagicMock())])
        with self.assertRaises(Failure) as raised:
            mode.run(["true"])
        self.assertRegex(str(raised.exception), "(?s)^guest 1: .*a.c:5")
        self.assertRegex(self.shown.call_args[0][0], "^guest 1: sdxi0: strict")

    def test_a_file_that_cannot_be_saved_hides_no_failure(self) -> None:
        with self.assertRaisesRegex(Failure, "^--json: .*No space"):
            results.with_json(Path("/dev/full"), lambda sessions: 0)
        with self.assertRaisesRegex(Failure, "(?s)timed out.*No space") as got:
            with results.timeline(Path("/dev/full")) as timeline:
                timeline.write(" " * (1 << 20))
                raise Failure("timed out", 124)
        self.assertEqual(got.exception.status, 124)

    def test_the_timeline_starts_after_the_builds(self) -> None:
        built: list[int] = []
        with (patch.object(vm, "parts"), patch.object(vm, "choose_mode") as of,
              patch.object(vm.module_parameters, "check",
                           lambda *_: built.append(time.monotonic_ns()))):
            vm.build_and_run(options.parse([
                "--timeline", str(self.folder / "saved"), "--shell"]), [])
        self.assertGreaterEqual(of()().timeline.start, built[0])

    def test_the_saved_status_is_that_of_a_broken_pipe(self) -> None:
        with self.assertRaises(BrokenPipeError):
            results.with_json(saved := self.folder / "saved",
                              MagicMock(side_effect=BrokenPipeError))
        self.assertEqual(json.loads(saved.read_text())["status"], 141)
