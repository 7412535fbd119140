# SPDX-License-Identifier: MIT
"""Run one job in a guest that is ready for it, and judge what happens."""

import re
from contextlib import suppress
from typing import Any

from ..evidence.device_state import FunctionState
from ..evidence.kernel_reports import KernelReport, message_of
from ..evidence.probes import FROM_DRIVER
from ..guest import functions
from ..guest.process import Refused
from . import symptoms
from .guest import End, Ending, Guest, quoted
from .machines import Machine
from .results import Job, Outcome, Phase, Result, Symptom
from .scenarios import GUEST_FOLDER
from .transcript import Transcript
from .watchdog import HASTY_SHARE, Watchdog
from .workbench import Workbench

NOT_SUPPORTED = 77
# With these statuses, a shell says that it could not run a command.
NOT_RUNNABLE = (126, 127)
# After a report of one of these kinds, the kernel is not to be trusted.
DAMAGING = ("kasan", "oops", "panic")
# The function names such a register if a descriptor needs what it lacks.
CAPABILITY = re.compile(r"\bMMIO_CAP\d")
ADMIN_CONTEXT = 0
MAX_LINE = 400
SHOWN_DESCRIPTORS = 6
SHOWN_MESSAGES = 5
# These speak of a function too, but are not its driver.
PCI_CORE = ("pci", "pcieport", "virtio-pci")


class Trial:
    def __init__(self, bench: Workbench, guest: Guest, job: Job,
                 watchdog: Watchdog) -> None:
        self.bench, self.guest, self.job = bench, guest, job
        self.watchdog = watchdog
        self.scenario, self.session = job.scenario, guest.session
        self.describe = symptoms.Describer(bench.parts.symbols, bench.drivers,
                                           bench.promises)
        self.transcript = Transcript()
        self.result = Result(job, Outcome.PASSED,
                             console=guest.session.console.log)
        # This holds the phase in which each finding and report first came.
        self.phases: dict[str, Phase] = {}
        self.history: list[dict[str, Any]] = []
        # This is what the functions had last done when something went wrong.
        self.states: list[FunctionState] = []
        # A guest that spins after a kernel's report is ended early. That is
        # no proof of a hang, and the scenario has failed anyway.
        self.has_reported = False
        self.ending = Ending(End.STOPPED)

    def request(self) -> str:
        scenario = self.scenario
        settings = {"SDXI_MODULES": " ".join(self.bench.drivers),
                    "SDXI_SEED": str(self.job.seed)}
        if scenario.own_test:
            settings["SDXI_OWN_TEST"] = "1"
        return " && ".join((
            "cd",
            *(f"printf %s {quoted([text])} >{quoted([name])}"
              for name, text in scenario.files),
            quoted(("run", "env", *map("=".join, settings.items()), "sh",
                    f"{GUEST_FOLDER}/run", *scenario.command))))

    def findings(self, errors: bool) -> list[Symptom]:
        return [self.describe.finding(each, self.phase_of(each.id))
                for each in self.session.findings() if each.is_error == errors
                and each.id not in self.scenario.allowed_findings]

    def kernel_reports(self) -> list[KernelReport]:
        return [report for report in self.session.kernel_reports()
                if not any(re.search(pattern, report.text())
                           for pattern in self.scenario.allowed_reports)]

    def phase_of(self, name: str) -> Phase:
        return self.phases.setdefault(name, self.transcript.phase)

    def note_trouble(self) -> None:
        """Note the phase of each symptom, and the functions at the first."""
        reports = self.kernel_reports()
        for report in reports:
            if self.phase_of(report.title) is not Phase.LOAD:
                self.has_reported = True
                self.watchdog.busy_share = HASTY_SHARE
        for finding in self.session.findings():
            self.phase_of(finding.id)
        if not self.states and (reports or self.transcript.breaches
                                or self.findings(errors=True)):
            with suppress(Refused):
                self.states = self.session.function_states()

    def take(self, line: str) -> None:
        if "sdxi-check: phase" in line:
            self.note_trouble()
        self.transcript.add(line[:MAX_LINE] if "sdxi-check: " not in line
                            else line)
        if "sdxi-check: broken" in line:
            self.note_trouble()

    def last_descriptors(self) -> list[dict[str, Any]]:
        qemu = self.session.qemu
        return [descriptor for function in functions.present(qemu)
                for descriptor in qemu.execute("qom-get", {
                    "path": function.path,
                    "property": "history"})["descriptors"]]

    def look(self) -> None:
        """See if descriptors have run. For a command, that is progress."""
        self.note_trouble()
        own_test = self.scenario.own_test
        if self.result.moved_data and not own_test:
            return
        with suppress(Refused):
            history = self.last_descriptors()
            if own_test and history != self.history:
                self.watchdog.heard()
            self.history = history
            self.result.moved_data |= any(
                own_test or each["context"] != ADMIN_CONTEXT
                for each in history)

    def find_symptoms(self) -> list[Symptom]:
        transcript, ending = self.transcript, self.ending
        reports = self.kernel_reports()
        damaged = bool(reports) and reports[0].kind in DAMAGING
        found = [
            *self.findings(errors=True),
            *(self.describe.kernel_report(each, self.phase_of(each.title))
              for each in (reports[:1] if damaged else reports)),
            *(self.describe.breach(each, self.scenario)
              for each in transcript.breaches)]
        if ending.end is End.HUNG:
            hang = self.session.examine_hang()
            self.states = hang.functions
            if not damaged and not (self.has_reported
                                    and self.watchdog.is_spinning):
                found.append(self.describe.hang(hang, ending.reason,
                                                transcript.phase))
        elif ending.end is End.STOPPED:
            if not damaged and self.session.qemu.child.returncode == 0:
                found.append(symptoms.stopped(transcript.phase))
        elif not self.scenario.may_fail:
            found += self.refusals()
        return list({each.id: each for each in reversed(found)}.values())[::-1]

    def refusals(self) -> list[Symptom]:
        """A driver may refuse unusual hardware, but not the ordinary kind."""
        scenario, transcript = self.scenario, self.transcript
        probes = self.session.failed_probes()
        if self.ending.status == NOT_SUPPORTED and not scenario.own_test:
            for fault in filter(CAPABILITY.search, self.session.faults()):
                return [symptoms.ignored_capability(fault)]
        if probes and (scenario.own_test or not transcript.started):
            rules = self.bench.machine(self.job).properties(0).get("inject")
            if scenario.machine.hardware() == Machine() and not rules:
                return [symptoms.failed_probe(probes[0])]
            transcript.unsupported = transcript.unsupported or probes[0]
        elif (scenario.own_test and transcript.started
              and not transcript.breaches
              and self.ending.status not in (0, NOT_SUPPORTED, *NOT_RUNNABLE)):
            return [symptoms.failed_command(scenario, self.ending.status)]
        return []

    def outcome(self) -> tuple[Outcome, str]:
        """The outcome of a run that has no symptoms, and its reason."""
        transcript, ending = self.transcript, self.ending
        if ending.end is End.STOPPED:
            return Outcome.ERROR, "\n".join((ending.reason.partition(":\n")[0],
                                             self.guest.qemu_messages()))
        if self.scenario.may_fail and ending.status not in NOT_RUNNABLE:
            return Outcome.PASSED, ""
        if ending.status == NOT_SUPPORTED or (self.scenario.own_test
                                              and transcript.unsupported):
            return Outcome.UNSUPPORTED, (
                transcript.unsupported or "".join(list(transcript.output)[-1:])
                or f"it exited with status {NOT_SUPPORTED}")
        if ending.status or not transcript.started:
            return Outcome.ERROR, "\n".join((
                f"it exited with status {ending.status} while "
                f"{transcript.phase.value}", *transcript.output))
        return Outcome.PASSED, ""

    def evidence(self) -> list[tuple[str, str]]:
        hung = self.ending.end is End.HUNG
        messages = [match[0] for line in list(self.session.console.last)
                    if (match := FROM_DRIVER.match(message_of(line) or ""))
                    and match["driver"] not in PCI_CORE]
        pieces = {
            "Last steps": "\n".join(self.transcript.steps),
            "Output": "\n".join(self.transcript.output),
            "Functions": "\n".join(
                state.text() if hung else briefly(state)
                for state in self.states if not is_idle_vf(state)),
            "The driver's last messages": "\n".join(
                messages[-SHOWN_MESSAGES:])}
        return [(heading, text.strip()) for heading, text in pieces.items()
                if text.strip()]

    def run(self) -> Result:
        result = self.result
        self.ending = self.guest.exchange(
            f"{self.request()}\n".encode(errors="surrogateescape"),
            self.watchdog, self.take, self.look)
        self.look()
        result.started = self.transcript.started
        result.symptoms = self.find_symptoms()
        result.warnings = self.findings(errors=False)
        if result.symptoms:
            result.outcome, result.evidence = Outcome.FAILED, self.evidence()
        else:
            result.outcome, result.reason = self.outcome()
        return result

    def leaves_guest_usable(self) -> bool:
        """Lockdep and many warnings speak only once, even if allowed."""
        if (self.result.outcome not in (Outcome.PASSED, Outcome.UNSUPPORTED)
                or not self.transcript.clean or self.scenario.last
                or self.session.kernel_reports()):
            return False
        states = self.session.function_states()
        return (all(state.state == "GSV_STOP" for state in states)
                and not self.guest.monitor.absent())


def is_idle_vf(state: FunctionState) -> bool:
    """What such a function last ran may be from an earlier scenario."""
    return "/" in state.name and state.state == "GSV_STOP"


def briefly(state: FunctionState) -> str:
    lines = ["  context {context}, descriptor {index}: {text} ({outcome})"
             .format_map(each)
             for each in state.descriptors[-SHOWN_DESCRIPTORS:]]
    return "\n".join((f"{state.name} is in {state.state}"
                      + (", and last ran:" if lines else ""), *lines))
