# SPDX-License-Identifier: MIT
"""Boot careless/careless.c, and expect scripts/vm to name its guilty lines."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from harness import MAX_WAIT, ROOT, Case, module_source
from sdxivm.run import layout, options, parts
from sdxivm.run.mode import Mode

CARELESS = ROOT / "tests/scripts/careless"
FILE = "my driver/careless.c"
PROGRAM = """\
#include <fcntl.h>
#include <sys/mman.h>
#include <sdxi/regs.h>
int main(void)
{
    int bar = open("/sys/bus/pci/devices/0000:01:00.0/resource0", O_RDWR);
    char *regs = mmap(0, 1 << 19, PROT_WRITE, MAP_SHARED, bar, 0);
    *(volatile long *)(regs + SDXI_MMIO_ERR_CTL) = 1L << 40;
}
"""


def line_of(comment: str) -> int:
    lines = (CARELESS / "careless.c").read_text().splitlines()
    return 1 + [line.endswith(f"/* {comment} */")
                for line in lines].index(True)


class Diagnosis(Case):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(CARELESS, self.folder / "my driver")

    def load(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())

    def test_findings_name_their_lines_and_fail_the_run(self) -> None:
        # This module takes the address of the driver while that is unloaded.
        self.write("other.c", module_source(
            "", "static void stop(void) {}\nmodule_exit(stop);"))
        run = self.vm(
            "--module", "my driver", "--module", "other.c", "--json", "out",
            "--", "sh", "-ec", """
            rmmod other careless
            modprobe careless mistake=refuse; rmmod careless
            modprobe other; modprobe careless
            sdxi-host unplug; sdxi-host plug
            until [ -e /sys/bus/pci/drivers/careless/0000:01:00.0 ]; do
                usleep 200000
            done
            rmmod careless; echo passed""", status=125)
        self.assertEqual(run.out, "passed\n")
        stack = (f"at set_reserved_bit ({FILE}:{line_of('leaf')})\n    "
                 f"called from careless_probe ({FILE}:{line_of('caller')})")
        self.assertEqual(run.err.count(stack), 1, run.err)
        self.assertIn(f"({FILE}:{line_of('leaf')}), 9 times", run.err)
        self.assertIn("the probe of 0000:01:00.0 by careless failed with "
                      '-EIO, after "error -5: not today"', run.err)
        self.assertIn("strict mode found an error", run.err)

        saved = self.load("out")
        self.assertEqual(saved["status"], 125)
        self.assertEqual(len(saved["failed_probes"]), 1)
        self.assertEqual(
            [(each["location"]["file"], each["location"]["line"],
              each["count"]) for each in saved["findings"]
             if "MMIO_ERR_CTL" in each["detail"]],
            [(FILE, line_of("leaf"), 9), (FILE, line_of("remove"), 3)])

    def test_a_program_is_named_too_and_warn_lets_it_pass(self) -> None:
        self.command("cc", "-g", "-O2", f"-I{ROOT}/include", "-o", "poke",
                     self.write("poke.c", PROGRAM))
        said = self.vm("--no-driver", "--findings", "warn", "--qemu", "-m 256",
                       "--copy", "poke", "--", "sh", "-ec",
                       "poke; sdxi-host migrate; poke").err
        self.assertIn("error reserved-bit at main (poke.c:8), 2 times", said)

    def test_a_crash_is_not_hidden_by_the_warnings_before_it(self) -> None:
        run = self.vm("--module", "my driver", "--json", "out", "--timeline",
                      "timeline", "--append", "careless.mistake=ignore", "--",
                      "sh", "-c", "rmmod careless; modprobe sdxi; "
                      "sdxi-dmatest channels=dma0chan0 iterations=3; "
                      "rmmod sdxi; insmod /lib/modules/*/careless.ko "
                      "mistake=crash", status=125)
        self.assertIn("no driver has taken 0000:01:00.0", run.err)
        self.assertRegex(run.err, r"RIP: 0010:careless_probe\S+ \[careless\] "
                         f"{FILE}:{line_of('oops')}, inlined at ")
        self.assertIn(f"({FILE}:{line_of('warn')}), 5 times", run.err)
        self.assertEqual(
            [each["kind"] for each in self.load("out")["kernel_reports"]],
            ["oops", "panic", "warning"])

        events = self.load("timeline")
        copies = [each for each in events if each["name"] == "COPY"]
        self.assertEqual([each["args"]["outcome"] for each in copies],
                         ["completed"] * 3)
        self.assertTrue(any(each["name"].startswith("interrupt")
                            for each in events))

    def test_a_hang_in_the_probe_with_interrupts_off(self) -> None:
        # The test ends the run itself, since a time-out might come too soon.
        chosen = options.parse(["--module", str(self.folder / "my driver"),
                                "--append", "careless.mistake=hang"])
        mode = Mode(chosen, parts.build(chosen),
                    self.enterContext(ExitStack()))
        session, monitor = mode.prepare(["true"], layout.functions(chosen), {})
        session.quiet, session.streams.input = True, None
        run = self.enterContext(ThreadPoolExecutor()).submit(
            session.run, monitor, MAX_WAIT)
        self.addCleanup(session.stop)
        while not run.done() and not (
                session.console.bytes_read
                and session.function_states()[0].state != "GSV_STOP"):
            time.sleep(0.2)

        hang = session.examine_hang()
        places = {task.name: task.location for task in hang.tasks
                  if task.location}
        self.assertEqual(places.pop("spinner").function, "spin")
        self.assertEqual([each.line for each in places.values()],
                         [line_of("wait")])
        self.assertRegex(hang.text(), r"MMIO_CTL0 <- 0x3 at spin \(.*"
                         rf"careless.c:{line_of('activate')}\)")
        self.assertIn("Likely cause: bus mastering is off", hang.text())
        self.assertEqual(session.kernel_reports(), [])
