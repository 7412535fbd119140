# SPDX-License-Identifier: MIT
"""Run the second tutorial's driver, with its bugs and with their fixes."""

import re
import subprocess

from harness import ROOT, Case
from sdxivm.dev import mutants

DRIVER = ROOT / "examples/tutorial-dma"
PAGE = (ROOT / "docs/tutorial-dma.md").read_text()
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```\n(.*?)^```)?", re.M | re.S)
FIX = re.compile(r"^```diff\n(.*?)^```\n\n```sh\npatch .*?/fixes/(\S+)",
                 re.M | re.S)
BUG_ID = re.compile(r"^Bug \d+ of \d+: .* \[(\S*)\]$", re.M)


class Driver(Case):
    def test_the_page_quotes_and_applies_each_patch_in_order(self) -> None:
        fixes = FIX.findall(PAGE)
        self.assertEqual([name for _, name in fixes],
                         sorted(path.name for path in DRIVER.glob("fixes/*")))
        for quoted, name in fixes:
            self.assertIn(quoted, (DRIVER / "fixes" / name).read_text())

    def test_dmatest_passes_in_spite_of_the_bugs(self) -> None:
        run = self.vm("--module", DRIVER, "--", "sh", "-c",
                      "sdxi-dmatest && rmmod minidma")
        self.assertIn("100 tests, 0 failures", run.out)
        self.assertNotIn("sdxi0:", run.err)

    def test_the_fixes_cure_the_hang_after_an_error(self) -> None:
        check = ROOT / "scripts/check", "--only=errors/by-callback", "--module"
        report = self.command(*check, DRIVER, status=1).out
        self.assertEqual(BUG_ID.findall(report), ["broken:ends-after-fault"])
        fixed = mutants.correct_source("minidma")
        with mutants.laid_out("minidma", fixed) as folder:
            self.assertIn(": 1 passed", self.command(*check, folder).out)


class Page(Case):
    def test_each_command_prints_what_the_page_shows(self) -> None:
        (self.folder / "scripts").symlink_to(ROOT / "scripts")
        (self.folder / "examples").symlink_to(ROOT / "examples")
        for commands, shown in STEP.findall(PAGE):
            # scripts/check bounds the time of each scenario.
            done = subprocess.run(["bash", "-ec", commands], cwd=self.folder,
                                  stdout=subprocess.PIPE, text=True,
                                  stderr=subprocess.STDOUT)
            bugs = BUG_ID.findall(shown)
            self.assertEqual(BUG_ID.findall(done.stdout), bugs, done.stdout)
            self.assertEqual(done.returncode, 1 if bugs else 0, done.stdout)
            # The page shows some of the lines, with dots for what varies.
            for line in shown.splitlines():
                self.assertRegex(done.stdout,
                                 re.escape(line).replace(r"\.\.\.", ".*"))
