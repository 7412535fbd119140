# SPDX-License-Identifier: MIT
"""Follow the functions' stream of events, which docs/events.md describes."""

import base64
import json
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from .code import Frame
from .findings import Finding, Findings, Stack
from .symbols import Location, Symbols

Event = dict[str, Any]

MAX_SITES = 1 << 14
KEPT_COMPLAINTS = 8


class Site:
    """The calls that made an access. Most sites are never looked up."""

    def __init__(self, event: Event) -> None:
        self.frames = [Frame(frame["address"], frame["code-address"],
                             base64.b64decode(frame["code"]))
                       for frame in event["frames"]]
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
        # These stacks of each function belong to its next finding.
        self.stacks: dict[str, list[Event]] = defaultdict(list)

    def take(self, line: bytes) -> None:
        try:
            event = json.loads(line)
        except ValueError:
            return  # A QEMU that is killed can leave half a line.
        match event["event"]:
            case "site":
                self.add_site(event)
            case "stack":
                self.stacks[event["function"]].append(event)
            case "fault" | "guest-error":
                self.complaints[event["function"]].append(event)
            case "finding":
                stacks = self.stacks.pop(event["function"], [])
                if event["id"] in self.findings.allowed:
                    return
                event["stack"] = self.stack_of(event.get("site"))
                self.add_finding(event, stacks)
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

    def read_stack(self, event: Event) -> Stack:
        """The sites show where each module is, or was until lately."""
        landmarks = dict.fromkeys(
            frame for site in reversed(self.sites.values())
            for frame in site.frames)
        return Stack(event["title"], [
            location for address in event["addresses"]
            for location in self.symbols.returns_to(address, landmarks)])

    def add_finding(self, event: Event, stacks: list[Event]) -> None:
        if self.findings.count_repeat(event["id"], event["stack"]):
            return
        finding = Finding(
            event["id"], event["severity"], event["function"],
            event.get("context"), event.get("index"), event["message"],
            event["detail"], event["field"], event["rule"], event["fix"],
            event["stack"], list(map(self.read_stack, stacks)))
        self.findings.add(finding)
        self.announce(finding.text())

    def forget(self) -> None:
        self.findings.by_check.clear()
        self.complaints.clear()
