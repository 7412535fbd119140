# SPDX-License-Identifier: MIT
"""Write the functions' events in the trace-event format that Perfetto opens.

A function is a process of the trace, and each of its contexts a thread. Events
are written as they come, so only unfinished descriptors stay in memory.
"""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import IO, Any

from ..messages import say
from .device_state import ANY_INDEX
from .events import Event

# The trace's thread 1 is the function itself, and context N is thread N + 2.
FUNCTION_THREAD, FIRST_CONTEXT_THREAD = 1, 2
MAX_BYTES = 1 << 30
KEPT_DOORBELLS = 4096
# A context or a function that is in one of these states has no work in hand.
AT_REST = ("CXTV_STOP_SW", "CXTV_STOP_FN", "CXTV_ERR_FN", "GSV_STOP",
           "GSV_ERROR")
# Each of these events is a mark on its track, with this name.
MARKS = {
    "doorbell": "doorbell", "interrupt": "interrupt {vector}",
    "register-write": "write {register}", "state": "{state}", "reset": "reset",
    "page-request": "page request", "page-response": "page response",
    "fault": "fault", "guest-error": "ignored access",
    "finding": "{severity} {id}"}
NOT_SHOWN = ("event", "function", "time", "context", "site", "detail", "field",
             "rule")


@dataclass
class Descriptor:
    text: str
    rung: int
    taken: int


@dataclass
class Track:
    pid: int
    context: int | None
    # These are the values and times of doorbells whose work is yet to come.
    doorbells: deque[tuple[int, int]] = field(
        default_factory=lambda: deque(maxlen=KEPT_DOORBELLS))
    in_flight: dict[int, Descriptor] = field(default_factory=dict)
    last_completion: int = 0

    @property
    def tid(self) -> int:
        if self.context is None:
            return FUNCTION_THREAD
        return FIRST_CONTEXT_THREAD + self.context

    def ring(self, value: int, now: int) -> None:
        """A doorbell that names no index counts only until the next one."""
        if self.doorbells and self.doorbells[-1][0] == ANY_INDEX:
            self.doorbells.pop()
        self.doorbells.append((value, now))

    def take(self, index: int, text: str, now: int) -> None:
        """The first doorbell whose value is past a descriptor announced it."""
        while self.doorbells and self.doorbells[0][0] <= index:
            self.doorbells.popleft()
        rung = min(self.doorbells[0][1], now) if self.doorbells else now
        self.in_flight.setdefault(index, Descriptor(text, rung, now))


def shown(value: Any) -> Any:
    """A viewer would round a large number, which is likely an address."""
    if isinstance(value, list):
        return list(map(str, value))
    return hex(value) if isinstance(value, int) and value >> 32 else value


class Timeline:
    """Any thread may add events, as those of two linked guests do."""

    def __init__(self, file: IO[str]) -> None:
        self.file = file
        self.lock = threading.Lock()
        self.restart_clock()
        self.functions: dict[str, dict[int | None, Track]] = {}
        self.written = 0
        self.descriptors = 0
        self.closed = False
        self.error: OSError | None = None

    def restart_clock(self) -> None:
        """The trace's time 0 is now. The device reads the same clock."""
        self.start = time.monotonic_ns()

    def write(self, text: str) -> None:
        """A full disk must not stop the reading of events, and so QEMU."""
        try:
            self.written += self.file.write(text)
        except OSError as error:
            self.error = error

    def emit(self, track: Track, phase: str, name: str, when: int,
             **more: Any) -> None:
        self.write((",\n" if self.written else "[\n") + json.dumps({
            "ph": phase, "name": name, "pid": track.pid, "tid": track.tid,
            "ts": (when - self.start) / 1000, **more}))

    def track(self, function: str, context: int | None) -> Track:
        if function not in self.functions:
            own = Track(len(self.functions) + 1, None)
            self.functions[function] = {None: own}
            self.name(own, "process_name", function)
            self.name(own, "thread_name", "function")
        tracks = self.functions[function]
        if context not in tracks:
            tracks[context] = Track(tracks[None].pid, context)
            self.name(tracks[context], "thread_name", f"context {context}")
        return tracks[context]

    def name(self, track: Track, what: str, name: str) -> None:
        self.emit(track, "M", what, self.start, args={"name": name})

    def complete(self, track: Track, index: int, outcome: str,
                 now: int) -> None:
        """Slices of a thread may not overlap, but asynchronous ones may."""
        if not (descriptor := track.in_flight.pop(index, None)):
            return
        args = {"index": index, "descriptor": descriptor.text,
                "outcome": outcome}
        # Slices that touched could overlap once a viewer has rounded them.
        began = min(max(descriptor.taken, track.last_completion + 1), now)
        track.last_completion = now
        self.emit(track, "X", descriptor.text.partition(" ")[0], began,
                  dur=(now - began) / 1000, cat="descriptor", args=args)
        self.descriptors += 1
        name = f"context {track.context}: doorbell to completion"
        self.emit(track, "b", name, descriptor.rung, cat="descriptor",
                  id2={"local": hex(self.descriptors)}, args=args)
        self.emit(track, "e", name, now, cat="descriptor",
                  id2={"local": hex(self.descriptors)})

    def end_work(self, track: Track, outcome: str, now: int) -> None:
        for index in list(track.in_flight):
            self.complete(track, index, outcome, now)
        track.doorbells.clear()

    def draw(self, event: Event, function: str) -> None:
        kind, now = event["event"], event["time"]
        track = self.track(function, event.get("context"))
        if kind == "doorbell":
            track.ring(event["value"], now)
        elif kind == "descriptor":
            track.take(event["index"], event["text"], now)
        elif kind == "completion":
            self.complete(track, event["index"],
                          "failed" if event["failed"] else "completed", now)
        elif kind == "reset" or event.get("state") in AT_REST:
            for each in (self.functions[function].values()
                         if track.context is None else [track]):
                self.end_work(each, "dropped", now)
        if kind in MARKS:
            self.emit(track, "i", MARKS[kind].format_map(event), now, s="t",
                      cat=kind, args={key: shown(value)
                                      for key, value in event.items()
                                      if key not in NOT_SHOWN})

    def add(self, event: Event, prefix: str = "") -> None:
        """The prefix tells apart the functions of two guests."""
        with self.lock:
            if not self.closed and self.written < MAX_BYTES:
                self.draw(event, prefix + event["function"])

    def close(self) -> None:
        with self.lock:
            self.closed = True
            if self.written >= MAX_BYTES:
                say(f"the timeline ends early, at {MAX_BYTES >> 30} GiB")
            for tracks in self.functions.values():
                for track in tracks.values():
                    self.end_work(track, "unfinished", time.monotonic_ns())
            self.write("\n]\n" if self.written else "[]\n")
        if self.error:
            raise self.error
