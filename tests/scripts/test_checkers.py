# SPDX-License-Identifier: MIT
"""The checkers themselves: each must fail what it is there to fail."""

import io
import json
import os
import shutil
import uuid
from contextlib import redirect_stdout

from harness import LAUNCH, ROOT, Case
from sdxivm.dev import test

GPL = "// SPDX-License-Identifier: GPL-2.0-only\n"
# A check, a file, what is in it, and what the check must say.
PLANTED = (
    ("checkpatch-linux", "tests/kmod/a.c", GPL + "int a=1;\n", "SPACING"),
    ("checkpatch-qemu", "tests/qtest/a.c", "\tint a;\n", "never use tabs"),
    ("clang-format", "tests/unit/a.c", "int  a;\n", "clang-formatted"),
    ("clang-tidy", "lib/a.c", "int f(void) { int *p = 0; return *p; }\n",
     "NullDereference"),
    ("flake8", "tests/a.py", "import os\n", "F401"),
    ("links", "docs/a.md", "[text](absent.md)\n", "does not exist"),
    ("links", "docs/a.md", "# Here\n[`text`](a.md#there)\n", "no heading"),
    ("mypy", "scripts/a.py", "def f(x):\n    return x\n", "no-untyped-def"),
    *(("shell-status", "tests/guest/a.sh", f"{line}\n", "a.sh:1: ")
      for line in ("! sdxictl contexts", "sdxictl list && fail 'no'",
                   'if out=$("$program"); then', "sdxictl list || true",
                   'assert_eq "$(A=1 sdxi-host get x)" 1', "dmesg | grep -q a",
                   "sdxictl list | grep a", "assert_eq \"$(ls a)\" ''",
                   "assert_fails grep a file")),
    ("shellcheck", "tests/guest/a.sh", "#!/bin/sh\nrm $1\n", "SC2086"),
    ("shellcheck", "scripts/a", "#!/bin/sh\nrm $1\n", "SC2086"),
    ("spdx", "lib/a.c", "int a;\n", "no SPDX line"),
    ("spdx", "qemu-hw/a.c", GPL, "is not GPL-2.0-or-later"),
)


class Checkers(Case):
    def test_each_lint_finds_a_planted_fault(self) -> None:
        shutil.copy(ROOT / ".clang-tidy", self.folder)
        for check, name, text, finding in PLANTED:
            self.write(name, text)
            said = self.command(LAUNCH, "lint", check, name, status=1).out
            self.assertIn(finding, said)

    def test_a_clean_file_is_checked_again_when_an_input_changes(self) -> None:
        def tidy(status: int, runs: int) -> None:
            log = self.write("runs", "")
            self.command(LAUNCH, "lint", "clang-tidy", "lib/a.c", env=env,
                         status=status)
            self.assertEqual(log.read_text().count("lib/a.c"), runs)

        # This wrapper logs each run, and has a version that no cache has seen.
        self.write("bin/clang-tidy", f"""#!/bin/sh
            [ "$1" != --version ] || exec cat version
            echo "$@" >>runs
            exec {shutil.which("clang-tidy")} "$@"\n""").chmod(0o755)
        env = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
        null = "Checks: -*,clang-analyzer-core.*\nWarningsAsErrors: '*'\n"
        clean = {
            "version": uuid.uuid4().hex, ".clang-tidy": null,
            "lib/a h.h": "#define POINTER &n\n",
            "lib/a.c": '#include "a h.h"\n'
                       "int f(int n) { int *p = POINTER; return *p; }\n"}
        for name, text in clean.items():
            self.write(name, text)
        tidy(status=0, runs=1)
        tidy(status=0, runs=0)
        for name, text, status in (
                ("version", uuid.uuid4().hex, 0),
                ("lib/a h.h", "#define POINTER 0\n", 1),
                ("lib/a.c", '#include "absent.h"\n', 1),
                (".clang-tidy",
                 null.replace("-*", "-*,readability-identifier-length"), 1)):
            self.write(name, text)
            tidy(status, runs=1)
            tidy(status, runs=status)  # A finding is never remembered.
            self.write(name, clean[name])

    def test_the_shell_helpers_miss_no_crash(self) -> None:
        for line, status in (
                ("assert_fails false", 0),
                ("assert_fails assert false", 0),
                ("assert_refused ^no sh -c 'echo no >&2; exit 3'", 0),
                ("assert_no_match text other", 0),
                ("crash | cat", 139),
                ("assert crash | cat || :", 1),
                ("assert_eq \"$(assert crash)\" ''", 1),
                ("assert_fails crash", 1),
                ("assert_fails assert crash", 1),
                ("assert_fails no-such-command", 1),
                ("assert_refused said crash", 1),
                ("assert_refused said echo said", 1),
                ("assert_no_match text '('", 1),
                ("dmesg() { crash; }; assert_no_dmesg other", 1),
                ("wait_for 600 crash", 1)):
            self.command("busybox", "sh", "-c", f""". "$0"
                crash() {{ sh -c 'echo said >&2; kill -SEGV $$'; }}
                {line}
                :""", ROOT / "scripts/guest/test.sh", status=status)

    def test_results_are_counted(self) -> None:
        for result, stdout, passed, failed in (
                ("OK", "", 1, 0),
                ("OK", "ok 1 a\n# not ok 1 a comment\nok 2 b\n", 2, 0),
                ("FAIL", "ok 1 a\nnot ok 2 b\nnot ok 3 c\n", 1, 2),
                ("ERROR", "ok 1 before a crash\n", 1, 1),
                ("TIMEOUT", "", 0, 1),
                ("SKIP", "", 0, 1),
                ("OK", "ok 1 a\nok 2 b # SKIP no device\n", 1, 1),
                ("OK", "not ok 1 a # TODO\n", 0, 1)):
            log = self.write("log", json.dumps(
                {"name": "mine", "result": result, "stdout": stdout}))
            with redirect_stdout(io.StringIO()) as shown:
                counts = test.tally(log, verbose=False)
            self.assertEqual((counts["passed"], counts["failed"]),
                             (passed, failed), (result, stdout))
            self.assertEqual("mine" in shown.getvalue(), bool(failed))

    def test_a_guest_test_fails_for_each_reason(self) -> None:
        script = self.write("bad.sh", """# vm: --no-driver
# stderr-has: absent
# stderr-lacks: present
. /usr/share/sdxi/test.sh
printf '1..3\\nok 1 good\\nnot ok 2 bad\\n'
echo present >&2
assert_eq 1 2 one
""")
        said = self.command(LAUNCH, "guest-test", script, status=1).out
        for text in ("one is '1', not '2'", "exit status 1", "2 of 3 planned",
                     "stderr lacks 'absent'", "stderr has 'present'",
                     "\nok 1 - good\nnot ok 2 - bad\nnot ok 3 - bad --no-d"):
            self.assertIn(text, said)
