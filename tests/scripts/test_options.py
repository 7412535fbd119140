# SPDX-License-Identifier: MIT
"""What the commands say before any guest boots."""

import os
import shutil
from unittest.mock import MagicMock, patch

from harness import ROOT, Case, module_source
from sdxivm.architecture import X86_64
from sdxivm.run import layout, machine, module_parameters, options


class Options(Case):
    def test_bad_options_are_refused_with_the_reason(self) -> None:
        self.write("a/same", "")
        self.write("b/same", "")
        for args, reason in (
                (["--iommu", "other"], "choose from amd, bounce, dma, none"),
                (["--arch", "arm46"], "did you mean 'arm64'?"),
                (["--arch", "arm64", "--iommu", "sva"], "is not for arm64"),
                (["--arch", "arm64", "--memory", "cxl"], "is not for arm64"),
                (["--arch", "arm64", "--host-root"], "host that is arm64"),
                (["--page-size", "64k"], "64k is not for x86_64"),
                (["--vfio", "--iommu", "bounce"], "--vfio needs an IOMMU"),
                (["--share", "a/same"], "is not a folder"),
                (["--share", "/usr/bin"], "the guest needs its own"),
                (["--share", "/proc"], "the guest has its own"),
                (["--host-root", "--copy", "a"], "or a folder for --copy"),
                (["--vfio", "--link"], "needs a command"),
                (["--env", "1=2"], "is not like NAME=VALUE"),
                (["--env", "SDXI_NEVER_SET"], "is not set here"),
                (["--compile-commands"], "needs a --module with source"),
                (["--kconfig", "A=$(b)"], "is not like NAME=y"),
                (["--memory", "nvdim"], "did you mean 'nvdimm'?"),
                (["--timout=5"], "did you mean '--timeout'?"),
                (["-Shell"], "did you mean '--shell'?"),
                (["dmesg"], "a command goes after --"),
                (["-m", "4G"], "QEMU's arguments in --qemu"),
                (["--"], "a command must follow"),
                (["--shell", "--", "true"], "not both"),
                (["--link", "--shell"], "--link or --shell, not both"),
                (["--vfio-user", "absent"], "'absent' is not a program"),
                (["--vfio-user", "true", "--iommu", "dma"], "or an IOMMU"),
                (["--copy", "absent"], "'absent' does not exist"),
                (["--copy", "/dev/null"], "not a regular file"),
                (["--copy", "a/same", "--copy", "b/same"], "two files"),
                (["--module", "a/same"], "not a folder, a .c file or a .ko"),
                (["--device", "id=sdxi1"], "the guest will call sdxi0"),
                (["--device", "addr=5.1"], "has no function 0"),
                (["--device", "bus=port0"] * 9, "at most 8"),
                (["--iommu", "dma", "--qemu", "-device amd-iommu"],
                 "or an IOMMU in --qemu"),
                (["--append", "sdxi.chanels=8"], "did you mean 'channels'?"),
                (["--append", "sxdi.channels=8"], "mean 'sdxi.channels'?"),
                (["--device", ""] * 25, "at most 24"),
                (["--qemu", "-name 'open"], "No closing quotation"),
                (["--allow", "slot-rewriten"], "mean 'slot-rewritten'?"),
                (["--findings", "warning"], "did you mean 'warn'?"),
                (["--json", "absent/x"], "--json: cannot write 'absent/x'"),
                (["--json", "-"], "/dev/stdout"),
                (["--timeline", "a"], "--timeline: cannot write 'a'"),
                (["--json", "x", "--timeline", "./x"], "a file each"),
                (["--timeout", "soon"], "not a time"),
                (["--kernel", "a/same", "--debug-kernel"], "already config")):
            self.assertIn(reason, self.vm(*args, status=2).err)

    def test_findings_off_leaves_the_functions_as_they_are(self) -> None:
        def settings(*args: str) -> list[str]:
            words = machine.device_options(options.parse([*args]), MagicMock())
            return [word for word in words if word.startswith("sdxi.")]

        self.assertEqual(settings(), ["sdxi.strict=on", "sdxi.events=events"])
        self.assertEqual(settings("--findings", "off"), [])
        self.assertEqual(settings("--findings", "off", "--timeline", "file"),
                         ["sdxi.timeline=on", "sdxi.events=events"])

    def test_values_as_people_type_them(self) -> None:
        for text in "120", "120s", "2m", "2M", "2.0m", "2 min", "1m60s":
            self.assertEqual(options.parse(["--timeout", text]).timeout, 120)
        self.assertEqual(options.parse(["--timeout", "never"]).timeout, 0)
        parsed = options.parse(["--iommu", "DMA", "--accel", "Tcg",
                                "--memory", "CXL_interleaved"])
        self.assertEqual((parsed.iommu, parsed.accel, parsed.memory),
                         ("dma", "tcg", ["cxl-interleaved"]))
        parsed = options.parse(["--findings", "OFF", "--allow",
                                "Slot_Rewritten, never-rung"])
        self.assertEqual((parsed.findings, parsed.allowed),
                         ("off", ["slot-rewritten", "never-rung"]))
        for text in "CONFIG_A_B=y", "a_b=ON", "A_B = Y", "config_a_b":
            self.assertEqual(options.parse(["--kconfig", text]).kconfig,
                             [("CONFIG_A_B", "y")])
        for text in 'A=-my kernel', 'A="-my kernel"':
            self.assertEqual(options.parse(["--kconfig", text]).kconfig,
                             [("CONFIG_A", '"-my kernel"')])
        for name, size in (("ARM64", "64K"), ("aarch64", "64 KiB"),
                           ("arm64", "65536")):
            parsed = options.parse(["--arch", name, "--page-size", size])
            self.assertEqual((parsed.architecture.name, parsed.kconfig),
                             ("arm64", [("CONFIG_ARM64_64K_PAGES", "y")]))
        for text in "contexts=4", "sdxi,contexts=4":
            self.assertEqual(options.parse(["--device", text]).devices,
                             ["contexts=4"])
        for args in (["--qemu", "-m 4G"], ["--qemu=-m 4G"],
                     ["--qemu", "-m", "--qemu", "4G"]):
            self.assertEqual(options.parse(args).qemu, ["-m", "4G"])

    def test_every_script_gives_the_version(self) -> None:
        for name in ("add-to-linux", "add-to-qemu", "bench", "cache", "check",
                     "package", "test", "vm"):
            said = self.command(ROOT / "scripts" / name, "--version").out
            self.assertRegex(said, r"\Asdxi \d+\.\d+\.\d+\n\Z")

    def test_other_scripts_name_the_nearest_flag(self) -> None:
        for name, typed, meant in (("test", "--lsit", "--list"),
                                   ("bench", "--jsno", "--json")):
            said = self.command(ROOT / "scripts" / name, typed, status=2).err
            self.assertIn(f"did you mean '{meant}'?", said)

    def test_a_function_that_the_guest_cannot_find(self) -> None:
        # The device of --qemu might have been function 0 of the slot.
        said = self.vm("--no-driver", "--iommu", "none", "--device",
                       "addr=9.1", "--qemu", "-device edu", "--", "true",
                       status=125).err
        self.assertIn("does not find function sdxi0", said)

    def test_two_devices_that_were_meant_as_one_are_pointed_out(self) -> None:
        def said(*devices: str) -> str:
            return self.vm("--build", *(f"--device={each}"
                                        for each in devices)).err

        self.assertIn("--device strict=on,inject=fail",
                      said("strict=on", "inject=fail"))
        for devices in ("", "inject=fail"), ("reorder=1", "reorder=2"):
            self.assertNotIn("each --device", said(*devices))

    def test_device_help_lists_the_properties(self) -> None:
        self.assertIn("max-vfs=", self.vm("--device", "help").out)

    def test_functions_are_placed_where_a_guest_finds_them(self) -> None:
        for devices, places in (
                (["", ""], ["bus=port0", "bus=port1"]),
                (["bus=port1", "bus=port0"], ["bus=port1", "bus=port0"]),
                (["addr=5", "addr=5.1"],
                 ["addr=5,bus=pcie.0,multifunction=on",
                  "addr=5.1,bus=pcie.0"]),
                (["multifunction=ON", "addr=0.2"],
                 ["addr=0.0,bus=port0,multifunction=on",
                  "addr=0.2,bus=port0"]),
                (["", "bus=port0"], ["addr=0.0,bus=port0,multifunction=on",
                                     "addr=0.1,bus=port0"])):
            functions = layout.functions(options.parse(
                [f"--device={device}" for device in devices]))
            self.assertEqual(
                [sorted(function.device().split(",")[1:])
                 for function in functions],
                [sorted([*place.split(","), f"id=sdxi{number}"])
                 for number, place in enumerate(places)])

    def test_the_parameters_of_a_users_module_are_checked(self) -> None:
        source = self.write("my-module.c", module_source(
            "", "static int debug_level;\nmodule_param(debug_level, int, 0);"))
        build = ("--module", source, "--build", "--append")
        said = self.vm(*build, "my-module.debug_levl=1", status=2).err
        self.assertIn("did you mean 'debug_level'?", said)
        self.vm(*build, 'my-module.debug-level=1 my_module.dyndbg="a b.c" '
                "printk.time=1")
        self.assertEqual(
            module_parameters.normalized('a-b.c-d=e-f x="a-b.c a-b.c"'),
            'a_b.c-d=e-f x="a-b.c a-b.c"')

    def test_kvm_needs_the_hardware_as_well_as_the_device(self) -> None:
        for device, flags, usable in (
                (True, "fpu vmx sse", True), (True, "fpu svm", True),
                (True, "fpu svm_lock hypervisor", False),
                (False, "fpu vmx", False)):
            with patch.object(os, "access", return_value=device):
                found = machine.has_kvm(X86_64, f"flags\t: {flags}\n")
                self.assertEqual(found, usable, flags)

    def test_the_manual_has_every_option(self) -> None:
        manual = (ROOT / "docs/vm.md").read_text()
        named = [word.rstrip(",") for word in self.vm("--help").out.split()
                 if word.startswith("--") and word[-1].isalpha()]
        self.assertIn("--gdb", named)
        for option in set(named) - {"--help"}:
            self.assertIn(f"`{option}", manual)

    def test_bad_files_are_refused_with_the_reason(self) -> None:
        self.write("empty/notes.txt", "")
        self.write("windows.sh", "#!/bin/sh\r\ntrue\r\n")
        self.write("two words.c", "")
        for args, reason in (
                (["--module", "empty"], "no Kbuild, Makefile or C file"),
                (["--module", "two words.c"], "cannot build a file named"),
                (["--kernel", "empty"], "has a space"),
                (["--kernel", "/usr"], "not a Linux source"),
                (["--copy", "windows.sh"], "CRLF")):
            said = self.vm(*args, "--", "true", status=125).err
            self.assertIn(reason, said)

    def test_qemus_own_refusal_is_shown(self) -> None:
        said = self.vm("--device", "contexts=0", "--", "true", status=125).err
        self.assertRegex(said, "contexts.*65536")
        said = self.vm("--device", "stritc=on", "--", "true", status=125).err
        self.assertIn("Did you mean 'strict'?", said)

    def test_a_cache_that_cannot_be_built_in(self) -> None:
        said = self.vm(env={**os.environ, "SDXI_CACHE": str(self.folder)},
                       status=125).err
        self.assertIn("set SDXI_CACHE to a path without spaces", said)

    def test_without_root_the_install_command_is_printed(self) -> None:
        self.folder.chmod(0o755)
        scripts = shutil.copytree(ROOT / "scripts", self.folder / "scripts")
        self.command("chmod", "-R", "a+rX", scripts)
        with open(scripts / "config/packages", "a") as packages:
            packages.write("sdxi-absent\n")
        nobody = None if os.geteuid() else 65534
        said = self.command(scripts / "vm", status=125, user=nobody,
                            group=nobody).err
        self.assertIn("sudo sh -c 'apt-get update && apt-get install -y "
                      "--no-install-recommends sdxi-absent'", said)

    def test_qemu_gets_exactly_its_arguments(self) -> None:
        qemu = ROOT / "scripts/qemu"
        self.assertIn("contexts=", self.command(qemu, "-device",
                                                "sdxi,help").out)
        # With no -L, a machine starts only if QEMU finds its firmware.
        said = self.command(
            qemu, "-nodefaults", "-display", "none", "-M", "q35", "-S",
            "-name", "a 'b' $c", "-device", "sdxi", "-monitor", "stdio",
            stdin=b"info name\nquit\n").out
        self.assertIn("a 'b' $c", said)
