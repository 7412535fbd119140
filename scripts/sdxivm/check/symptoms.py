# SPDX-License-Identifier: MIT
"""Turn each kind of evidence into a symptom.

A symptom's ID decides which runs count as showing one bug. So it holds what
stays the same for one cause: no address, no count and no line number.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..evidence.findings import Finding
from ..evidence.hang import Hang
from ..evidence.kernel_reports import KernelReport, message_of
from ..evidence.symbols import PRINTED, Symbols
from .results import Kind, Phase, Symptom
from .scenarios import Promise, Scenario
from .text import slug
from .transcript import Breach

MANUAL = "docs/check.md#what-counts-as-a-bug"
KERNEL_DOCS = "Linux's Documentation/"
NO_CRASH = Promise("A driver never crashes the kernel.", MANUAL)
NO_WARNING = Promise("A driver never gives the kernel cause to warn.",
                     f"{KERNEL_DOCS}process/coding-style.rst, section 22")
NO_HANG = Promise("Every call to a driver returns, whatever the device does.",
                  MANUAL)
BINDS = Promise("A driver binds to an ordinary function.", MANUAL)
CAPABILITIES = Promise("A driver uses only what the function's capability "
                       "registers offer.", MANUAL)
KERNEL_PROMISES = {
    "kasan": Promise("A driver touches only memory that is allocated to it.",
                     f"{KERNEL_DOCS}dev-tools/kasan.rst"),
    "oops": NO_CRASH, "panic": NO_CRASH, "stall": NO_HANG,
    "lockdep": Promise("A driver takes its locks in one order, and only where "
                       "they are safe.",
                       f"{KERNEL_DOCS}locking/lockdep-design.rst")}
# Some reports are told apart by their text, and not by their kind.
TEXT_PROMISES = {
    "DMA-API: ": Promise("A driver keeps the rules of the DMA API.",
                         f"{KERNEL_DOCS}core-api/dma-api.rst"),
    "sleeping function called|scheduling while atomic": Promise(
        "A driver does not sleep in atomic context.",
        f"{KERNEL_DOCS}kernel-hacking/hacking.rst")}
# These parts of a report say nothing about the driver.
NOISE = re.compile(r"R(AX|DX|BP|SP|10|13): |[CDFG][SR]\d?: |PKRU|Code: "
                   r"|</?TASK>|Hardware name|Modules linked|Tainted: "
                   r"|={60}|---|x\d+ ?: |pstate: |sp : ")
END_OF_INTEREST = re.compile(r"The buggy address belongs to the (physical|v)"
                             r"|irq event stamp")
REPORT_LINES = 80
CLIENT_MODULE = "sdxi_check"


def plain(markdown: str) -> str:
    return markdown.replace("`", "")


def abridged(lines: Iterable[str]) -> str:
    kept = []
    for line in lines:
        message = message_of(line) or ""
        if END_OF_INTEREST.match(message):
            break
        if not NOISE.match(message):
            kept.append(message)
    return "\n".join(kept[:REPORT_LINES]).strip()


@dataclass(frozen=True)
class Describer:
    symbols: Symbols
    # These are the names of the driver's modules.
    drivers: Collection[str]
    promises: Mapping[str, Promise]

    def in_driver(self, lines: Iterable[str]) -> list[re.Match[str]]:
        """The driver's frames in a printed stack, innermost first."""
        return [frame for line in lines for frame in PRINTED.finditer(line)
                if frame[4] in self.drivers]

    def function(self, frames: Sequence[re.Match[str]]) -> list[str]:
        """The first frame's function, less a suffix such as .cold, if any."""
        return [frame[1].partition(".")[0] for frame in frames[:1]]

    def at(self, frames: Sequence[re.Match[str]]) -> str:
        place = self.symbols.first_printed(frame.string for frame in frames)
        return f", at {place}" if place else ""

    def finding(self, finding: Finding, phase: Phase) -> Symptom:
        where = f", at {finding.location}" if finding.location else ""
        return Symptom(
            f"finding:{finding.id}", Kind.FINDING,
            f"the function found {finding.id}",
            Promise(plain(finding.rule), f"docs/findings.md#{finding.id}"),
            finding.detail + where, (("Finding", finding.text()),), phase)

    def kernel_report(self, report: KernelReport, phase: Phase) -> Symptom:
        frames = self.in_driver(report.lines)
        title = re.sub(r" ?\[[^]]*\]|\S+:\d+( at)?|\.\w+(\.\d+)?\b", "",
                       report.title)
        text = report.text()
        words = [report.kind, *self.function(frames)]
        if report.kind == "lockdep" or not frames:
            words = [report.kind, slug(title.partition(": ")[2] or title)]
        # Freed memory may be used in many places, but it was freed in one.
        freeing = text.partition("Freed by task")[2].split("\n[")
        if report.kind == "kasan" and self.in_driver(freeing):
            words = ["use-after-free", *self.function(self.in_driver(freeing))]
        headline, where = report.title, self.at(frames)
        access = text.partition("Allocated by task")[0]
        if words[0] == "kasan" and f"[{CLIENT_MODULE}]" in access and (
                not self.in_driver(access.split("\n["))):
            # A client touches nothing of the driver's but a channel's parts.
            words = ["kasan", "channel"]
            headline = "a channel or a descriptor is freed under its client"
            where = where and f", in memory that was allocated{where[1:]}"
        promise = next(
            (promise for pattern, promise in TEXT_PROMISES.items()
             if re.search(pattern, text)),
            KERNEL_PROMISES.get(report.kind, NO_WARNING))
        # A warning's own message comes before its headline.
        first = abridged(report.lines).partition("\n")[0]
        said = first if report.kind == "warning" and not first.startswith(
            "WARNING") else report.title
        return Symptom(
            ":".join(("kernel", *words)), Kind.KERNEL, headline, promise,
            f"The kernel reported \"{said}\"{where}",
            (("Kernel report", abridged(report.lines)),), phase)

    def breach(self, breach: Breach, scenario: Scenario) -> Symptom:
        key = breach.key
        if key == "-":
            key = scenario.name.partition("@")[0]
        promise = self.promises.get(key, scenario.promise)
        happened = PRINTED.sub(lambda frame: str(
            self.symbols.first_printed([frame[0]]) or frame[0]), breach.text)
        words = ["broken", key, *self.function(self.in_driver([breach.text]))]
        return Symptom(":".join(words), Kind.BROKEN,
                       promise.title or f"{key} fails", promise, happened, (),
                       breach.phase)

    def hang(self, hang: Hang, reason: str, phase: Phase) -> Symptom:
        stacks = sorted(
            ((not task.state.startswith("running"), task.state == "asleep",
              self.function(frames), frames) for task in hang.tasks
             if (frames := self.in_driver(task.frames))),
            key=lambda each: each[:3])
        name, where = phase.name.lower(), ""
        if stacks:
            waits, _, _, frames = stacks[0]
            # A task that spins is caught anywhere in its loop.
            [name] = self.function(frames if waits else frames[::-1])
            where = self.at(frames)
        return Symptom(
            f"hang:{name}", Kind.HANG,
            f"a hang in {name}()" if stacks else f"a hang while {phase.value}",
            NO_HANG, reason.capitalize() + where,
            (("Tasks", Hang([], hang.tasks, hang.waiting).text()),), phase)


def stopped(phase: Phase) -> Symptom:
    return Symptom("kernel:stopped", Kind.KERNEL, "the guest stopped",
                   NO_CRASH, "The guest reset or stopped, with no report", (),
                   phase)


def failed_probe(failure: str) -> Symptom:
    return Symptom("broken:probe", Kind.BROKEN, "the probe failed", BINDS,
                   failure[:1].upper() + failure[1:], (), Phase.LOAD)


def ignored_capability(fault: str) -> Symptom:
    return Symptom("broken:capabilities", Kind.BROKEN,
                   "the driver uses what the function lacks", CAPABILITIES,
                   f'The function reported "{fault}"')


def failed_command(scenario: Scenario, status: int) -> Symptom:
    return Symptom("broken:command", Kind.BROKEN, "the command failed",
                   scenario.promise, f"It exited with status {status}")
