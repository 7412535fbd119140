# SPDX-License-Identifier: MIT
"""An edit builds again what it changes, and nothing else."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from harness import LAUNCH, ROOT, Case, not_source
from sdxivm import files
from sdxivm.build import cache, kernel, modules, programs, qemu, sources

# A file -> what depends on it.
EDITS = {
    "docs/vm.md": "",
    "scripts/guest/init": "",
    "tests/guest/host-requests.sh": "",
    "engine/core/ring.c": "qemu qtest programs",
    "qemu-hw/new.c": "qemu qtest",
    "qemu-hw/patches/9999-new.patch": "qemu qtest",
    "scripts/config/qemu-devices.mak": "qemu qtest",
    "scripts/config/qemu-devices-arm64.mak": "",
    "scripts/config/linux-arm64.config": "",
    "tests/qtest/new.c": "qtest",
    "include/sdxi/regs.h": "qemu qtest modules programs",
    "linux-driver/new.c": "modules",
    "linux-driver/new.o": "",
    "lib/ring.c": "programs",
    "scripts/config/linux.config": "linux linux-debug",
    "scripts/config/linux-debug.config": "linux-debug",
}


class Keys(Case):
    def setUp(self) -> None:
        super().setUp()
        self.copy = self.folder / "check out"
        shutil.copytree(ROOT, self.copy, copy_function=shutil.copy,
                        ignore=not_source)

    def keys(self, linux: kernel.Kernel) -> dict[str, str]:
        """The key of each product of the copy. Nothing is built."""
        found = {}

        def product(kind: str, inputs: object, *_: object) -> Path:
            found[kind] = cache.digest(inputs)
            return self.folder

        with (patch.object(cache, "product", product),
              patch.object(cache, "workspace", lambda *_: self.folder),
              patch.multiple(files, ROOT=self.copy,
                             CONFIG=self.copy / "scripts/config"),
              patch.object(qemu, "ROOT", self.copy),
              patch.object(programs, "ROOT", self.copy)):
            qemu.binary()
            qemu.qtest()
            kernel.ours()
            kernel.ours(debug=True)
            modules.project(linux)
            programs.installed()
        return found

    def test_another_checkout_shares_the_builds(self) -> None:
        build = ("build", "qemu", "kernel")
        ours = self.command(LAUNCH, *build)
        theirs = self.command(self.copy / LAUNCH.relative_to(ROOT), *build)
        self.assertEqual((theirs.out, theirs.err), (ours.out, ""))

    def test_an_edit_changes_the_keys_that_it_should(self) -> None:
        linux = kernel.ours()
        before = self.keys(linux)
        for name, dependents in EDITS.items():
            path = self.copy / name
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as file:
                file.write(f"CONFIG_EDITED_{len(name)}=y\n")
            after = self.keys(linux)
            changed = {kind for kind in after if after[kind] != before[kind]}
            self.assertEqual(changed, set(dependents.split()), name)
            before = after

    def test_a_moved_pin_changes_the_keys_that_it_should(self) -> None:
        linux = kernel.ours()
        self.enterContext(
            patch.object(sources, "unpack", lambda *_: self.folder))
        before = self.keys(linux)
        for name, dependents in (("QEMU", "qemu qtest"),
                                 ("LINUX", "linux linux-debug programs")):
            pin = getattr(sources, name)
            moved = replace(pin, files=(replace(pin.files[0], sha256="0"),))
            with patch.object(sources, name, moved):
                after = self.keys(linux)
            changed = {kind for kind in after if after[kind] != before[kind]}
            self.assertEqual(changed, set(dependents.split()), name)


class Products(Case):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(patch.object(cache, "root", lambda: self.folder))
        self.builds = 0

    def build(self, into: Path) -> None:
        self.builds += 1
        (into / "file").write_text("whole")

    def test_runs_at_once_build_once(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            made = set(pool.map(
                lambda _: cache.product("kind", 1, "lock", self.build),
                range(8)))
        self.assertEqual((len(made), self.builds), (1, 1))

    def test_an_interrupted_build_leaves_no_product(self) -> None:
        def interrupted(into: Path) -> None:
            (into / "file").write_text("half")
            raise SystemExit(130)

        with self.assertRaises(SystemExit):
            cache.product("kind", 1, "lock", interrupted)
        made = cache.product("kind", 1, "lock", self.build)
        self.assertEqual((made / "file").read_text(), "whole")

    def test_only_old_and_unused_products_go(self) -> None:
        made = [cache.product("kind", n, "lock", self.build) for n in range(6)]
        self.assertTrue(all(path.exists() for path in made))
        for number, path in enumerate(made):
            os.utime(path, (0, time.time() - cache.DAY + number))
        cache.product("kind", 0, "lock", self.build)
        cache.product("kind", 6, "lock", self.build)
        self.assertEqual([path.exists() for path in made],
                         [True, False, False, False, True, True])
