# SPDX-License-Identifier: MIT
"""Run jobs one after another, in one guest for as long as that stays sound."""

import threading
import time
from collections import Counter

from ..guest.process import Refused
from ..messages import Failure
from ..run import layout
from . import payload
from .guest import Cancelled, End, Guest
from .machines import BEHAVIOUR, Machine
from .results import Job, Kind, Outcome, Result
from .trial import Trial
from .watchdog import HASTY_SHARE
from .workbench import Workbench

# Once the same hang has ended this many of the latest jobs, we wait only
# briefly for a guest that spins. Any other hang is still given its full time.
COMMON_HANGS = 2


class GuestWorker:
    def __init__(self, bench: Workbench) -> None:
        self.bench, self.hangs = bench, bench.latest_hangs
        self.guest: Guest | None = None
        self.hardware = Machine()
        self.cancelled = threading.Event()

    @property
    def is_resting(self) -> bool:
        guest = self.guest
        return bool(guest and guest.watchdog and guest.watchdog.is_resting)

    def has_guest(self) -> bool:
        return self.guest is not None

    def suits(self, job: Job) -> bool:
        return (self.has_guest() and not job.fresh
                and self.hardware == self.bench.machine(job).hardware())

    def start_guest(self, hardware: Machine) -> Guest:
        self.close()
        options = self.bench.vm_options(hardware)
        self.hardware = hardware
        self.guest = guest = self.bench.boots.start(options, self.cancelled)
        guest.chore("take its files", payload.request(self.bench.payload),
                    self.bench.payload)
        # QEMU wants function 0 of a slot last.
        functions = sorted(layout.functions(options),
                           key=lambda each: not (each.address() or (0, 0))[1])
        for function in functions:
            guest.session.qemu.add_device(function.device())
            guest.monitor.devices[function.id] = function.device()
            guest.session.command += ["-device", function.device()]
        guest.chore("find its functions", f"find_functions {len(functions)}")
        return guest

    def prepare(self, job: Job) -> Guest:
        machine = self.bench.machine(job)
        guest = self.guest if self.suits(job) else None
        guest = guest or self.start_guest(machine.hardware())
        qemu = guest.session.qemu
        for number, function in enumerate(guest.monitor.present().values()):
            properties = machine.properties(number)
            for name, default in BEHAVIOUR.items():
                qemu.execute("qom-set", {
                    "path": function.path, "property": name,
                    "value": properties.get(name, default).replace(",,", ",")})
            for vf in range(qemu.execute("qom-get", {"path": function.path,
                                                     "property": "max-vfs"})):
                qemu.execute("qom-set", {"path": f"{function.path}/vf{vf + 1}",
                                         "property": "inject", "value": ""})
        if job.scenario.needs_kernel:
            kernel = self.bench.kernel_payload
            guest.chore("take its kernel", payload.request(kernel), kernel)
        guest.forget()
        return guest

    def attempt(self, job: Job, hasty: bool) -> Result:
        guest = self.prepare(job)
        timeout = self.bench.options.timeout
        watchdog = guest.new_watchdog(job.scenario.timeout if timeout is None
                                      else timeout)
        if hasty:
            watchdog.busy_share = HASTY_SHARE
        trial = Trial(self.bench, guest, job, watchdog)
        result = trial.run()
        usable = trial.leaves_guest_usable()
        if (self.bench.coverage and trial.ending.end is End.EXITED
                and not guest.session.kernel_reports()
                and not job.scenario.needs_kernel):
            self.bench.coverage.add(guest.chore("give its counts", "coverage"))
        guest.watchdog = None
        if not usable:
            self.close()
        return result

    def run(self, job: Job) -> Result:
        began = time.monotonic()
        common = {name for name, count in Counter(self.hangs.copy()).items()
                  if name and count >= COMMON_HANGS}
        try:
            result = self.attempt(job, hasty=bool(common))
            if common and hang_of(result) not in ("", *common):
                result = self.attempt(job, hasty=False)
        except (Failure, Refused) as error:
            self.close()
            result = Result(job, Outcome.ERROR, str(error))
        except Cancelled:
            result = Result(job, Outcome.NOT_RUN)
        self.hangs.append(hang_of(result))
        result.seconds = time.monotonic() - began
        return result

    def cancel(self) -> None:
        self.cancelled.set()
        if guest := self.guest:
            guest.kill()

    def close(self) -> None:
        guest, self.guest = self.guest, None
        if guest:
            guest.close()


def hang_of(result: Result) -> str:
    return next((each.id for each in result.symptoms
                 if each.kind is Kind.HANG), "")
