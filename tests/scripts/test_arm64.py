# SPDX-License-Identifier: MIT
"""Guests of another architecture than the host's."""

import json
import subprocess

from harness import ROOT, Case, blocks, module_source
from sdxivm.build import host
from test_own_code import OwnCode
from test_scenarios import CHECK, REFUSED

ARM64 = "--arch=arm64"


class Guests(OwnCode):
    def test_dmatest_with_each_iommu_and_page_size(self) -> None:
        for size in "4k", "64k":
            for iommu in "dma", "none", "bounce", "virtio":
                with self.subTest(f"{size}, {iommu}"):
                    run = self.vm(
                        ARM64, "--page-size", size, "--iommu", iommu, "--",
                        "sh", "-ec", "uname -m; ls /sys/class/iommu | wc -l; "
                        "grep -m1 KernelPageSize /proc/self/smaps; "
                        "sdxi-dmatest")
                    self.assertEqual(run.out.split()[:4], [
                        "aarch64", str(int(iommu in ("dma", "virtio"))),
                        "KernelPageSize:", size[:-1]])

    def test_the_manuals_commands(self) -> None:
        [commands] = [block for block in blocks("vm.md")
                      if "--arch arm64" in block]
        self.assertIn("dmatest: PASS", self.typed(commands).out)

    def test_a_process_is_told_why_it_gets_no_context(self) -> None:
        self.assertRegex(
            self.vm(ARM64, "--", "sdxictl", "selftest", status=1).err,
            r"the IOMMU smmu3\S* does not support PASIDs")

    def test_a_driver_in_user_space(self) -> None:
        for size in "4k", "64k":
            self.assertIn("example-vfio: PASS",
                          self.vm(ARM64, "--page-size", size, "--vfio").out)

    def test_a_program_for_the_host_is_refused(self) -> None:
        said = self.vm(ARM64, "--copy", "/usr/bin/getconf", status=125).err
        self.assertIn("build it with aarch64-linux-gnu-gcc", said)

    def test_a_kernel_for_the_host_is_refused(self) -> None:
        image = self.build_folder() / "arch/x86/boot/bzImage"
        self.assertIn("for another --arch",
                      self.vm(ARM64, "--kernel", image, status=2).err)

    def test_a_finding_names_its_line(self) -> None:
        source = (ROOT / "examples/tutorial/minisdxi.c").read_text()
        self.write("minisdxi.c", source.replace("OP_AKEY_UPD", "OP_FN_UPD")
                   .replace("err = err ?: admin(m, SDXI_OP_FN_UPD, 0);", ""))
        for size in "4k", "64k":
            said = self.vm(ARM64, "--page-size", size, "--module",
                           "minisdxi.c", "--", "true", status=125).err
            self.assertRegex(said, r"key-changed.*\n +at submit "
                             r"\(minisdxi.c:104\)\n +called from "
                             r"copy_with_interrupt ")

    def test_a_crash_and_a_hang_name_their_lines(self) -> None:
        self.write("crash.c", module_source("*(volatile int *)8 = 1;"))
        self.assertRegex(
            self.vm(ARM64, "--module", "crash.c", status=125).err,
            r"That is: .*NULL pointer.* in start, at start \(crash.c:5\)")
        self.write("hang.c", module_source("for (;;) msleep(100);",
                                           "#include <linux/delay.h>"))
        self.assertIn("is blocked at start (hang.c:5)", self.vm(
            ARM64, "--module", "hang.c", "--timeout", "30", status=124).err)

    def test_the_guest_sleeps_and_migrates(self) -> None:
        self.vm(ARM64, "--", "sh", "-ec", "echo freeze >/sys/power/state; "
                "sdxi-host migrate; sdxi-dmatest iterations=5")

    def test_gdb_stops_in_a_module(self) -> None:
        host.prepare("packages-soak")
        self.debug_a_module(ARM64)


class Check(Case):
    def test_our_driver_passes_all_that_the_machine_can_do(self) -> None:
        # scripts/check bounds the time of each scenario.
        done = subprocess.run([CHECK, ARM64, "--json", "report.json"],
                              cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        report = json.loads((self.folder / "report.json").read_text())
        self.assertEqual(
            {each["name"] for each in report["scenarios"]
             if (each["outcome"] == "passed") == each["name"].startswith(
                 ("user/", "power/suspend-to-ram", "power/kexec",
                  "hardware/iommu@amd", *REFUSED))}, set())

    def test_the_tutorials_bugs_are_found(self) -> None:
        report = self.command(
            CHECK, ARM64, "--module", ROOT / "examples/tutorial-dma",
            "--only=errors/by-callback,lifetime/unbind-idle", status=1).out
        for bug in "broken:ends-after-fault", "kernel:kasan:channel":
            self.assertIn(f"[{bug}]", report)
