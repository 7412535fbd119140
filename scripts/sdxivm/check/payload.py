# SPDX-License-Identifier: MIT
"""The files that a guest gets once it has booted.

They stay out of the initramfs, so that a saved boot serves any driver.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from .. import files
from ..build.steps import output
from ..evidence.elf import is_elf
from ..guest import initramfs
from ..messages import Failure
from .scenarios import FOLDER, GUEST_FOLDER

BLOCK_BYTES = 64 << 10
NOT_FOR_THE_GUEST = ("*.c", "*.h", "*.toml", "meson.build", "/kmod")


def archive(fill: Callable[[Path], None]) -> bytes:
    """What fill() puts under a root folder, in whole blocks."""
    with tempfile.TemporaryDirectory(prefix="sdxi-") as tmp:
        root = Path(tmp)
        fill(root)
        paths = sorted(root.rglob("*"))
        for path in paths:
            # Every user of the guest may read them, whatever our umask is.
            if not path.is_symlink():
                path.chmod(0o755)
        done = subprocess.run(
            ["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"],
            input=b"\0".join(os.fsencode(path.relative_to(root))
                             for path in paths),
            stdout=subprocess.PIPE, cwd=root)
    if done.returncode:
        raise Failure("cpio could not pack the guest's files")
    return done.stdout + bytes(-len(done.stdout) % BLOCK_BYTES)


def request(data: bytes) -> str:
    """The line that has the guest take an archive."""
    return f"unpack {BLOCK_BYTES} {len(data) // BLOCK_BYTES}"


def main_archive(contents: initramfs.Contents, programs: str,
                 built: Collection[Path], booted: Collection[Path]) -> bytes:
    """The scenarios, the modules, and the project's programs that match.

    The modules that we have built lose their debug information, and those
    that the guest was booted with are left out.
    """
    guest = contents.architecture

    def fill(root: Path) -> None:
        # A folder in the archive would replace the guest's link of this name.
        (root / "lib").mkdir()
        (root / "lib64").symlink_to("lib")
        initramfs.add_libraries(root, guest, contents.supervisor)
        in_initramfs = files.walk(root)
        initramfs.add_programs(root, contents)
        for path in *in_initramfs, root / "lib64":
            path.unlink()
        shutil.rmtree(root / "usr/share")
        for path in root.glob("usr/bin/*"):
            if not path.match(programs):
                path.unlink()
        initramfs.add_modules(root, contents.modules)
        last = {initramfs.module_name(path): path for path in contents.modules}
        output([guest.tool("strip"), "--strip-debug",
                *filter(is_elf, root.glob("usr/bin/*")),
                *(root / initramfs.MODULES / f"{name}.ko"
                  for name, path in last.items() if path in built)])
        for name, path in last.items():
            if path in booted:
                (root / initramfs.MODULES / f"{name}.ko").unlink()
        for name, content in files.snapshot(FOLDER, GUEST_FOLDER.lstrip("/"),
                                            NOT_FOR_THE_GUEST).items():
            files.update(root / name, content)

    return archive(fill)


def kernel_archive(image: Path) -> bytes:
    """The kernel's image, for a scenario that starts it again."""
    return archive(lambda root: initramfs.put(
        image, root / GUEST_FOLDER.lstrip("/") / "kernel"))
