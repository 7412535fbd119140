# SPDX-License-Identifier: MIT
"""Follow the functions' stream of events, which docs/events.md describes."""

import base64
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable
from itertools import dropwhile
from typing import Any

from .code import Frame
from .findings import Finding, Findings, Stack
from .symbols import Location, Symbols

Event = dict[str, Any]

# A recorded stack starts with these functions, which tell the user nothing.
ALLOCATOR_INSIDES = re.compile(r"kasan_|poison_|trace_mm_|frozen_pages|_mpol$|"
                               r"_pages_ok$|^___")
MAX_SITES = 1 << 14
KEPT_COMPLAINTS = 8


def read_frame(frame: Event) -> Frame:
    return Frame(frame["address"], frame.get("code-address", 0),
                 base64.b64decode(frame.get("code", "")))


class Site:
    """The calls that made an access. Most sites are never looked up."""

    def __init__(self, event: Event) -> None:
        self.frames = list(map(read_frame, event["frames"]))
        self.stack: list[Location] | None = None


class EventLog:
    def __init__(self, symbols: Symbols,
                 announce: Callable[[str], None]) -> None:
        """announce() gets the text of each new finding."""
        self.symbols = symbols
        self.announce = announce
        self.findings = Findings()
        # This gets every event. A finding's has its "stack" added.
        self.observer: Callable[[Event], None] | None = None
        self.sites: dict[int, Site] = {}
        # These are the last faults and ignored accesses of each function.
        self.complaints: dict[str, deque[Event]] = defaultdict(
            lambda: deque(maxlen=KEPT_COMPLAINTS))

    def take(self, line: bytes) -> None:
        try:
            event = json.loads(line)
        except ValueError:
            return  # A QEMU that is killed can leave half a line.
        match event["event"]:
            case "site":
                self.add_site(event)
            case "allocation":
                self.add_allocation(event)
            case "fault" | "guest-error":
                self.complaints[event["function"]].append(event)
            case "finding":
                if event["id"] in self.findings.allowed:
                    return
                event["stack"] = self.stack_of(event.get("site"))
                self.add_finding(event)
        if self.observer:
            self.observer(event)

    def add_site(self, event: Event) -> None:
        self.sites.pop(event["site"], None)
        self.sites[event["site"]] = Site(event)
        if len(self.sites) > MAX_SITES:
            del self.sites[next(iter(self.sites))]

    def stack_of(self, number: int | None) -> list[Location]:
        if not number or not (site := self.sites.get(number)):
            return []
        if site.stack is None:
            site.stack = self.symbols.stack(site.frames)
        return site.stack

    def read_stack(self, title: str, frames: list[Event]) -> Stack:
        """The sites show where a module was, if it has gone since."""
        landmarks = dict.fromkeys(
            frame for site in reversed(self.sites.values())
            for frame in site.frames)
        locations = (location for frame in map(read_frame, frames)
                     for location in self.symbols.call(frame, landmarks))
        return Stack(title, list(dropwhile(
            lambda location: not location.module
            and ALLOCATOR_INSIDES.search(location.function), locations)))

    def add_allocation(self, event: Event) -> None:
        """The guest has said who allocated and freed a finding's memory."""
        finding = self.findings.find(event["id"],
                                     self.stack_of(event.get("site")))
        stacks = [self.read_stack(name.replace("-", " "), event[name])
                  for name in ("allocated-by", "freed-by") if event[name]]
        if finding and finding.add_stacks(stacks):
            subject = event["message"].removesuffix(event["detail"])
            self.announce("\n".join((
                f"{event['function']}: {subject}that memory was",
                *(stack.text() for stack in stacks))))

    def add_finding(self, event: Event) -> None:
        if self.findings.count_repeat(event["id"], event["stack"]):
            return
        finding = Finding(
            event["id"], event["severity"], event["function"],
            event.get("context"), event.get("index"), event["message"],
            event["detail"], event["field"], event["rule"], event["fix"],
            event["stack"], [])
        self.findings.add(finding)
        self.announce(finding.text())

    def forget(self) -> None:
        self.findings.by_check.clear()
        self.complaints.clear()
