# SPDX-License-Identifier: MIT
"""Run the second tutorial's driver, with its bugs and with their fixes."""

from harness import ROOT, Case

DRIVER = ROOT / "examples/tutorial-dma"


class Driver(Case):
    def test_dmatest_passes_in_spite_of_the_bugs(self) -> None:
        run = self.vm("--no-driver", "--module", DRIVER, "--", "sh", "-c",
                      "sdxi-dmatest && rmmod minidma")
        self.assertIn("100 tests, 0 failures", run.out)
        self.assertNotIn("sdxi0:", run.err)
