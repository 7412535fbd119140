# SPDX-License-Identifier: MIT
"""Running dmatest, a command or a shell, and how a run ends."""

import os
import pty
import random
import re
import resource
import select
import signal
import termios
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

from harness import MAX_WAIT, ROOT, VM, Case, module_source
from sdxivm.build import cache


def spoil_surroundings() -> None:
    """Leave a child with what careless shells and CI jobs leave it with."""
    os.mkdir("gone")
    os.chdir("gone")
    os.rmdir("../gone")
    os.umask(0o777)
    for number in signal.SIGCHLD, signal.SIGPIPE, signal.SIGQUIT:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    resource.setrlimit(resource.RLIMIT_NOFILE, (16, 1024))
    for fd in range(3):
        os.set_blocking(fd, False)


class Running(Case):
    def test_dmatest_passes(self) -> None:
        *summaries, verdict = self.vm().out.splitlines()
        self.assertEqual(verdict, "dmatest: PASS")
        self.assertTrue(summaries)
        for line in summaries:
            self.assertRegex(line, r"summary [1-9]\d* tests, 0 failures")

    def test_dmatest_fails_when_a_copy_does(self) -> None:
        run = self.vm("--device", "inject=fail:op=COPY:nth=5", status=1)
        self.assertRegex(run.out, r"tests, [1-9]\d* failures")
        self.assertEqual(run.out.splitlines()[-1], "dmatest: FAIL")

    def test_streams_arguments_and_status(self) -> None:
        data = random.Random(1).randbytes(300_000)
        words = ["two  words", "", "it's", '"$HOME"', "`id`;*", "a\nb", "é\\",
                 "--", "--shell"]
        self.write("my files/my tool", '#!/bin/sh\ncat\n'
                   'printf "<%s>" "$@" >&2\nsetsid sleep 9999 &\nexit 42\n')
        run = self.vm("--no-driver", "--copy", "my files/my tool", "--",
                      "my tool", *words, stdin=data, status=42)
        self.assertTrue(run.stdout == data, f"{len(run.stdout)} bytes differ")
        said = "".join(f"<{word}>" for word in words)
        self.assertEqual(run.err[-len(said):], said)

    def test_an_ordinary_linux_whatever_the_surroundings(self) -> None:
        temporary = self.folder / ("long, and odd: é" * 10)
        temporary.mkdir()
        # --link makes sockets in TMPDIR. Only its first guest has input.
        run = self.vm(
            "--link", "--no-driver", "--iommu", "none", "--copy",
            ROOT / "tests/scripts/ordinary-linux.sh", "--", "sh", "-c",
            '[ $SDXI_NODE = 1 ] || exec ordinary-linux.sh', stdin=b"input\n",
            preexec_fn=spoil_surroundings,
            env={"SDXI_CACHE": str(cache.root()), "TMPDIR": str(temporary),
                 "PATH": "/usr/bin", "LC_ALL": "xx_XX.ISO-8859-1",
                 "PYTHONHOME": "/absent", "CC": "false", "MAKEFLAGS": "-n"})
        self.assertEqual(run.out.split(), ["user", "nobody", "alive"])
        self.assertEqual(os.listdir(temporary), [])

    def test_closed_streams_and_the_users_own_iommu(self) -> None:
        self.command(
            "sh", "-c", '"$@" <&- >&- 2>&-', "sh", VM, "--verbose", "--qemu",
            "-device amd-iommu,intremap=on,dma-remap=on", "--", "sh", "-ec",
            """cat; echo out; echo err >&2; ls /sys/class/iommu/ivhd0
            sdxi-dmatest iterations=2 channels=dma0chan0; exit 7""", status=7)

    def test_output_outlasts_sleep_migration_and_a_snapshot(self) -> None:
        run = self.vm("--no-driver", "--", "sh", "-ec", """
            seq 30000 &
            echo mem >/sys/power/state
            echo freeze >/sys/power/state
            wait
            seq 30000 &
            sdxi-host migrate >&2
            wait
            sdxi-host save | tee /tmp/said
            if grep -q saved /tmp/said; then
                seq 30000 >&2
                sdxi-host restore
            fi
            seq 30000""")
        numbers = [str(n + 1) for n in range(30000)]
        self.assertTrue([word for word in run.out.split() if word != "saved"]
                        == [*numbers, *numbers, "restored", *numbers],
                        run.out[-200:])

    def test_the_machine_is_as_asked(self) -> None:
        run = self.vm(
            "--iommu", "none", "--device", "contexts=8", "--device", "",
            "--qemu", "-smp 1", "--append", "sdxi_test=7", "--trace",
            "--qemu=-virtfs local,path=.,mount_tag=host,security_model=none",
            "--copy", "/usr/bin/getconf", "--", "sh", "-c", """
            mount -t 9p host /mnt && echo shared >/mnt/file
            ls /sys/bus/pci/drivers/sdxi | grep -c ^0000:
            sdxi-host get contexts; sdxi-host -d 1 get contexts
            getconf _NPROCESSORS_ONLN
            grep -o 'sdxi_test=.' /proc/cmdline
            ls /sys/class/iommu | wc -l""")
        self.assertEqual(run.out.split(),
                         ["2", "8", "128", "1", "sdxi_test=7", "0"])
        self.assertEqual((self.folder / "file").read_text(), "shared\n")
        self.assertRegex(run.err, "sdxi1: GSV_ACTIVE")

    def test_the_console_loses_nothing_while_the_host_is_busy(self) -> None:
        vm = self.start("--no-driver", "--verbose", "--", "dmesg", "-r",
                        stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        assert vm.stderr
        early = self.expect(vm.stderr.fileno(), "Linux version").string
        vm.send_signal(signal.SIGSTOP)
        time.sleep(2)
        vm.send_signal(signal.SIGCONT)
        log, late = map(bytes.decode, vm.communicate(timeout=MAX_WAIT))
        console = early + late
        found = re.findall(r"^<6>(.*)", log.split("Run /init")[0], re.M)
        self.assertGreater(len(found), 100)
        self.assertEqual([line for line in found if line not in console], [])

    def test_shell_on_a_terminal(self) -> None:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        termios.tcsetwinsize(theirs, (31, 97))
        before = termios.tcgetattr(theirs)
        vm = self.start("--no-driver", "--shell", stdin=theirs, stdout=theirs,
                        stderr=theirs, start_new_session=True,
                        env={k: v for k, v in os.environ.items()
                             if k not in ("LINES", "COLUMNS")})
        self.expect(ours, "# ")
        os.write(ours, b"sh -c 'stty size; exec sleep 9999'\n")
        self.expect(ours, "31 97")
        os.write(ours, b"\x03")  # for the guest's sleep, not for us
        self.expect(ours, "# ")
        os.write(ours, b"\x01cinfo pci\n")
        self.expect(ours, 'id "sdxi0"')
        os.write(ours, b"\x01cexit 7\n")
        self.assertEqual(vm.wait(MAX_WAIT), 7)
        self.assertEqual(termios.tcgetattr(theirs), before)


class Ending(Case):
    def test_a_hung_guest_times_out_and_shows_its_console(self) -> None:
        asleep = r"\(PID \d+\) is asleep in \w*nanosleep\(\)"
        # A slow machine needs longer to get as far as the hang.
        for seconds in 8, 30, 120, 480:
            said = self.vm("--no-driver", "--timeout", str(seconds), "--",
                           "sh", "-c", "echo stuck $((6 * 7)) >/dev/kmsg; "
                           "sleep 9999", status=124).err
            self.assertIn(f"timed out after {seconds} seconds", said)
            if "stuck 42" in said and re.search(asleep, said):
                break
        self.assertRegex(said, asleep)
        self.assertIn("sdxi0 is in GSV_STOP", said)
        self.assertNotIn("Kernel panic", said)
        self.assertIn("stuck 42", said)
        self.assertIn("stuck 42", Path(said.split()[-1]).read_text())

    def test_a_kernel_warning_fails_the_run(self) -> None:
        self.write("warn.c", module_source('WARN(1, "planted");'))
        run = self.vm("--no-driver", "--module", "warn.c", "--", "echo", "ran",
                      status=125)
        self.assertEqual(run.out, "ran\n")
        self.assertRegex(run.err, r"(?s)reported a bug.*planted.*Call Trace")
        self.assertIn("at start (warn.c:5)", run.err)

    def test_a_guest_that_stops_early_fails_the_run(self) -> None:
        said = self.vm("--no-driver", "--", "sh", "-c", "poweroff; sleep 9999",
                       status=125).err
        self.assertIn("stopped before the command had finished", said)

    def leaves_nothing_running(self, number: int, status: int) -> None:
        vm = self.start(
            "--no-driver", "--verbose", "--qemu", "-pidfile qemu.pid", "--",
            "sleep", "9999", stdin=DEVNULL, stderr=PIPE, process_group=0,
            env={**os.environ, "TMPDIR": str(self.folder)},
            # A job in the background starts with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        assert vm.stderr
        self.expect(vm.stderr.fileno(), "Linux version")
        pidfile = self.folder / "qemu.pid"
        qemu = os.pidfd_open(int(pidfile.read_text()))
        self.addCleanup(os.close, qemu)
        pidfile.unlink()

        os.killpg(vm.pid, number)
        self.assertNotIn(b"Traceback", vm.communicate(timeout=MAX_WAIT)[1])
        self.assertEqual(vm.returncode, status)
        self.assertTrue(select.select([qemu], [], [], MAX_WAIT)[0])
        self.assertEqual(os.listdir(self.folder), [])

    def test_ctrl_c_leaves_nothing_running(self) -> None:
        self.leaves_nothing_running(signal.SIGINT, 130)

    def test_a_kill_leaves_nothing_running(self) -> None:
        self.leaves_nothing_running(signal.SIGKILL, -signal.SIGKILL)
