# SPDX-License-Identifier: MIT
"""scripts/cache, and the job that docs/ci.md shows."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from harness import ROOT, Case, blocks, not_source
from sdxivm.build import cache

CACHE = ROOT / "scripts/cache"
[WORKFLOW] = blocks("ci.md", "yaml")


class Archive(Case):
    def test_a_fresh_machine_fetches_nothing_and_builds_only_the_module(self):
        shutil.copytree(ROOT, self.folder / "sdxi", ignore=not_source)
        shutil.copytree(ROOT / "examples/tutorial-dma", self.folder / "driver")
        import_, export, check = re.findall(r"run: (sdxi/.*)", WORKFLOW)
        self.typed(export)
        [archive] = self.folder.glob("*.tar.gz")
        self.assertLessEqual(archive.stat().st_size, 300e6)

        fresh = Path(self.enterContext(tempfile.TemporaryDirectory()))
        env = {**os.environ, "SDXI_CACHE": str(fresh),
               "SDXI_MIRROR": "file:///absent"}
        self.typed(import_, env=env)
        run = self.typed(f"sdxi/scripts/vm --module driver\n"
                         f"{check} --only basic/copy", env=env)
        self.assertIn("dmatest: PASS", run.out)
        self.assertEqual(set(re.findall(r"building (.*)", run.err)),
                         {str(self.folder / "driver")})
        self.assertFalse((fresh / "downloads").exists())
        report = ElementTree.parse(self.folder / "report.xml").getroot()
        self.assertEqual(report.get("tests"), "1")

    def test_a_file_of_another_kind_or_system_is_refused(self) -> None:
        self.write("text", "no archive\n")
        self.command("tar", "-czf", "other.tar.gz", "text")
        self.write("system", "plan9 4 mips")
        self.write("products/qemu/0/file", "")
        self.command("tar", "-czf", "foreign.tar.gz", "system", "products")
        for name, reason in (("text", "not in gzip format"),
                             ("other.tar.gz", "was not made by"),
                             ("foreign.tar.gz", "made on 'plan9 4 mips'")):
            self.assertIn(reason,
                          self.command(CACHE, "import", name, status=125).err)

    def test_a_place_that_cannot_take_the_archive_is_refused(self) -> None:
        self.write("text", "no folder\n")
        for name, reason in (("text/a.tar.gz", "cannot write in"),
                             ("text/b/a.tar.gz", "cannot write in"),
                             (".", "not a name for a regular file")):
            self.assertIn(reason,
                          self.command(CACHE, "export", name, status=2).err)

    def test_the_workflow_is_well_formed(self) -> None:
        """Debian has no actionlint, so it comes from conda-forge."""
        prefix = cache.root() / "actionlint"
        program = shutil.which("actionlint") or prefix / "bin/actionlint"
        if not os.path.exists(program):
            self.command("micromamba", "create", "-y", "-p", prefix, "-c",
                         "conda-forge", "actionlint")
        self.command(program, self.write("check.yml", WORKFLOW))
