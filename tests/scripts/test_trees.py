# SPDX-License-Identifier: MIT
"""Adding the device and the driver to users' own source trees."""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from harness import ROOT, Case
from sdxivm import files
from sdxivm.architecture import HOST
from sdxivm.build import cache, kernel, qemu, sources
from sdxivm.build.pins import Source
from sdxivm.build.steps import JOBS, Step
from sdxivm.dev import trees

TO_QEMU = ROOT / "scripts/add-to-qemu"
TO_LINUX = ROOT / "scripts/add-to-linux"


class Editing(Case):
    """On trees that have only the files that the commands look at."""

    def qemu_tree(self) -> Path:
        source, tree = qemu.source_tree(), self.folder / "my qemu"
        shutil.copytree(source.parent / "originals", tree)
        for name in "VERSION", "qemu-options.hx":
            shutil.copy(source / name, tree)
        return tree

    def linux_tree(self) -> Path:
        for name in "Makefile", *(hook.file for hook in (*trees.HOOKS,
                                                         *trees.VFIO_HOOKS)):
            self.write(f"my linux/{name}",
                       (kernel.source_tree() / name).read_text())
        return self.folder / "my linux"

    def refused(self, command: Path, tree: Path, reason: str) -> None:
        before = files.snapshot(tree)
        self.assertRegex(self.command(command, tree, status=125).err, reason)
        self.assertEqual(files.snapshot(tree), before)

    def test_a_second_run_changes_nothing(self) -> None:
        for command, tree, hook in (
                (TO_QEMU, self.qemu_tree(), "hw/Kconfig"),
                (TO_LINUX, self.linux_tree(), "drivers/dma/Kconfig")):
            times = []
            for _ in range(2):
                self.command(command, tree)
                times.append({path: path.stat().st_mtime_ns
                              for path in files.walk(tree)})
            self.assertEqual(times[0], times[1])
            self.assertEqual((tree / hook).read_text().count("sdxi/Kc"), 1)

    def test_a_later_release_replaces_an_earlier_one(self) -> None:
        tree = self.qemu_tree()
        self.command(TO_QEMU, tree)
        wanted = files.snapshot(tree)
        fewer = dict([*qemu.all_patches().items()][:1])
        with (patch.object(qemu, "all_patches", lambda: fewer),
              patch.object(qemu, "device_sources",
                           lambda: {"hw/sdxi/old.c": b""})):
            trees.add_to_qemu([str(tree)])
        name = "hw/i386/intel_iommu.c"
        self.assertNotEqual((tree / name).read_bytes(), wanted[name])
        self.assertFalse((tree / "include/accel/tcg/store-watcher.h").exists())
        self.command(TO_QEMU, tree)
        self.assertEqual(files.snapshot(tree), wanted)

    def test_qemu_trees_that_are_refused(self) -> None:
        tree = self.qemu_tree()
        self.refused(TO_LINUX, tree, "not a Linux source tree")
        (tree / "hw/i386/intel_iommu.c").write_text("rewritten\n")
        self.refused(TO_QEMU, tree, r"intel_iommu\S+patch does not fit")
        (tree / "VERSION").write_text("10.0.2\r\n")
        self.refused(TO_QEMU, tree, f"QEMU 10.0.2, .* {sources.QEMU.series}")

    def test_linux_trees_that_are_refused(self) -> None:
        tree = self.linux_tree()
        self.refused(TO_QEMU, tree, "not a QEMU source tree")
        self.write("my linux/drivers/dma/sdxi/theirs.c", "")
        self.refused(TO_LINUX, tree, "this command did not make it")
        self.write("my linux/Makefile",
                   "VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 2\n")
        self.refused(TO_LINUX, tree, "Linux 6.1.2, which is not supported")


class Building(Case):
    """On whole trees, fresh from their tarballs."""

    def fresh(self, source: Source) -> Path:
        return sources.unpack(source, Path(self.enterContext(
            tempfile.TemporaryDirectory(dir=cache.folder("tmp")))))

    def test_qemu_with_its_default_devices(self) -> None:
        tree = self.fresh(sources.QEMU)
        self.command(TO_QEMU, tree)
        step, env = Step("building QEMU", "test"), sources.python_tools()
        step.run(["./configure", "--python=/usr/bin/python3",
                  "--disable-download", "--disable-install-blobs",
                  "--target-list=x86_64-softmmu", "--enable-werror"],
                 tree, env)
        build = tree / "build"
        self.assertIn("CONFIG_SDXI=y", (
            build / "x86_64-softmmu-config-devices.mak").read_text())
        ours = [word for word in step.run(
            ["ninja", "-t", "inputs", HOST.qemu_binary], build).split()
            if "hw_sdxi_" in word and word.endswith(".o")]
        self.assertGreater(len(ours), 20)
        step.run(["ninja", JOBS, *ours], build, env)

    def build_linux(self, source: Source) -> None:
        tree = self.fresh(source)
        self.command(TO_LINUX, tree)
        step, build = Step("building Linux", "test"), tree.parent / "build"
        ours = {f"CONFIG_SDXI{part}": "y" for part in ("", "_DMA", "_USER")}
        linux = kernel.Tree(step, HOST, tree, build)
        self.assertFalse(ours.keys() & linux.configure(
            kernel.fragments(HOST, False) | ours, {}))
        linux.make("KCFLAGS=-Werror", f"{trees.DRIVER}/")
        for name in "core/pci.o", "dma/provider.o", "user/cdev.o":
            self.assertTrue((build / trees.DRIVER / name).exists(), name)
        step.run(["make", JOBS, "-C", tree / trees.SELFTESTS])
        self.assertTrue((tree / trees.SELFTESTS / "operations").exists())

    def test_linux(self) -> None:
        self.build_linux(sources.LINUX)

    def test_linux_lts(self) -> None:
        self.build_linux(sources.LINUX_LTS)

    def test_an_early_release_of_linux_lts(self) -> None:
        self.build_linux(sources.LINUX_LTS_EARLY)
