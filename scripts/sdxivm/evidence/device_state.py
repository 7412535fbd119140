# SPDX-License-Identifier: MIT
"""What a function is doing, and why a driver might wait for it in vain."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .events import Event, EventLog
from .symbols import Location, location_json

SHOWN_CONTEXTS = 16
SHOWN_HISTORY = 8
SHOWN_CAUSES = 6
# A doorbell with this value says only that there may be work.
ANY_INDEX = (1 << 64) - 1
# A context that waits for one of these has nothing in hand.
IDLE = ("a doorbell", "a start")
# The keys are the engine's words for what a context waits for.
ADVICE = {
    "the valid bit, then a doorbell":
        "Write_Index covers descriptor {index}, but its valid bit was clear "
        "at the last doorbell: set the bit, and then ring",
    "a page":
        "it waits for a page that the guest has not supplied: see to the "
        "IOMMU's page requests",
    "the end of an injected hold": "an inject rule holds descriptor {index}",
    "the end of an injected delay": "an inject rule delays its descriptor",
    "its turn": "it is still at work"}


@dataclass(frozen=True)
class RegisterWrite:
    register: str
    value: int
    location: Location | None

    def __str__(self) -> str:
        where = f" at {self.location}" if self.location else ""
        return f"{self.register} <- {self.value:#x}{where}"


@dataclass
class FunctionState:
    name: str
    # These are the values of the properties "status", "history" and "inject".
    status: dict[str, Any]
    history: dict[str, Any]
    inject: str
    register_writes: list[RegisterWrite]
    # These are its last faults and ignored accesses.
    complaints: list[Event]

    @classmethod
    def of(cls, name: str, status: dict[str, Any], history: dict[str, Any],
           inject: str, log: EventLog) -> "FunctionState":
        writes = [RegisterWrite(write["register"], write["value"], next(
            iter(log.stack_of(write.get("site"))), None))
            for write in history["register-writes"]]
        return cls(name, status, history, inject, writes,
                   list(log.complaints.get(name, ())))

    @property
    def state(self) -> str:
        return str(self.status["state"])

    @property
    def contexts(self) -> list[dict[str, Any]]:
        return list(self.status["contexts"])

    @property
    def descriptors(self) -> list[dict[str, Any]]:
        return list(self.history["descriptors"])

    @property
    def doorbells(self) -> dict[int, int]:
        """The last value that each context was rung with."""
        return {each["context"]: each["value"]
                for each in self.history["doorbells"]}

    def is_unused(self) -> bool:
        return self.state == "GSV_STOP" and not (self.register_writes
                                                 or self.doorbells)

    def last_fault(self, context: int | None) -> str:
        faults = [each["message"] for each in self.complaints
                  if each["event"] == "fault"
                  and context in (None, each.get("context"))]
        return f" ({faults[-1]})" if faults else ""

    def function_causes(self) -> Iterator[str]:
        if not self.status["bus-master"] and self.state != "GSV_STOP":
            yield ("bus mastering is off, so the function cannot reach "
                   "memory: call pci_set_master()")
        if self.state == "GSV_ERROR":
            yield (f"the function has failed{self.last_fault(None)}, and runs "
                   "nothing until it is reset")
        elif self.state == "GSV_STOP" and not self.is_unused():
            yield ("the function is stopped, and runs nothing until "
                   "GSRV_ACTIVE is written to MMIO_CTL0")
        elif self.state not in ("GSV_STOP", "GSV_ACTIVE"):
            yield f"the function has not got past {self.state}"

    def context_causes(self) -> Iterator[str]:
        doorbells = self.doorbells
        for context in self.contexts:
            number, waits = context["context"], context["waiting-for"]
            if (rung := doorbells.pop(number, 0)) == ANY_INDEX:
                rung = 0
            if context["state"] == "CXTV_ERR_FN":
                yield (f"context {number} has failed{self.last_fault(number)}"
                       ", and what follows in its ring will not complete")
            elif waits not in IDLE:
                yield f"context {number}: " + ADVICE.get(
                    waits, "it waits for {waits}").format(
                        index=context["read-index"], waits=waits)
            elif waits == "a start" and rung > context["read-index"]:
                yield (f"context {number} was rung for more work, but is in "
                       f"{context['state']}: start it")
            elif waits == "a doorbell" and rung > context["write-index"]:
                yield (f"context {number} was rung with {rung}, but its "
                       f"Write_Index was {context['write-index']}: advance "
                       "that before the doorbell")
        for number in doorbells if self.state == "GSV_ACTIVE" else ():
            yield (f"context {number} was rung, but has not been started: "
                   "check its tables and its CXT_STS.state")

    def interrupt_causes(self) -> Iterator[str]:
        for vector in self.history["pending-vectors"]:
            yield f"vector {vector} has an interrupt pending, but is masked"
        if not self.history["msix-enabled"] and any(
                each["text"].startswith("INTR") for each in self.descriptors):
            yield "an INTR has run, but MSI-X is not enabled"
        if "drop-irq" in self.inject.lower():
            yield "an inject rule drops interrupts"

    def idle_cause(self) -> Iterator[str]:
        if self.state != "GSV_ACTIVE":
            return
        last = self.descriptors[-1]["text"] if self.descriptors else "INTR"
        yield ("the function has done all that it was rung for. If the driver "
               "waits for it, a doorbell is missing" + (
                   "" if last.startswith("INTR") else
                   ", or an INTR: no completion interrupts by itself"))

    def causes(self) -> list[str]:
        """Why a driver may be waiting, with the likeliest reason first."""
        return [*self.function_causes(), *self.context_causes(),
                *self.interrupt_causes()] or list(self.idle_cause())

    def text(self) -> str:
        lines = [f"{self.name} is in {self.state}"]
        lines += [f"  Likely cause: {cause}."
                  for cause in self.causes()[:SHOWN_CAUSES]]
        contexts = sorted(self.contexts, key=lambda each: (
            each["waiting-for"] in IDLE and each["state"] != "CXTV_ERR_FN"))
        lines += ["  Context {context}: {state}, Read_Index {read-index}, "
                  "Write_Index {write-index}, waiting for {waiting-for}"
                  .format_map(each) for each in contexts[:SHOWN_CONTEXTS]]
        if len(contexts) > SHOWN_CONTEXTS:
            lines.append(f"  ... and {len(contexts) - SHOWN_CONTEXTS} more")
        for title, entries in {
                "Last descriptors": [
                    "context {context}, descriptor {index}: {text} ({outcome})"
                    .format_map(each) for each in self.descriptors],
                "Last register writes": list(map(str, self.register_writes))
        }.items():
            if entries:
                lines.append(f"  {title}:")
                lines += [f"    {each}" for each in entries[-SHOWN_HISTORY:]]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return {"function": self.name, "causes": self.causes(), **self.status,
                **self.history, "register-writes": [
                    vars(write) | {"location": location_json(write.location)}
                    for write in self.register_writes]}
