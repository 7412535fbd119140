# SPDX-License-Identifier: MIT
"""Explain a hang, from the functions' state and the kernel's list of tasks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .device_state import FunctionState
from .kernel_reports import FRAME, message_of
from .symbols import PRINTED, Location, Symbols, location_json

# A panic prints the first of these for each CPU, and the second for each task.
ON_CPU = re.compile(r"CPU: (?P<cpu>\d+) .*PID: (?P<pid>\d+) "
                    r"Comm: (?P<name>.*?) (Not tainted|Tainted|Kdump)")
LISTED = re.compile(r"task:(?P<name>.*?) +state:(?P<state>\S).* pid:"
                    r"(?P<pid>\d+) +(tgid:(?P<tgid>\d+) +)?ppid:(?P<ppid>\d+)")
# These frames show that a CPU is only answering our request for its stack.
OUR_INTERRUPT = re.compile(
    r"(exc_nmi|sysrq_handle_crash|nmi_cpu_backtrace)\+")
# x86 and arm64 mark the frame that an exception has interrupted like this.
INTERRUPTED = re.compile(r"^RIP: | \(P\)$")
SCHEDULER = re.compile(r"(__schedule|__switch_to\w*)\+")
SYSTEM_CALL = re.compile(r"__\w+?_sys_(\w+)\+")
INIT, KTHREADD = 1, 2
SHOWN_TASKS = 8
SHOWN_FRAMES = 16


@dataclass
class Task:
    name: str
    pid: int
    # This is "running on CPU n", "runnable", "blocked" or "asleep".
    state: str
    # This is set for a process of the user's.
    is_command: bool
    frames: list[str] = field(default_factory=list)
    location: Location | None = None

    def in_module(self) -> bool:
        return any(map(PRINTED.search, self.frames))

    def is_suspect(self) -> bool:
        """Any task on a CPU is, but for the idle one, whose PID is 0."""
        return self.in_module() or self.state == "blocked" or (
            self.state.startswith("running") and self.pid != 0)

    def text(self) -> str:
        return "\n".join((
            f"{self.name} (PID {self.pid}) is {self.state}"
            + (f" at {self.location}" if self.location else ""),
            *(f"    {frame}" for frame in self.frames[:SHOWN_FRAMES])))

    def summary(self) -> str:
        call = SYSTEM_CALL.search("\n".join(self.frames))
        return (f"{self.name} (PID {self.pid}) is {self.state}"
                + (f" in {call[1]}()" if call else ""))


def split_tasks(lines: Iterable[str]) -> Iterator[Task]:
    task = None
    for message in filter(None, map(message_of, lines)):
        if match := ON_CPU.match(message):
            yield (task := Task(match["name"], int(match["pid"]),
                                f"running on CPU {match['cpu']}", False))
        elif match := LISTED.match(message):
            state = {"D": "blocked", "R": "runnable"}.get(match["state"])
            yield (task := Task(
                match["name"], int(match["pid"]), state or "asleep",
                int(match["ppid"]) not in (0, KTHREADD)
                and int(match["tgid"] or 0) != INIT))
        elif task and INTERRUPTED.search(message) and any(
                map(OUR_INTERRUPT.match, task.frames)):
            task.frames = [message]
        elif task and FRAME.match(message) and not SCHEDULER.match(message):
            task.frames.append(message)


@dataclass
class Hang:
    functions: list[FunctionState]
    # These tasks are blocked, on a CPU or in a module, which come first.
    tasks: list[Task]
    # The user's other processes are merely waiting.
    waiting: list[Task]
    qemu_is_stuck: bool = False

    @classmethod
    def of(cls, functions: list[FunctionState], console: Iterable[str],
           symbols: Symbols) -> "Hang":
        """console has the lines of a panic that lists all tasks."""
        # A task on a CPU is listed again, without the instruction it was at.
        found: dict[tuple[int, str], Task] = {}
        for task in list(split_tasks(console)):
            found.setdefault((task.pid, task.name), task)
        tasks = sorted(filter(Task.is_suspect, found.values()),
                       key=lambda task: not task.in_module())
        for task in tasks[:SHOWN_TASKS]:
            task.location = symbols.first_printed(task.frames)
            task.frames = list(map(symbols.annotate, task.frames))
        # The kernel's own modules, such as dmatest, have no source lines.
        tasks.sort(key=lambda task: not (task.location and task.location.file))
        return cls(functions, tasks, [
            task for task in found.values()
            if task.is_command and task not in tasks])

    @property
    def location(self) -> Location | None:
        """The line of a module at which the guest is stuck, if any."""
        return self.tasks[0].location if self.tasks else None

    def text(self) -> str:
        if self.qemu_is_stuck:
            return "QEMU itself is stuck: its monitor does not answer."
        parts = [task.text() for task in self.tasks[:SHOWN_TASKS]]
        if len(self.tasks) > SHOWN_TASKS:
            parts.append(f"... and {len(self.tasks) - SHOWN_TASKS} more tasks")
        parts += [task.summary() for task in self.waiting[:SHOWN_TASKS]]
        parts += [function.text() for function in self.functions]
        return "\n".join(parts)

    def as_json(self) -> dict[str, Any]:
        return {"location": location_json(self.location),
                "qemu_is_stuck": self.qemu_is_stuck,
                "functions": [each.as_json() for each in self.functions],
                "tasks": [{"name": task.name, "pid": task.pid,
                           "state": task.state, "frames": task.frames,
                           "location": location_json(task.location)}
                          for task in (*self.tasks, *self.waiting)]}
