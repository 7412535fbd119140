# SPDX-License-Identifier: MIT
"""scripts/check with real guests: crashes, hangs, coverage and Ctrl-C."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import ROOT, Case, module_source

CHECK = ROOT / "scripts/check"
# The tutorial's driver copies in its probe, so any command will do for it.
DRIVER = ROOT / "examples/tutorial"
TRAPS = """
#include <linux/completion.h>

static noinline void crash(void)
{
    *(volatile int *)8 = 1;
}

static noinline int wait_for_ever(void)
{
    DECLARE_COMPLETION_ONSTACK(never);

    wait_for_completion(&never);
    return never.done;
}

static int spring(const char *trap, const struct kernel_param *parameter)
{
    if (*trap == 'c')
        crash();
    return wait_for_ever();
}

static void __exit stop(void)
{
}

module_param_call(trap, spring, NULL, NULL, 0200);
module_exit(stop);
"""
COMMAND = """#!/bin/sh
trap=/sys/module/traps/parameters/trap
case $(sdxi-host get vectors):$(sdxi-host get worst-case) in
1:*) echo crash >$trap ;;
2:*) echo hang >$trap ;;
*:off) sdxictl --version ;;
*) echo 'no such luck'; exit 77 ;;
esac
"""


class Guests(Case):
    def test_a_crash_or_a_hang_ends_only_its_scenario(self) -> None:
        source = self.write("traps.c", module_source("", TRAPS))
        self.write("my test", COMMAND).chmod(0o755)
        # A known bug is not run a second time.
        self.write("known", "hang:wait_for_ever\n")
        report = self.command(
            CHECK, "--plain-kernel", "--module", DRIVER, "--module", source,
            "-j1", "--timeout", "60", "--known", "known", "--json", "out/json",
            "--only", "command/passes,*-vector*,*@worst-1", "--", "./my test",
            status=1).out
        results = json.loads((self.folder / "out/json").read_text())
        self.assertEqual(
            {each["name"]: each["outcome"] for each in results["scenarios"]},
            {"command/passes": "passed", "command/passes@one-vector": "failed",
             "command/passes@two-vectors": "failed as known",
             "command/passes@worst-1": "not supported"})
        self.assertIn("command/passes@worst-1: no such luck", report)

        lines = source.read_text().splitlines()
        [crash], [hang] = results["bugs"], results["known_bugs"]
        self.assertEqual(crash["id"], "kernel:oops:crash")
        for bug, code in (crash, "*(volatile"), (hang, "wait_for_completion"):
            [line] = re.findall(r"\(traps.c:(\d+)\)", bug["happened"])
            self.assertIn(code, lines[int(line) - 1])
        self.assertIn("--only command/passes@one-vector -- './my test'",
                      report)

    def test_coverage_has_the_lines_that_never_ran(self) -> None:
        self.command(CHECK, "--module", DRIVER, "--coverage", "out", "--only",
                     "command/passes", "--", "true")
        source = DRIVER / "minisdxi.c"
        trace = (self.folder / "out/lcov.info").read_text()
        self.assertIn(f"SF:{source}\n", trace)
        self.assertIn("FNDA:1,mini_probe\n", trace)
        line = next(number for number, text in enumerate(
            source.read_text().splitlines(), start=1)
            if "the polled copy failed" in text)
        self.assertIn(f"\nDA:{line},0\n", trace)
        self.assertIn(f"{source}:{line}\n",
                      (self.folder / "out/missed.txt").read_text())

    def test_ctrl_c_leaves_nothing_running(self) -> None:
        command = '[ "$(sdxi-host get worst-case)" = off ] || yes'
        check = self.enterContext(subprocess.Popen(
            [str(CHECK), "--plain-kernel", "--module", str(DRIVER), "-vj1",
             "--timeout=0", "--only=command/passes,*@worst-1", "--", "sh",
             "-c", command], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)))
        self.addCleanup(check.terminate)
        assert check.stderr
        self.expect(check.stderr.fileno(), "passed: command/passes ")
        children = self.children_of(check.pid)
        check.send_signal(signal.SIGINT)
        self.assertEqual(check.wait(), 128 + signal.SIGINT)
        report, said = check.communicate()
        self.assertNotIn(b"Traceback", said)
        self.assertRegex(report, b"NO VERDICT.*1 passed")
        for child in children:
            self.assertFalse(Path(f"/proc/{child}").exists())

    def children_of(self, pid: int) -> list[str]:
        """Wait until a process has children."""
        while True:
            found = subprocess.run(["grep", "-lsx", f"PPid:\t{pid}",
                                    *Path("/proc").glob("[0-9]*/status")],
                                   capture_output=True, text=True).stdout
            if found:
                return re.findall(r"\d+", found)
            os.kill(pid, 0)
