# SPDX-License-Identifier: MIT
"""A Debian system in a folder, with our packages, and a disk made of it."""

import shutil
from pathlib import Path

from harness import ROOT
from sdxivm.build import host
from sdxivm.build.steps import Step

STABLE_SUITE = "trixie"
BACKPORTS_SUITE = "trixie-backports"
PACKAGES = ("gcc", "grub-pc-bin", "initramfs-tools", "libc6-dev", "pkgconf",
            "linux-headers-amd64", "linux-image-amd64", "systemd-sysv", "udev")
# The stable kernel stays, as vmlinuz.old.
BACKPORTS = "linux-headers-amd64 linux-image-amd64 qemu-system-x86"

GRUB_MODULES = "biosdisk part_msdos ext2 linux"
KERNEL_OPTIONS = (
    "root=/dev/vda1 rw console=ttyS0 intel_iommu=on,sm_on no_timer_check "
    "oops=panic panic=-1 systemd.run=/job systemd.run_success_action=poweroff "
    "systemd.run_failure_action=poweroff")
GRUB_SCRIPT = f"""\
set root=(hd0,msdos1)
linux /vmlinuz {KERNEL_OPTIONS}
initrd /initrd.img
boot
"""
JOB = """\
#!/bin/sh -e
udevadm settle
mount -t 9p host /mnt
exec sh -ex /mnt/job > /mnt/output 2>&1
"""
MBR_CODE_BYTES = 440
SECTOR = 512


def inside(root: Path, line: str, user: str = "root") -> list[str | Path]:
    """The command that runs a line of shell there. Its mounts end with it."""
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-ec",
            'mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"; '
            'exec chroot "$0" /usr/sbin/runuser -l "$1" -c "$2"',
            root, user, line]


def install(work: Path) -> Path:
    """Build the packages of the last commit, and install them in work/root."""
    step, root = Step("making a Debian system", "debian"), work / "root"
    step.run(["git", "clone", ROOT.as_uri(), "clone"], work)
    step.run([work / "clone/scripts/package", "debs"], work)
    shutil.rmtree(work / "clone")
    step.run(["mmdebstrap", "--mode=root", "--variant=apt",
              f"--include={','.join(PACKAGES)}", STABLE_SUITE, root,
              *(f"deb {host.apt_mirror()} {suite} main"
                for suite in (STABLE_SUITE, BACKPORTS_SUITE))])
    shutil.move(work / "debs", root)
    apt = ("DEBIAN_FRONTEND=noninteractive "
           "apt-get install -y --no-install-recommends")
    step.run(inside(root, f"apt-get update && {apt} /debs/*.deb && "
                    f"{apt} -t {BACKPORTS_SUITE} {BACKPORTS} && "
                    "apt-get clean && "
                    "useradd --create-home --groups sdxi user"))
    return root


def make_disk(root: Path, disk: Path) -> None:
    """With GRUB in its MBR. It runs "job" from the shared folder, and ends."""
    step = Step("making a disk", "debian")
    (root / "job").write_text(JOB)
    (root / "job").chmod(0o755)
    (root / "grub.cfg").write_text(GRUB_SCRIPT)
    step.run(inside(root, "grub-mkimage -O i386-pc -p / -c /grub.cfg "
                    f"-o /core.img {GRUB_MODULES}"))
    step.run(["mke2fs", "-t", "ext4", "-d", root, "-E", "offset=1048576",
              disk, "4G"])
    step.run(["sh", "-ec", 'truncate -s 5G "$0"; '
              'echo 1M,4G,L,* | sfdisk "$0"', disk])
    with disk.open("r+b") as file:
        first = (root / "usr/lib/grub/i386-pc/boot.img").read_bytes()
        file.write(first[:MBR_CODE_BYTES])
        file.seek(SECTOR)
        file.write((root / "core.img").read_bytes())
