# SPDX-License-Identifier: MIT
"""Pick the kernel's reports of bugs out of its console, and rank them."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .symbols import PRINTED, Location, Symbols, location_json

STAMP = re.compile(r"\[ *\d+\.\d+\](?:\[ *[TC]\d+\])? ?")
# The kinds are listed worst first. A panic mostly follows from one before it.
KINDS = ("kasan", "oops", "panic", "bug", "stall", "lockdep", "ubsan",
         "warning", "leak")
# The first of these that matches the start of a message gives its kind.
HEADLINES = {
    "kasan": r"BUG: KASAN",
    "oops": r"Oops|kernel BUG at|BUG: (kernel NULL|unable to handle|"
            r".*stack guard page)|Unable to handle kernel|Internal error: ",
    "panic": r"Kernel panic",
    "stall": r"(watchdog: )?BUG: (soft|workqueue) lockup|INFO: task .* blocked"
             r"|rcu: INFO: .*stall",
    "lockdep": r"WARNING: (?!CPU: |at |\S+:\d+ at ).*(lock|RCU)"
               r"|INFO: trying to register|\[ BUG: Invalid wait context",
    "bug": r"(watchdog: )?BUG[: ]|irq \d+: nobody cared",
    "ubsan": r"UBSAN: ",
    "warning": r"WARNING: ",
    "leak": r"kmemleak: \d+ new suspected"}
HEADLINE = re.compile("|".join(f"(?P<{kind}>{pattern})"
                               for kind, pattern in HEADLINES.items()))
# This line comes before a headline, with a message between the two.
CUT_HERE = re.compile(r"-+\[ cut here \]")
END_OF_TRACE = r"---\[ end trace"
LAST_LINES = {
    "kasan": r"={60}", "oops": END_OF_TRACE, "warning": END_OF_TRACE,
    "ubsan": END_OF_TRACE, "leak": r"kmemleak",
    # A panic goes on to list every task.
    "panic": r"</TASK>|Sending NMI|task:|Kernel Offset"}
END_OF_STACK = r"</TASK>"
# On arm64 a stack has this heading, and no mark at its end.
UNMARKED_STACK = "Call trace:"
FRAME = re.compile(
    r"(RIP: \w+:)?[\w.]+\+0x\w+/0x\w+( \[.*\])?( \([A-Z]+\))?$|0x\w+$")
# These parts of a headline differ from one run to the next.
VARYING = re.compile(
    r"CPU: \d+ PID: \d+ |, CPU#.*|\+0x\w+/0x\w+|\[#\d+\].*|(?<=Oops:) \d{4}"
    r"| \w{16}(?= \[#)| at virtual address \w+"
    r"|,? (for )?(non-canonical )?address:? \w+:?( \d{4})?| pfn:\w+"
    r"|(?<=:)\d+(?= blocked)|(?<=\w)/\d+(/0x\w+)?|(?<=kmemleak:) \d+"
    r"| - CPU#.*")
# The unwinder marks what it has only come across on the stack.
UNRELIABLE = re.compile(r"\? \S")
MAX_LINES = 250
MAX_PER_KIND = 16


def message_of(line: str) -> str | None:
    """A line of the console without its time, if the kernel printed it."""
    stamp = STAMP.search(line)
    return line[stamp.end():].strip() if stamp else None


@dataclass
class KernelReport:
    kind: str
    # The title is the same each time that one bug is reported.
    title: str
    lines: list[str]
    # This is the first line of a module's source in the report.
    location: Location | None
    count: int

    def text(self) -> str:
        return "\n".join(self.lines)

    def summary(self) -> str:
        where = f", at {self.location}" if self.location else ""
        times = f", {self.count} times" if self.count > 1 else ""
        return f"{self.title}{where}{times}"

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"location": location_json(self.location)}


@dataclass
class Draft:
    """A report as the console has it."""

    kind: str = "warning"
    headline: str = ""
    lines: list[str] = field(default_factory=list)

    def title(self) -> str:
        headline = self.headline or message_of(self.lines[:2][-1]) or ""
        title = " ".join(VARYING.sub("", headline).split()).rstrip(":")
        pc = re.search(r"(?:RIP: \w+:|pc : )([\w.]+)\+", "\n".join(self.lines))
        return f"{title} in {pc[1]}" if pc and self.kind == "oops" else title

    def identity(self) -> tuple[str, str, str]:
        frame = PRINTED.search("\n".join(self.lines))
        return self.kind, self.title(), frame[0] if frame else ""

    def takes(self, kind: str, message: str) -> bool:
        """Whether a headline belongs to this report, and starts no other."""
        return not self.headline or (
            kind == self.kind == "oops"
            and message.startswith(("Oops", "Internal error")))

    def ends_before(self, message: str) -> bool:
        """Whether the report has ended with a stack that has no end mark."""
        return (self.kind in ("panic", *(KINDS - LAST_LINES.keys()))
                and not FRAME.match(message)
                and any(line.endswith(UNMARKED_STACK) for line in self.lines))


class KernelReports:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.draft: Draft | None = None
        self.kept: dict[tuple[str, str, str], Draft] = {}
        self.counts: Counter[tuple[str, str, str]] = Counter()

    def take(self, line: str) -> None:
        if (message := message_of(line)) is None or UNRELIABLE.match(message):
            return
        if self.draft and self.draft.ends_before(message):
            self.finish()
        if CUT_HERE.match(message):
            self.finish()
            self.draft = Draft()
        elif match := HEADLINE.match(message):
            kind = next(kind for kind in HEADLINES if match[kind])
            if not self.draft or not self.draft.takes(kind, message):
                self.finish()
                self.draft = Draft()
            if not self.draft.headline:
                self.draft.kind, self.draft.headline = kind, message
        if draft := self.draft:
            draft.lines.append(line)
            if len(draft.lines) >= MAX_LINES or re.match(
                    LAST_LINES.get(draft.kind, END_OF_STACK), message):
                self.finish()

    def finish(self) -> None:
        """A flood of one kind leaves room for the others."""
        if draft := self.draft:
            key = draft.identity()
            if key in self.kept or MAX_PER_KIND > sum(
                    each.kind == draft.kind for each in self.kept.values()):
                self.kept.setdefault(key, draft)
                self.counts[key] += 1
        self.draft = None

    def all(self) -> list[KernelReport]:
        """The reports with source lines: the worst first, then the oldest."""
        drafts, counts = dict(self.kept), Counter(self.counts)
        if self.draft:
            drafts.setdefault(self.draft.identity(), self.draft)
            counts[self.draft.identity()] += 1
        return sorted((
            KernelReport(draft.kind, draft.title(),
                         list(map(self.symbols.annotate, draft.lines)),
                         self.symbols.first_printed(draft.lines), counts[key])
            for key, draft in drafts.items()),
            key=lambda report: KINDS.index(report.kind))

    def forget(self) -> None:
        self.draft = None
        self.kept.clear()
        self.counts.clear()
