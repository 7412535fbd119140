# SPDX-License-Identifier: MIT
"""Let gdb attach, with the symbols of the kernel and of each module."""

import shlex
from pathlib import Path

from ..build.kernel import Kernel
from ..files import SCRIPTS
from ..guest.initramfs import module_name
from ..messages import say


def prepare(folder: Path, kernel: Kernel, modules: list[Path]) -> list[str]:
    """Write gdb's script in a socket folder, and return QEMU's arguments."""
    stub, script = folder / "socket", folder.resolve() / "gdbinit"
    lines = [f"target remote {stub}"]
    if kernel.build:
        paths = {module_name(path): str(path) for path in modules}
        loader = SCRIPTS / "gdb/module_symbols.py"
        lines = [f"file {kernel.build / 'vmlinux'}", *lines,
                 f"source {loader}", f"python ModuleSymbols({ascii(paths)})",
                 "set breakpoint pending on"]
    script.write_text("\n".join(lines) + "\n")
    gdb = "gdb" if kernel.architecture.is_native else "gdb-multiarch"
    say(f"waiting for gdb. Run:\n  {gdb} -x {shlex.quote(str(script))}")
    return ["-S", "-gdb", "chardev:gdb", "-chardev",
            f"socket,id=gdb,path={stub},server=on,wait=off"]
