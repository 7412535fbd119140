# SPDX-License-Identifier: MIT
"""The packages on Debian's own system, kernel and QEMU."""

import re
import tempfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import debian_system
from harness import ROOT, Case
from sdxivm.build import cache, host, sources


def manual_commands(heading: str) -> str:
    """The first block after a heading that starts with sdxi-qemu."""
    match = re.search(rf"(?s)## {heading}.*?```sh\n(sdxi-qemu.*?)\n```",
                      (ROOT / "docs/install.md").read_text())
    assert match
    return match[1]


class Packages(Case):
    root: Path
    disk: Path

    @classmethod
    def setUpClass(cls) -> None:
        host.prepare("packages-soak")
        work = Path(cls.enterClassContext(
            tempfile.TemporaryDirectory(dir=cache.folder("tmp"))))
        cls.root, cls.disk = debian_system.install(work), work / "debian.img"
        debian_system.make_disk(cls.root, cls.disk)

    def as_user(self, line: str) -> str:
        return self.command(*debian_system.inside(self.root, line, "user")).out

    def on_the_disk(self, job: str, *more: str | Path) -> str:
        """Boot with the manual's command, and return what a job printed."""
        command = manual_commands("Your own VM").removeprefix("sdxi-qemu")
        command = re.sub(r"-accel kvm\S*", "-accel tcg", command)
        (self.folder / "debian.img").symlink_to(self.disk)
        self.write("job", f"{job}\necho tainted $(cat /proc/sys/kernel/"
                   "tainted)\n")
        console = self.command("sh", "-c", f'exec "$0" {command} "$@"',
                               ROOT / "scripts/qemu", "-no-reboot", *more).out
        output = self.folder / "output"
        self.assertTrue(output.exists(), console[-8000:])
        # Out of tree and unsigned, and nothing worse.
        self.assertRegex(output.read_text(), r"\ntainted 12288\n\Z",
                         console[-8000:])
        return output.read_text()

    def on_long_term_kernel(self, job: str, *more: str) -> str:
        return self.on_the_disk(job, "-kernel", self.root / "vmlinuz.old",
                                "-initrd", self.root / "initrd.img.old",
                                "-append", debian_system.KERNEL_OPTIONS, *more)

    def test_the_main_job(self) -> None:
        self.assertIn("dmatest: PASS", self.as_user("sdxi-vm"))
        self.assertEqual(self.as_user("ls .cache/sdxi"), "logs\n")

    def test_a_program_builds(self) -> None:
        self.assertIn("Hello", self.as_user(
            "cc /usr/libexec/sdxi/examples/copy.c $(pkg-config --cflags "
            "--libs sdxi-client) && SDXI_SOFTWARE=1 ./a.out"))

    def test_stock_qemu_over_vfio_user(self) -> None:
        self.assertRegex(self.as_user("qemu-system-x86_64 --version"),
                         rf"version {sources.QEMU.series}\.\d+ \(Debian")
        self.assertIn("dmatest: PASS", self.as_user(
            "sdxi-vm --vfio-user qemu-system-x86_64"))

    def test_the_manuals_vfio_user_commands(self) -> None:
        server, client = manual_commands("Stock QEMU").split("&\n")
        client = client.replace("...", "-m 4G -S -display none -monitor stdio")
        self.assertIn("Class 4609: PCI device 1af4:10f5", self.as_user(
            f"{server}&\nuntil [ -S sdxi.sock ]; do kill -0 $! || exit; done\n"
            f"printf 'info pci\\nquit\\n' | {client}"))

    def test_stock_kernel_with_network_and_shared_folder(self) -> None:
        self.write("page", "from the host\n")
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), partial(
            SimpleHTTPRequestHandler, directory=str(self.folder))))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        said = self.on_the_disk(f"""
            uname -r
            modinfo -n sdxi
            ls /sys/class/dma
            runuser -u user sdxictl selftest
            busybox ifconfig $(ls /sys/class/net | grep -v lo) 10.0.2.15
            busybox wget -O - http://10.0.2.2:{server.server_port}/page""")
        self.assertRegex(said, rf"(?m)^{sources.LINUX.series}\..*-amd64$")
        for text in "updates/dkms/sdxi.ko", "dma0chan0", "from the host":
            self.assertIn(text, said)

    def test_stock_long_term_kernel(self) -> None:
        said = self.on_long_term_kernel(
            "uname -r; ls /sys/class/dma; sdxictl selftest || dmesg | tail")
        self.assertRegex(said, rf"(?m)^{sources.LINUX_LTS.series}\..*-amd64$")
        for text in "dma0chan0", "offers no shared virtual addressing":
            self.assertIn(text, said)

    def test_kvm_nested_in_tcg(self) -> None:
        # Later KVMs trip over stale bits that TCG leaves in EXITINTINFO.
        # Why one vCPU: see docs/testing.md.
        said = self.on_long_term_kernel("""
            export HOME=/root
            sdxi-vm --accel kvm
            sdxi-vm --accel kvm -- sh -c 'dmesg | grep Hypervisor &&
                sdxictl selftest'
            sdxi-vm --accel kvm --findings off --trace 'sdxi_i*fd' -- \\
                sdxi-dmatest iterations=300 2>&1""", "-smp", "1")
        self.assertIn("dmatest: PASS", said)
        for event in "sdxi_ioeventfd", "sdxi_irqfd":
            self.assertRegex(said, f"{event} .* given 1")
