# SPDX-License-Identifier: MIT
"""A user's own modules and kernel, and gdb on them."""

import json
import re
import shlex
import shutil
import tempfile
import uuid
from pathlib import Path
from subprocess import DEVNULL, PIPE

from harness import LAUNCH, MAX_WAIT, ROOT, Case, module_source
from sdxivm import files
from sdxivm.architecture import HOST
from sdxivm.build import kconfig, kernel, sources
from sdxivm.build.steps import Step
from sdxivm.messages import Failure

IN_TREE_KCONFIG = """\
config SDXI
\ttristate "SDXI support"
\tdepends on PCI_MSI && \\
\t\t(64BIT || COMPILE_TEST)
\tselect DMA_VIRTUAL_CHANNELS
\tselect PACKING
\thelp
\t  Help text is no entry, even if a line starts with
\t  select NOTHING or
\t  default n.

config SDXI_KUNIT_TEST
\ttristate "Tests" if !KUNIT_ALL_TESTS
\tdepends on SDXI && KUNIT
\tdefault KUNIT_ALL_TESTS

if SDXI
config SDXI_RINGS
\tint "Rings"
\trange 1 8
\tdefault 4
config SDXI_NAME
\tstring "Name"
config SDXI_LOUD
\tbool "Loud"
config SDXI_CRC
\tbool "CRC"
\tselect CRC7
config SDXI_USB
\tbool "USB"
\tdepends on USB
endif
"""
IN_TREE_TRACE = """\
#undef TRACE_SYSTEM
#define TRACE_SYSTEM theirs
#if !defined(THEIRS_H) || defined(TRACE_HEADER_MULTI_READ)
#define THEIRS_H
#include <linux/tracepoint.h>
TRACE_EVENT(rung, TP_PROTO(int n), TP_ARGS(n), TP_STRUCT__entry(),
            TP_fast_assign(), TP_printk("%s", ""));
#endif
#define TRACE_INCLUDE_PATH ../../drivers/dma/sdxi
#include <trace/define_trace.h>
"""
# This changes a mapped buffer, and copies it without a sync, then with one.
UNSYNCED = module_source(r"""dma_cap_mask_t mask;
    struct dma_chan *chan;
    struct device *dev;
    dma_addr_t from, to;
    char *src, *dst;

    dma_cap_zero(mask);
    dma_cap_set(DMA_MEMCPY, mask);
    chan = dma_request_chan_by_mask(&mask);
    dev = dmaengine_get_dma_device(chan);
    dst = dma_alloc_coherent(dev, 4, &to, GFP_KERNEL);
    src = kstrdup("old", GFP_KERNEL);
    from = dma_map_single(dev, src, 4, DMA_TO_DEVICE);
    memcpy(src, "new", 4);
    for (int i = 0; i < 2; i++) {
        dma_sync_wait(chan, dmaengine_submit(
            dmaengine_prep_dma_memcpy(chan, to, from, 4, DMA_CTRL_ACK)));
        pr_info("said: %s\n", dst);
        dma_sync_single_for_device(dev, from, 4, DMA_TO_DEVICE);
    }""", "#include <linux/dma-mapping.h>\n#include <linux/dmaengine.h>")


class OwnCode(Case):
    def build_folder(self) -> Path:
        return Path(self.command(LAUNCH, "build", "kernel").out.strip())

    def debug_a_module(self, *options: str) -> None:
        self.write("watched.c", module_source(
            "landmark(6 * 7);",
            "void landmark(int answer);\nnoinline void landmark(int answer) "
            r'{ pr_info("%d\n", answer); }'))
        vm = self.start(*options, "--no-driver", "--module", "watched.c",
                        "--gdb", "--", "sh", "-c", "exit 3",
                        stdin=DEVNULL, stderr=PIPE)
        assert vm.stderr
        advice = self.expect(vm.stderr.fileno(), r"Run:\n *(gdb.* .*)\n")[1]
        said = self.command(
            *shlex.split(advice), "-batch", "-nx", "-ex", "break landmark",
            "-ex", "continue", "-ex", "backtrace", "-ex", "detach").out
        self.assertRegex(said, r"Breakpoint 1, landmark \(answer=\S*42\)")
        self.assertRegex(said, r"\n\d+\s+noinline void landmark")
        self.assertIn("do_one_initcall", said)
        self.assertEqual(vm.wait(MAX_WAIT), 3)


class Modules(OwnCode):
    def build_by_hand(self, source: str, target: Path) -> None:
        # kbuild cannot work in our own folder, whose name has spaces.
        with tempfile.TemporaryDirectory() as tree:
            Path(tree, "Kbuild").write_text("obj-m := binary.o\n")
            Path(tree, "binary.c").write_text(source)
            self.command("make", "-C", self.build_folder(), f"M={tree}")
            shutil.copy(Path(tree, "binary.ko"), target)

    def messages(self, *args: str) -> list[str]:
        run = self.vm(*args, "--", "sh", "-c",
                      "dmesg | sed -n 's/.*said: //p'")
        return run.out.splitlines()

    def test_each_form_loads_and_an_edit_takes_effect(self) -> None:
        self.build_by_hand(module_source(r'pr_info("said: ko\n");'),
                           self.folder / "built before.ko")
        self.write("one.c", module_source(
            r'pr_info("said: %x\n", SDXI_PCI_CLASS);',
            "#include <sdxi/regs.h>"))
        self.write("my driver/main.c", module_source(
            r'pr_info("said: %s\n", word());', '#include "word.h"'))
        self.write("my driver/word.c", '#include "word.h"\n'
                   "const char *word(void) { return WORD; }\n")
        # Words that no cache has seen.
        old, new = uuid.uuid4().hex, uuid.uuid4().hex
        header = 'const char *word(void);\n#define WORD "{}"\n'

        self.write("my driver/word.h", header.format(old))
        self.assertEqual(
            self.messages("--module", "built before.ko", "--module", "one.c",
                          "--module", "my driver/"), ["ko", "120100", old])
        self.write("my driver/word.h", header.format(new))
        self.assertEqual(self.messages("--module", "my driver"), [new])
        self.assertEqual(
            sorted(path.name for path in self.folder.glob("my driver/*")),
            ["main.c", "word.c", "word.h"])

    def test_the_manuals_recipe_builds_our_examples(self) -> None:
        recipe = re.search(r"(?s)To build a `\.ko` yourself.*?```sh\n(.*?)```",
                           (ROOT / "docs/vm.md").read_text())
        assert recipe
        for example in "kernel", "tutorial":
            # kbuild cannot work in our own folder, whose name has spaces.
            with tempfile.TemporaryDirectory() as top:
                Path(top, "scripts").symlink_to(ROOT / "scripts")
                files.sync(files.snapshot(ROOT / "examples" / example),
                           Path(top, "mydriver"))
                run = self.command("sh", "-ec", f'cd "$0"\n{recipe[1]}', top)
                self.assertNotRegex(run.err, "(?i)warning")
                for module in Path(top).glob("mydriver/*.ko"):
                    shutil.copy(module, self.folder)
        run = self.vm("--no-driver", "--module", "minisdxi.ko", "--copy",
                      "sdxi-example.ko", "--", "sh", "-ec",
                      "rmmod minisdxi; modprobe sdxi; "
                      "insmod /usr/local/bin/sdxi-example.ko; dmesg")
        self.assertIn("copied: hello", run.out)
        self.assertIn("sdxi_example: ", run.out)

    def write_kernel_tree(self) -> str:
        """A driver in the place and the form that Linux's drivers have."""
        self.write("linux/Kbuild", "")
        self.write("linux/include/linux/sdxi.h", '#define WORD "in-tree"\n')
        folder = "linux/drivers/dma/sdxi"
        self.write(f"{folder}/Kconfig", IN_TREE_KCONFIG)
        self.write(f"{folder}/Makefile",
                   "obj-$(CONFIG_SDXI) += theirs.o\n"
                   "obj-$(CONFIG_SDXI_KUNIT_TEST) += absent.o\n"
                   "ifdef CONFIG_SDXI_CRC\nobj-m += absent.o\nendif\n"
                   "ccflags-y += -DRINGS=$(CONFIG_SDXI_RINGS)\n")
        self.write(f"{folder}/theirs.h", IN_TREE_TRACE)
        self.write(f"{folder}/theirs.c", module_source(
            r'pr_info("said: %s %d %d %d\n", WORD CONFIG_SDXI_NAME, RINGS, '
            "IS_MODULE(CONFIG_SDXI), IS_ENABLED(CONFIG_SDXI_LOUD));",
            '#include <linux/pci.h>\n#include <linux/sdxi.h>\n'
            '#include "../virt-dma.h"\n#include "../dmaengine.h"\n'
            "static const struct pci_device_id ids[] __maybe_unused = {\n"
            "{ PCI_DEVICE_CLASS(PCI_CLASS_ACCELERATOR_SDXI, ~0) }, {} };\n"
            "MODULE_DEVICE_TABLE(pci, ids);\n"
            '#define CREATE_TRACE_POINTS\n#include "theirs.h"'))
        return folder

    def test_a_driver_from_a_kernel_tree_replaces_ours(self) -> None:
        run = self.vm("--module", self.write_kernel_tree(), "--kconfig",
                      "sdxi_loud=on", "--kconfig", "SDXI_CRC=n", "--kconfig",
                      "SDXI_NAME=_new", "--", "sh", "-c",
                      "dmesg | sed -n 's/.*said: //p'; cat /proc/modules")
        self.assertRegex(run.out, r"\Ain-tree_new 4 1 1\n")
        self.assertRegex(run.out, r"(?m)^theirs ")
        self.assertNotRegex(run.out, r"(?m)^sdxi ")

    def test_an_editor_can_compile_the_users_own_files(self) -> None:
        folder = self.folder / self.write_kernel_tree()
        database = folder / "compile_commands.json"
        database.write_text('[{"file": "other.c"}]')
        self.vm("--build", "--module", folder, "--compile-commands")
        other, entry = json.loads(database.read_text())
        self.assertEqual(other, {"file": "other.c"})
        self.assertEqual(entry["file"], str(folder / "theirs.c"))
        self.command("clang", "-fsyntax-only", *entry["arguments"][1:])

    def test_options_that_the_kernel_lacks_are_named(self) -> None:
        folder = self.write_kernel_tree()
        for option, reason in (
                ("SDXI_CRC", "selects CONFIG_CRC7, which the kernel lacks"),
                ("SDXI_USB", "depends on CONFIG_USB, which the kernel lacks: "
                 "add --kconfig CONFIG_USB=y"),
                ("SDXI=n", "builds no module: add --kconfig CONFIG_SDXI=m")):
            self.assertIn(reason, self.vm("--build", "--module", folder,
                                          "--kconfig", option, status=125).err)

    def test_a_value_that_an_option_cannot_take_is_refused(self) -> None:
        folder = self.write_kernel_tree()
        for option in "SDXI_RINGS=4k", "SDXI_RINGS=9", "SDXI_LOUD=2":
            self.assertIn("its Kconfig makes it", self.vm(
                "--build", "--module", folder, "--kconfig", option,
                status=2).err)

    def test_a_makefile_stands_in_for_a_missing_kconfig(self) -> None:
        source = {"Makefile": b"obj-$(CONFIG_A) += a.o\r\n"
                              b"obj-$(CONFIG_A_TEST) += test.o\r\n"}
        self.assertEqual(
            kconfig.resolve(self.folder, source, self.build_folder(), {}),
            {"CONFIG_A": "m"})

    def test_a_choice_is_no_part_of_the_entry_before_it(self) -> None:
        source = {"Kconfig": b'config A\n\ttristate "A"\nchoice\n'
                             b'\tprompt "C"\n\tdefault C\n'
                             b'config C\n\tbool "C"\nendchoice\n'}
        self.assertEqual(
            kconfig.resolve(self.folder, source, self.build_folder(), {}),
            {"CONFIG_A": "m", "CONFIG_C": "y"})

    def test_a_modules_own_headers_come_before_ours(self) -> None:
        self.write("copy/Kbuild", "obj-m += sub/\nsubdir-ccflags-y += "
                   "-I$(src) -I$(src)/include\n")
        self.write("copy/core/sdxi.h", '#define PRIVATE "edited "\n')
        self.write("copy/include/sdxi/regs.h", '#define PUBLIC "twice"\n')
        self.write("copy/sub/Kbuild", "obj-m += mine.o\n")
        self.write("copy/sub/mine.c", module_source(
            r'pr_info("said: " PRIVATE PUBLIC "\n");',
            '#include <sdxi/regs.h>\n#include "core/sdxi.h"'))
        self.assertEqual(self.messages("--module", "copy"), ["edited twice"])

    def test_bounce_buffers_expose_a_missing_sync(self) -> None:
        self.write("unsynced.c", UNSYNCED)
        self.assertEqual(
            self.messages("--iommu", "bounce", "--module", "unsynced.c"),
            ["old", "new"])

    def test_a_compile_error_names_the_users_file(self) -> None:
        self.write("typo/Makefile", "obj-m += typo.o\r\n")
        self.write("typo/typo.c", module_source("no_such_variable++;"))
        said = self.vm("--module", "typo", "--", "true", status=125).err
        self.assertRegex(said, r"typo\.c:5:\d+: error: .no_such_variable")

    def test_a_module_that_does_not_load_fails_the_run(self) -> None:
        self.write("unwilling.c", module_source(
            r'pr_err("not today\n"); return -EINVAL;'))
        run = self.vm("--no-driver", "--module", "unwilling.c", "--", "echo",
                      "ran", status=125)
        self.assertEqual(run.out, "")
        self.assertRegex(run.err, "(?s)not load module unwilling.*not today")


class Kernels(OwnCode):
    def test_an_image(self) -> None:
        shutil.copy(self.build_folder() / HOST.linux_image,
                    self.folder / "my kernel")
        run = self.vm("--kernel", "my kernel", "--", "sh", "-c",
                      "cat /proc/modules; grep -l 0x120100 /sys/bus/pci/"
                      "devices/*/class")
        self.assertRegex(run.out, r"\A/sys/\S+/class\n\Z")
        self.assertIn("our driver cannot be built for a bare kernel", run.err)

        self.write("one.c", module_source(""))
        said = self.vm("--kernel", "my kernel", "--module", "one.c",
                       status=125).err
        self.assertIn("give --kernel its build folder", said)

    def test_an_option_needs_no_prompt_but_what_it_depends_on(self) -> None:
        tree = kernel.Tree(Step("configuring", "test"), HOST,
                           kernel.source_tree(), Path(self.enterContext(
                               tempfile.TemporaryDirectory())))

        def configure(name: str, value: str = "y") -> list[str]:
            return tree.configure({name: value}, {name: value})

        self.assertEqual(configure("CONFIG_AUXILIARY_BUS"), [])
        with self.assertRaisesRegex(Failure, "PCI_IOV depends on PCI "):
            configure("CONFIG_PCI_IOV")
        for value in "yn":
            with self.assertRaisesRegex(Failure, "has no CONFIG_NO_SUCH"):
                configure("CONFIG_NO_SUCH", value)
        self.assertEqual(configure("CONFIG_PCI_IOV", "n"), [])
        self.assertEqual(configure("CONFIG_LOCALVERSION", "word"), [])

    def test_a_build_folder(self) -> None:
        run = self.vm("--kernel", self.build_folder(), "--", "sh", "-c",
                      "modprobe dmatest && cut -d' ' -f1 /proc/modules")
        self.assertLessEqual({"sdxi", "dmatest"}, set(run.out.split()))

    def test_gdb_stops_in_a_module(self) -> None:
        self.debug_a_module()


class KernelWithMore(Case):
    def test_the_users_options_are_in_the_kernel_that_boots(self) -> None:
        more = "--kconfig", "CRC7", "--kconfig", "LOCALVERSION=-mine"
        # The kernel is built here, where no clock runs.
        kernel.ours(more={"CONFIG_CRC7": "y",
                          "CONFIG_LOCALVERSION": '"-mine"'})
        run = self.vm(*more, "--", "sh", "-ec", "uname -r; sdxictl selftest "
                      ">&2; grep -ow crc7_be /proc/kallsyms")
        self.assertRegex(run.out, r"\A[\d.]+-mine\ncrc7_be\n\Z")


class LongTermKernel(Case):
    def test_the_driver_passes(self) -> None:
        linux = sources.LINUX_LTS
        tree = sources.unpack(linux)
        kernel.users(tree, debug=False)  # here, where no clock runs
        for iommu in "none", "dma", "sva":
            self.assertIn("dmatest: PASS",
                          self.vm("--kernel", tree, "--iommu", iommu).out)
        run = self.vm("--kernel", tree, "--", "sh", "-c",
                      "uname -r; sdxictl selftest || dmesg")
        self.assertRegex(run.out, rf"\A{linux.series}\.")
        self.assertIn("offers no shared virtual addressing", run.out)
