# SPDX-License-Identifier: MIT
"""The library builds by itself, also for another architecture."""

import os

from harness import ROOT, Case, blocks
from sdxivm.architecture import ARM64, machine_of
from sdxivm.build import host


class Library(Case):
    def build(self, word: str) -> None:
        """Type the manual's commands, on a host that has no packages."""
        [commands] = [block for block in blocks("install.md")
                      if "library_only" in block and word in block]
        for name in "engine", "lib", "meson.build", "meson.options":
            (self.folder / name).symlink_to(ROOT / name)
        self.typed(commands.replace("sudo ", ""), env={
            **os.environ, "PKG_CONFIG_LIBDIR": "/absent",
            "DESTDIR": str(self.folder / "root")})
        self.prefix = self.folder / "root/usr/local"
        [self.library] = self.prefix.glob("lib/**/libsdxi-client.so")


class Native(Library):
    def test_the_library_alone_serves_c_and_cxx(self) -> None:
        self.build("sudo")
        self.assertFalse((self.prefix / "bin").exists())
        self.command("cc", f"-I{self.prefix}/include", "-o", "copy",
                     ROOT / "examples/copy.c", self.library)
        self.command("./copy", env={
            "SDXI_SOFTWARE": "1", "LD_LIBRARY_PATH": str(self.library.parent)})
        headers = list(self.prefix.glob("include/sdxi/*.h"))
        self.assertLessEqual({"client.h", "crc.h", "plugin.h", "qos.h"},
                             {path.name for path in headers})
        for standard in "c++11", "c++20":
            self.command("g++", f"-std={standard}", "-Wall", "-Wextra",
                         "-Wpedantic", "-Werror", "-fsyntax-only", "-xc++",
                         "-", *(f"-include{path}" for path in headers))


class Cross(Library):
    def test_the_library_builds_for_arm64(self) -> None:
        host.prepare(guest=ARM64)
        self.build("--cross-file")
        self.assertEqual(machine_of(self.library), ARM64.elf_machine)
