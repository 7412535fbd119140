# SPDX-License-Identifier: MIT
"""Drivers in user space: each command of docs/vfio.md."""

import json
import os
import re
import tempfile
from pathlib import Path

from harness import Case, blocks
from sdxivm.build import cache, sources


def block_with(word: str) -> str:
    return next(block for block in blocks("vfio.md") if word in block)


class Example(Case):
    def test_the_example_prints_what_the_page_shows(self) -> None:
        [shown] = [block for block in blocks("vfio.md", "")
                   if block.startswith("copied")]
        self.assertEqual(self.typed(block_with("-- my-driver")).out, shown)

    def test_both_interfaces_are_there_for_each_function(self) -> None:
        run = self.vm("--vfio", "--iommu", "amd", "--device", "", "--device",
                      "worst-case=1", "--", "sh", "-ec", """
            ls /dev/iommu /dev/vfio/vfio /dev/vfio/devices/* >&2
            ls /dev/vfio/devices; sdxi-example-vfio 0000:02:00.0""")
        self.assertRegex(run.out, r"(?s)\Avfio0\nvfio1\n.*hello again")


class Check(Case):
    def test_the_example_passes_the_check(self) -> None:
        self.typed(block_with("-- my-driver"))
        self.typed(block_with("scripts/check").replace(
            " -- ", " --json report.json -- "))
        report = json.loads((self.folder / "report.json").read_text())
        self.assertEqual(
            {each["name"].partition("@")[2] for each in report["scenarios"]
             if each["outcome"] != "passed"},
            {"bounce", "none", "mmio32", "no-interrupt-group", "one-context",
             "one-vector"})


class Selftests(Case):
    def test_linuxs_vfio_selftests_pass(self) -> None:
        home = Path(self.enterContext(
            tempfile.TemporaryDirectory(dir=cache.folder("tmp"))))
        sources.unpack(sources.LINUX, home).rename(home / "linux")
        env = {**os.environ, "HOME": str(home),
               "SDXI_CACHE": str(cache.root())}
        self.typed(block_with("add-to-linux"), env=env)
        for iommu in "sva", "dma", "amd", "virtio":
            with self.subTest(iommu):
                said = self.typed(block_with("VFIO_SELFTESTS_BDF").replace(
                    "--vfio", f"--vfio --iommu {iommu}"), env=env).out
                self.assertEqual(said.count("# PASSED: "), 7, said)
                self.assertEqual(len(re.findall(
                    r"(?m)^ok \d+ \S+\.memcpy_storm$", said)), 5, said)
                # An SDXI function has MSI-X, and no MSI.
                self.assertEqual(re.findall(r"# SKIP (.*)", said),
                                 ["MSI: not supported"])
