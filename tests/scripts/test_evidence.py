# SPDX-License-Identifier: MIT
"""Read consoles, events and object files, with no guest."""

import base64
import io
import json
import os
import subprocess
import unittest
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

from harness import ROOT, Case
from sdxivm.evidence import checks, code, findings, timeline
from sdxivm.evidence.device_state import FunctionState
from sdxivm.evidence.elf import Elf
from sdxivm.evidence.events import EventLog
from sdxivm.evidence.hang import Hang
from sdxivm.evidence.kernel_reports import KernelReports
from sdxivm.evidence.probes import Probes
from sdxivm.evidence.symbols import Location, Symbols
from sdxivm.guest.pipe import LinePipe
from sdxivm.run import options, parts

WARNING = """\
------------[ cut here ]------------
planted
WARNING: a.c:5 at fill+0x{0:x}/0x900 [a], CPU#1: modprobe/7{0}
Call Trace:
 <TASK>
 ? stale+0x1/0x2 [a]
 </TASK>
---[ end trace 0000000000000000 ]---
"""
KASAN = f"""\
{"=" * 66}
BUG: KASAN: slab-use-after-free in drain+0x10/0x40 [a]
Read of size 8 at addr ffff888003f1c000 by task sh/81
 </TASK>
Freed by task 80:
{"=" * 66}
"""
OOPS = """\
BUG: kernel NULL pointer dereference, address: 0000000000000008
Oops: Oops: 0002 [#1] SMP NOPTI
RIP: 0010:drain+0x12/0x40 [a]
---[ end trace 0000000000000000 ]---
Kernel panic - not syncing: Fatal exception
Sending NMI from CPU 1 to CPUs 0:
task:init            state:S stack:0     pid:1     tgid:1     ppid:0
"""
TASKS = """\
Kernel panic - not syncing: NMI: Not continuing
CPU: 0 UID: 0 PID: 70 Comm: my test Tainted: G           O        7.3.0 #1
 <NMI>
 nmi_panic+0x30/0x40
 exc_nmi+0xb1/0x100
RIP: 0010:poll+0x9/0x20 [a]
 </NMI>
 kthread+0x1/0x2
CPU: 1 UID: 0 PID: 0 Comm: swapper/1 Not tainted 7.3.0 #1
 do_idle+0x1/0x2
task:supervisor      state:S stack:0     pid:60    tgid:1     ppid:0
task:my test         state:R  running task     stack:0     pid:70    ppid:2
task:kworker/0:1     state:I stack:0     pid:9     tgid:9     ppid:2
 worker_thread+0x1/0x2
task:rmmod           state:D stack:0     pid:71    tgid:71    ppid:65
 __schedule+0x1/0x2
 ? stale+0x1/0x2 [a]
 wait_for_completion+0x1/0x2
task:sh              state:S stack:0     pid:65    tgid:65    ppid:1
 __x64_sys_wait4+0x1/0x2
"""
SOURCE = """\
#include "io.h"
extern void elsewhere(long);
void ring(volatile long *doorbell, long value)
{
    elsewhere(value * @);
    store(doorbell, value + @);
    elsewhere(value ^ @);
}
"""
HEADER = """\
static inline __attribute__((always_inline))
void store(volatile long *to, long value) { *to = value * 0x12345; }
"""
BASE = 0xffffffffa0004000


def stamped(text: str) -> list[str]:
    return [f"[    1.500000] {line}" for line in text.splitlines()]


def event(name: str, time: int = 0, **members: Any) -> dict[str, Any]:
    return {"event": name, "function": "sdxi0", "time": time, **members}


def finding(check: str, severity: str = "error", **members: Any) -> bytes:
    return json.dumps(event(
        "finding", id=check, severity=severity, message=f"strict: {check}",
        detail="", field="", rule="", fix="Use `vl`.", **members)).encode()


class Console(unittest.TestCase):
    def reports(self, text: str) -> list[Any]:
        reports = KernelReports(Symbols())
        for line in stamped(text):
            reports.take(line)
        return reports.all()

    def test_a_flood_of_warnings_hides_no_worse_report(self) -> None:
        flood = "".join(map(WARNING.format, [1, 1, *range(2, 500)]))
        found = self.reports(flood + OOPS + KASAN)
        self.assertEqual([(each.title, each.count) for each in found[:4]], [
            ("BUG: KASAN: slab-use-after-free in drain [a]", 1),
            ("BUG: kernel NULL pointer dereference in drain", 1),
            ("Kernel panic - not syncing: Fatal exception", 1),
            ("WARNING: a.c:5 at fill [a]", 2)])
        self.assertLess(len(found), 30)
        self.assertIn("Freed by task 80", found[0].text())
        self.assertNotIn("task:init", found[2].text())
        self.assertIn("planted", found[3].text())
        self.assertNotIn("stale", found[3].text())

    def test_each_kind_is_known_even_if_it_is_cut_short(self) -> None:
        for kind, text in (
                ("lockdep", "WARNING: possible circular locking dependency"),
                ("lockdep", "[ BUG: Invalid wait context ]"),
                ("warning", "WARNING: CPU: 0 PID: 1 at lock.c:1 lock+0x1/0x2"),
                ("warning", "WARNING: lock.c:1 at lock+0x1/0x2, CPU#0: sh/1"),
                ("warning", "------------[ cut here ]------------"),
                ("bug", "BUG: sleeping function called from invalid context"),
                ("bug", "irq 25: nobody cared"),
                ("oops", "-[ cut here ]-\nkernel BUG at a.c:1!\nOops: 0000"),
                ("stall", "rcu: INFO: rcu_preempt self-detected stall on CPU"),
                ("stall", "watchdog: BUG: soft lockup - CPU#0 stuck for 9s!"),
                ("ubsan", "-[ cut here ]-\nUBSAN: shift-out-of-bounds in a"),
                ("leak", "kmemleak: 2 new suspected memory leaks")):
            self.assertEqual([each.kind for each in self.reports(text)],
                             [kind], text)
        self.assertEqual(self.reports("a: no WARNING: here\nBUGLE"), [])

    def test_failed_probes(self) -> None:
        said: list[str] = []
        probes = Probes(said.append)
        for line in stamped(
                "a 0000:01:00.0: no ring\n"
                "a 0000:01:00.0: probe with driver a failed with error -12\n"
                "init: no driver has taken 0000:01:00.0\n"
                "b: probe of 0000:02:00.0 failed with error -524\n"
                "b: probe of 0000:02:00.0 failed with error -524\n"
                "init: no driver has taken 0000:03:00.0"):
            probes.take(line)
        self.assertEqual(said, [
            "sdxi: the probe of 0000:01:00.0 by a failed with -ENOMEM, after "
            '"no ring"',
            "sdxi: the probe of 0000:02:00.0 by b failed with -524",
            "sdxi: no driver has taken 0000:03:00.0: its probe returned "
            "-ENODEV, -ENXIO or -EPROBE_DEFER"])

    def test_only_the_tasks_that_explain_a_hang_are_shown(self) -> None:
        self.assertEqual(Hang.of([], stamped(TASKS), Symbols()).text(), """\
my test (PID 70) is running on CPU 0
    RIP: 0010:poll+0x9/0x20 [a]
    kthread+0x1/0x2
rmmod (PID 71) is blocked
    wait_for_completion+0x1/0x2
sh (PID 65) is asleep in wait4()""")

    def test_a_pipe_loses_nothing_and_cuts_long_lines(self) -> None:
        lines: list[bytes] = []
        pipe = LinePipe(lines.append, 4)
        os.write(pipe.theirs, b"one\n\nlong line\nha")
        with pipe.caught_up():
            self.assertEqual(lines, [b"one", b"", b"long", b" lin", b"e"])
        os.write(pipe.theirs, b"lf")
        os.close(pipe.theirs)
        pipe.read()
        self.assertEqual(lines[5:], [b"half"])


class Findings(Case):
    def module(self, name: str, number: int) -> Path:
        self.write("io.h", HEADER)
        source = self.write(f"{name}.c", SOURCE.replace("@", str(number)))
        module = source.with_suffix(".ko")
        subprocess.run(["cc", "-g", "-O0" if number % 2 else "-O1", "-c",
                        source, "-o", module], check=True)
        return module

    def site(self, number: int, module: Path) -> bytes:
        """The store of the accessor, in the module as a kernel patches it."""
        loaded = code.images(Elf(module))[0]
        text = bytes(ours if known else 0x77 for ours, known
                     in zip(loaded.code, loaded.known)).ljust(128, b"\xcc")
        at = text.index((0x12345).to_bytes(4, "little"))
        start = max(at - 32, 0)
        window = b"\x90\x90" + text[start + 2:start + 64]
        return json.dumps(event("site", site=number, frames=[
            {"address": 0xffffffff81000020, "code-address": 0xffffffff81000000,
             "code": base64.b64encode(bytes(range(64))).decode()},
            {"address": BASE + at, "code-address": BASE + start,
             "code": base64.b64encode(window).decode()}])).encode()

    def test_two_modules_at_one_address_are_told_apart(self) -> None:
        modules = [self.module("first", 1001), self.module("second", 2002)]
        said: list[str] = []
        others = self.write("text.ko", "no ELF"), self.folder / "cut.ko"
        others[1].write_bytes(modules[0].read_bytes()[:-64])
        log = EventLog(Symbols([*modules, *others]), said.append)
        for number, module in enumerate(modules, start=1):
            log.take(self.site(number, module))
        for site in 1, 2, 1:
            log.take(finding("a", site=site))
        self.assertEqual(said, [
            f"sdxi0: strict: a\n    at ring ({self.folder}/{name}.c:6)\n"
            "    fix: Use vl." for name in ("first", "second")])
        self.assertEqual([each.count for each in log.findings.all()], [2, 1])

    def test_code_that_lies_far_apart_takes_little_memory(self) -> None:
        source = self.write("far.c", 'void _start(void) {}\n__attribute__(('
                            'section(".far"))) void far(void) {}')
        self.command("cc", "-nostdlib", "-static", "-o", "far", source,
                     "-fno-asynchronous-unwind-tables",
                     "-Wl,--section-start=.far=0x7f0000000000")
        image, = code.images(Elf(self.folder / "far"))
        self.assertLess(len(image.code), 1 << 20)

    def test_an_installed_driver_has_its_installed_source(self) -> None:
        with patch.multiple(parts, PREBUILT=self.folder, qemu=MagicMock(),
                            supervisor=MagicMock()):
            symbols = parts.build(options.parse([])).symbols
        driver = MagicMock(path=self.folder / "modules/sdxi.ko")
        shown = symbols.original(driver,
                                 "/gone/work/1/modules-2/linux-driver/a.c")
        self.assertEqual(Path(shown).absolute(), ROOT / "linux-driver/a.c")

    def test_errors_come_first_and_allowed_checks_not_at_all(self) -> None:
        log = EventLog(Symbols(), lambda text: None)
        log.findings.allowed = ["c"]
        for line in (finding("a", "warning"), finding("b"), finding("c"),
                     finding("b")[:20]):
            log.take(line)
        self.assertEqual([each.summary() for each in log.findings.all()],
                         ["error b", "warning a"])

    def test_a_check_keeps_only_so_many_mistakes(self) -> None:
        log = EventLog(Symbols(), lambda text: None)
        for line in range(100):
            log.add_finding(json.loads(finding("a")) | {
                "stack": [Location("f", "f.c", line, "m")]})
        counts = [each.count for each in log.findings.all()]
        self.assertEqual((len(counts), sum(counts)),
                         (findings.MAX_PER_CHECK, 100))

    def test_a_finding_gets_each_set_of_stacks_once(self) -> None:
        said: list[str] = []
        log = EventLog(Symbols(), said.append)
        log.take(finding("a"))
        for check, freer in ("a", 2), ("a", 2), ("unknown", 3), ("a", 4):
            log.add_allocation(json.loads(finding(check)) | {
                "allocated-by": [{"address": 1}],
                "freed-by": [{"address": freer}]})
        self.assertEqual([text.partition("that memory was\n")[2]
                          for text in said[1:]],
                         ["    allocated by:\n        0x1\n"
                          f"    freed by:\n        0x{n}" for n in (2, 4)])
        self.assertEqual(len(log.findings.all()[0].stacks), 4)

    def test_every_row_of_the_table_can_be_allowed(self) -> None:
        table = (ROOT / "engine/debug/check/table.h").read_text()
        self.assertEqual(len(set(checks.ids())), table.count("\nCHECK("))


class Causes(unittest.TestCase):
    def cause(self, context: dict[str, Any] = {}, status: dict[str, Any] = {},
              **history: Any) -> str:
        log = EventLog(Symbols(), print)
        log.take(json.dumps(event("fault", context=1, message="bad")).encode())
        contexts = [{"context": 1, "state": "CXTV_RUN", "read-index": 4,
                     "write-index": 4, "waiting-for": "a doorbell", **context}]
        return FunctionState.of("sdxi0", {
            "state": "GSV_ACTIVE", "bus-master": True, "contexts": contexts,
            **status}, {
            "descriptors": [], "register-writes": [], "msix-enabled": True,
            "doorbells": [{"context": 1, "value": 4}], "pending-vectors": [],
            **{key.replace("_", "-"): value for key, value in history.items()}
        }, "", log).causes()[0]

    def test_the_likely_cause(self) -> None:
        ahead = [{"context": 1, "value": 5}]
        for cause, words in (
                (self.cause(), "a doorbell is missing"),
                (self.cause(descriptors=[{"text": "COPY"}]), "or an INTR"),
                (self.cause(descriptors=[{"text": "INTR"}],
                            msix_enabled=False), "MSI-X is not enabled"),
                (self.cause(pending_vectors=[3]), "vector 3 has an interrupt"),
                (self.cause(doorbells=ahead), "its Write_Index was 4"),
                (self.cause(doorbells=[{"context": 1, "value": 2**64 - 1}]),
                 "a doorbell is missing"),
                (self.cause(doorbells=[{"context": 2, "value": 1}]),
                 "context 2 was rung, but has not been started"),
                (self.cause({"state": "CXTV_STOP_SW",
                             "waiting-for": "a start"}, doorbells=ahead),
                 "is in CXTV_STOP_SW"),
                (self.cause({"state": "CXTV_ERR_FN"}), "has failed (bad)"),
                (self.cause({"waiting-for": "the valid bit, then a doorbell"}),
                 "descriptor 4, but its valid bit"),
                (self.cause({"waiting-for": "the peer"}), "for the peer"),
                (self.cause(status={"bus-master": False}), "pci_set_master"),
                (self.cause(status={"state": "GSV_STOP"}), "GSRV_ACTIVE"),
                (self.cause(status={"state": "GSV_INIT"}), "past GSV_INIT")):
            self.assertIn(words, cause)


class Timeline(unittest.TestCase):
    def draw(self, *events: dict[str, Any]) -> list[dict[str, Any]]:
        file = io.StringIO()
        drawing = timeline.Timeline(file)
        drawing.start = 0
        for each in events:
            drawing.add(each | {"time": each["time"] * 1000})
        drawing.close()
        return list(json.loads(file.getvalue()))

    def test_a_descriptor_lasts_from_its_doorbell_to_its_end(self) -> None:
        trace = self.draw(
            event("doorbell", 1, context=1, value=2),
            event("doorbell", 2, context=1, value=4),
            *(event("descriptor", 3 + index, context=1, index=index,
                    text="COPY len=1") for index in range(3)),
            event("completion", 7, context=1, index=1, failed=False),
            event("completion", 8, context=1, index=0, failed=True),
            event("interrupt", 9, vector=2),
            event("reset", 10),
            event("descriptor", 11, context=2, index=0, text="NOP"))
        spans = [each for each in trace if each["ph"] in "be"]
        self.assertEqual(
            [(begin["args"]["index"], begin["ts"], end["ts"],
              begin["args"]["outcome"])
             for begin, end in zip(spans[:6:2], spans[1::2])],
            [(1, 1, 7, "completed"), (0, 1, 8, "failed"),
             (2, 2, 10, "dropped")])
        self.assertEqual(spans[6]["args"]["outcome"], "unfinished")
        self.assertEqual([(each["ts"], each["dur"]) for each in trace
                          if each["name"] == "COPY"],
                         [(4, 3), (7.001, 0.999), (8.001, 1.999)])
        self.assertEqual(
            [each["args"]["name"] for each in trace if each["ph"] == "M"],
            ["sdxi0", "function", "context 1", "context 2"])
        self.assertIn("interrupt 2", [each["name"] for each in trace])

    def test_a_doorbell_of_all_ones_lasts_until_the_next(self) -> None:
        trace = self.draw(*(each for index in range(2) for each in (
            event("doorbell", 10 * index, context=1, value=2**64 - 1),
            event("descriptor", 10 * index + 1, context=1, index=index,
                  text="NOP"))))
        self.assertEqual([each["ts"] for each in trace if each["ph"] == "b"],
                         [0, 10])

    def test_a_run_without_events_leaves_a_valid_file(self) -> None:
        self.assertEqual(self.draw(), [])
