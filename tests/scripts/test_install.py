# SPDX-License-Identifier: MIT
"""meson install, and what works afterwards with the checkout gone."""

import os
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, Case, not_source
from sdxivm import files
from sdxivm.build import cache

NOBODY = 65534


class Installed(Case):
    def install(self, *options: str) -> Path:
        self.folder.chmod(0o755)
        prefix = self.folder / "my prefix"
        checkout = shutil.copytree(ROOT, self.folder / "check out",
                                   ignore=not_source)
        meson, build = checkout / "scripts/meson", checkout / "build"
        self.command(meson, "setup", f"--prefix={prefix}", "--libdir=lib",
                     "--buildtype=plain", *options, build, checkout)
        self.command(meson, "install", "-C", build)
        # Such a build has the unit tests, which need no Linux source.
        listed = self.command(meson, "test", "-C", build, "--list",
                              "--no-rebuild").out
        self.assertRegex(listed, r"unit / engine\n")
        self.assertNotIn("guest", listed)
        self.assertEqual(list(prefix.glob("bin/*test*")), [])
        shutil.rmtree(checkout)

        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "CC": "cc",
                    "SDXI_SNAPSHOT": "off",
                    "HOME": str(self.home), "MANPATH": f"{prefix}/share/man",
                    "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
        return prefix

    def shell(self, line: str) -> str:
        """Run a line as a user who is not root."""
        if os.geteuid():
            return self.command("bash", "-ec", line, env=self.env).out
        for folder, _, _ in os.walk(self.home):
            os.chown(folder, NOBODY, NOBODY)
        return self.command("bash", "-ec", line, env=self.env, user=NOBODY,
                            group=NOBODY, extra_groups=[]).out


class Prebuilt(Installed):
    def test_a_user_needs_no_checkout_and_builds_nothing(self) -> None:
        prefix = self.install("-Dprebuilt=true")
        self.assertIn("dmatest: PASS", self.shell("cd /; sdxi-vm"))
        self.assertIn("contexts=", self.shell("sdxi-qemu -device sdxi,help"))
        self.assertEqual(os.listdir(self.home / ".cache/sdxi"), ["logs"])
        self.assertIn("usage: sdxi-vm ", self.shell("sdxi-vm --help"))
        self.assertIn("usage: sdxi-check ", self.shell("sdxi-check --help"))
        self.assertIn("usage: sdxi-cache ", self.shell("sdxi-cache --help"))
        self.assertIn("basic/copy ", self.shell("sdxi-check --list"))

        shutil.copy(ROOT / "examples/copy.c", self.home)
        self.shell('cd; eval "cc copy.c $(pkg-config --cflags --libs '
                   f'sdxi-client)"; LD_LIBRARY_PATH="{prefix}/lib" '
                   "SDXI_SOFTWARE=1 ./a.out")
        shutil.copy(ROOT / "examples/embedding/host.c", self.home)
        self.assertIn("moved by SDXI", self.shell(
            'cd; eval "cc host.c $(pkg-config --cflags --libs sdxi-engine)" '
            "&& ./a.out"))
        self.shell("SDXI_SOFTWARE=1 sdxi-example-copy")
        self.assertIn("ok", self.shell("sdxictl selftest software"))

        for name in ("lib/udev/rules.d/60-sdxi.rules", "share/man/man1/"
                     "sdxi-qemu.1", "share/man/man1/sdxi-check.1",
                     "share/doc/sdxi-vm/manual/vm.md"):
            self.assertTrue((prefix / name).exists(), name)
        for typed, offered in (("sdxictl se", "selftest"),
                               ("sdxictl -j selftest so", "software"),
                               ("sdxi-check --exp", "--explore"),
                               ("sdxi-check --only basic/co", "basic/copy"),
                               ("sdxi-vm --io", "--iommu"),
                               ("sdxi-vm --iommu s", "sva")):
            command, *_, last = words = typed.split()
            self.assertEqual(self.shell(
                f". '{prefix}/share/bash-completion/completions/{command}'\n"
                f"COMP_WORDS=({typed}) COMP_CWORD={len(words) - 1}\n"
                f"_{command.replace('-', '_')} {command} {last} {words[-2]}\n"
                'echo "${COMPREPLY[@]}"'), f"{offered}\n")


class FromSource(Installed):
    def test_a_user_builds_in_their_own_cache(self) -> None:
        self.install()
        # Spare this user the long builds, which are the same for everybody.
        theirs = self.home / ".cache/sdxi"
        theirs.mkdir(parents=True)
        self.command("sh", "-c", 'cd "$0" && cp -a --parents python-*/usr '
                     'linux-*/source qemu-*/source products/linux '
                     'products/qemu "$1"', cache.root(), theirs)
        files.sync(files.snapshot(ROOT / "examples/tutorial"),
                   self.home / "mydriver")
        self.assertIn("dmatest: PASS", self.shell("cd /; sdxi-vm"))
        self.assertIn("copied: hello", self.shell(
            "cd; sdxi-vm --no-driver --module mydriver -- dmesg"))
