# SPDX-License-Identifier: MIT
"""The host's files, tools and variables in the guest."""

import os
import shutil

from harness import Case, blocks

# This prints a word for each service that programs expect of a kernel.
SERVICES = """
import ctypes, socket
with socket.create_server(("localhost", 0)) as server:
    socket.create_connection(server.getsockname()).send(b"loopback")
    print(server.accept()[0].recv(8).decode())
libc = ctypes.CDLL(None)
if libc.shmget(0, 4096, 0o600) >= 0:
    print("sysv")
if libc.syscall(425, 1, ctypes.create_string_buffer(120)) >= 0:
    print("io_uring")
"""
CRASH = "int main(void)\n{\n    return *(volatile int *)0;\n}\n"


class Surroundings(Case):
    def test_the_hosts_tools_work_in_a_view_of_its_files(self) -> None:
        self.write("services.py", SERVICES)
        self.write("kept", "old\n")
        self.write("crash.c", CRASH)
        self.command("cc", "-g", "-o", "crash", "crash.c")
        (self.folder / "out, put").mkdir()
        run = self.vm("--host-root", "--share", "out, put", "--", "bash",
                      "-ec", """
            pwd; /usr/bin/python3 -IS services.py
            echo new >kept; cat kept; echo shared >'out, put/file'
            (ulimit -c unlimited; ./crash) || true
            gdb -batch -nx -ex backtrace crash core* | grep -m1 -o 'crash.c:.*'
            echo 'p:seen do_sys_openat2' >/sys/kernel/tracing/kprobe_events
            ls /sys/kernel/tracing/events/kprobes | grep seen
            sdxi-host get contexts; sdxi-example-copy >&2""")
        self.assertEqual(run.out.splitlines(), [
            str(self.folder), "loopback", "sysv", "io_uring", "new",
            "crash.c:3", "seen", "128"])
        self.assertEqual((self.folder / "kept").read_text(), "old\n")
        self.assertEqual(list(self.folder.glob("core*")), [])
        self.assertEqual((self.folder / "out, put/file").read_text(),
                         "shared\n")

    def test_the_manuals_shared_folder_even_behind_a_link(self) -> None:
        (self.folder / "link").symlink_to(self.folder)
        [commands] = [each for each in blocks("vm.md") if "--share" in each]
        self.typed("cd link; mkdir build; cp /usr/bin/true build/my-test\n"
                   + commands)
        self.assertIn("Linux version",
                      (self.folder / "out/dmesg.txt").read_text())

    def test_a_crash_loses_nothing_that_was_written_to_a_share(self) -> None:
        self.vm("--no-driver", "--share", ".", "--", "sh", "-c",
                'exec >"$0/log"; echo last words; echo c >/proc/sysrq-trigger',
                self.folder, status=125)
        self.assertEqual((self.folder / "log").read_text(), "last words\n")

    def test_relative_libraries_a_tmpdir_in_a_copy_and_own_vtd(self) -> None:
        self.write("lib/word.c", 'const char *word = "found";\n')
        self.write("main.c", "#include <stdio.h>\nextern const char *word;\n"
                   "int main(void) { puts(word); }\n")
        self.command("cc", "-shared", "-fPIC", "-o", "lib/libword.so",
                     "lib/word.c")
        self.command("cc", "-o", "main", "main.c", "-Llib", "-lword")
        temporary = self.write("work/tmp/kept", "").parent
        run = self.vm(
            "--copy", "main", "--copy", "work", "--qemu",
            "-device intel-iommu,intremap=on", "--", "sh", "-ec",
            "main; ls work/tmp/kept; cat /sys/class/sdxi/sdxi0/device/"
            "iommu_group/type; find work -name busybox",
            env={**os.environ, "LD_LIBRARY_PATH": "lib",
                 "TMPDIR": str(temporary)})
        self.assertRegex(run.out, r"\Afound\nwork/tmp/kept\nDMA\S*\n\Z")

    def test_folders_variables_and_common_properties(self) -> None:
        shared = self.write("my results/input", "from the host\n").parent
        self.write("my tools/data/word", "copied\n")
        shutil.copy("/usr/bin/getconf", self.folder / "my tools")
        run = self.vm(
            "--no-driver", "--share", shared, "--copy", "my tools/",
            "--env", "GIVEN=a 'b' $c", "--env", "INHERITED",
            "--every-device", "contexts=8", "--device", "",
            "--device", "contexts=4", "--", "sh", "-ec", """
            cat "$0/input" 'my tools/data/word'; echo back >"$0/output"
            'my tools/getconf' PAGESIZE; echo "$GIVEN"; echo "$INHERITED"
            sdxi-host get contexts; sdxi-host -d 1 get contexts""", shared,
            env={**os.environ, "INHERITED": "é"})
        self.assertEqual(run.out.splitlines(), [
            "from the host", "copied", "4096", "a 'b' $c", "é", "8", "4"])
        self.assertEqual((shared / "output").read_text(), "back\n")
