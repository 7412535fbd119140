# SPDX-License-Identifier: MIT
"""Your own operations: each command of docs/plugins.md."""

from harness import ROOT, Case, blocks

EXAMPLE = ROOT / "examples/plugin"


class Page(Case):
    def test_the_program_runs_on_the_device_and_without_it(self) -> None:
        [shown] = blocks("plugins.md", "")
        self.assertEqual(self.typed("".join(blocks("plugins.md"))).out,
                         shown * 2)

    def test_a_path_may_have_spaces_and_commas(self) -> None:
        self.write("a, b/compare.h", (EXAMPLE / "compare.h").read_text())
        self.write("a, b/c.c", (EXAMPLE / "compare.c").read_text())
        self.command("cc", f"-I{ROOT / 'include'}", "-shared", "-fPIC", "-o",
                     "a, b/c.so", "a, b/c.c")
        run = self.vm("--device", "plugin=a,, b/c.so,worst-case=1", "--", "sh",
                      "-ec", "sdxi-host unplug; sdxi-host plug; "
                      "until [ -e /dev/sdxi0 ]; do sleep 0.1; done; "
                      "sdxictl groups")
        self.assertIn("8f2b6c1e-52d4-4c7a-b0e9-3a1d7f64c985", run.out)

    def test_a_mistake_is_named(self) -> None:
        self.write("typo.c", "int f(void) { return missing; }\n")
        self.write("empty.c", "int f(void) { return 0; }\n")
        self.write("errno.c", "const char *f(void) { return -22; }\n")
        # The folder's name makes this one new, so it is not in the cache.
        self.write("unused.c", "static int unused;\n")
        for name, status, words in (
                ("errno.c", 125, "-Werror=int-conversion"),
                ("unused.c", 125, "unused.c:1:12: warning"),
                ("absent.c", 2, "the plug-in 'absent.c' is not a file"),
                ("typo.c", 125, "typo.c:1:22: error"),
                ("empty.c", 125, "it does not define sdxi_plugin")):
            self.assertIn(words, self.vm("--device", f"plugin={name}", "--",
                                         "true", status=status).err)
