# SPDX-License-Identifier: MIT
"""The guest's root file system, put together for each boot."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..build.steps import environment, output
from ..build.user_modules import claims_class
from ..files import SCRIPTS, version
from ..messages import Failure

GUEST = SCRIPTS / "guest"
# The init script links the running kernel's release to this folder.
MODULES = "lib/modules/0.0"
# The guest holds the archive and its unpacked files in memory at once.
MAX_COPY_BYTES = 512 << 20

FOLDERS = ("bin", "dev", "etc/sdxi", "home/user", "lib", "mnt", "proc", "root",
           "run", "sys", "tmp", "usr/bin", "usr/local/bin", "var/log",
           "var/tmp")
LINKS = {"etc/mtab": "/proc/self/mounts", "lib64": "lib", "sbin": "bin",
         "usr/bin/env": "/bin/busybox", "usr/sbin": "/bin", "var/run": "/run"}
ETC = {
    "passwd": "root::0:0::/root:/bin/sh\n"
              "user:*:1000:1000::/home/user:/bin/sh\n"
              "nobody:*:65534:65534::/:/bin/sh\n",
    "group": "root::0:\nuser::1000:\nnogroup::65534:\n",
    "hosts": "127.0.0.1 localhost sdxi\n",
    # busybox's su sets a PATH that lacks the folder of --copy.
    "profile": "export PATH=/usr/local/bin:/usr/bin:/bin\n",
}


@dataclass
class Contents:
    # The project's programs are installed under this prefix.
    programs: Path
    # This program is compiled from scripts/guest/supervisor.c.
    supervisor: Path
    # The user has asked for these files with --copy.
    copies: list[Path]
    # The guest has these modules. Of two with one name, the later is taken.
    modules: list[Path]


@dataclass
class Job:
    """What scripts/guest/init is to do."""

    command: list[str]
    # These modules are loaded, in order.
    modules: list[Path]
    # These kinds of memory are set up.
    memory: list[str]
    # This is set if Linux might miss a function, or find them out of order.
    order_functions: bool
    # This is set if the command runs on the user's terminal.
    terminal: bool
    environment: dict[str, str]

    def script(self) -> str:
        settings = {"modules": " ".join(map(module_name, self.modules)),
                    "memory": " ".join(self.memory), "terminal": "",
                    "order_functions": str(self.order_functions).lower(),
                    "loads_driver":
                    str(any(map(claims_class, self.modules))).lower()}
        if self.terminal:
            columns, rows = shutil.get_terminal_size()
            settings["terminal"] = f"rows {rows} cols {columns}"
            settings["TERM"] = os.environ.get("TERM", "vt100")
        return "\n".join((
            *(f"{name}={shlex.quote(value)}"
              for name, value in settings.items()),
            *(f"export {name}={shlex.quote(value)}"
              for name, value in self.environment.items()),
            f"set -- {shlex.join(self.command)}\n"))


def put(source: Path, target: Path, mode: int = 0o755) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)


def module_name(path: Path) -> str:
    return re.sub(r"\W", "_", path.stem, flags=re.A)


def add_libraries(root: Path, program: Path, search: str) -> None:
    """Bring the loader and the shared libraries that a program needs."""
    with program.open("rb") as file:
        header = file.read(5)
    if not header.startswith(b"\x7fELF"):
        return
    folder = root / ("lib32" if header[4] == 1 else "lib")
    listing = os.fsdecode(subprocess.run(
        ["ldd", program], capture_output=True,
        env={**environment(), "LD_LIBRARY_PATH": search}).stdout)
    for name in re.findall(r"^\t(.+) => not found", listing, re.M):
        raise Failure(f"{program} needs {name}, which the host cannot find: "
                      "set LD_LIBRARY_PATH")
    for name, path in re.findall(r"^\t(?:(.+) => )?(/.+) \(0x", listing, re.M):
        target = folder / name if name[:1] not in "/" else \
            root / (name or path).lstrip("/")
        if not target.exists():
            put(Path(path), target)
        # glibc opens this library at run time, to cancel or exit a thread.
        unwinder = Path(path).with_name("libgcc_s.so.1")
        if name == "libc.so.6" and unwinder.exists():
            put(unwinder, folder / unwinder.name)


def add_base(root: Path) -> None:
    for name in FOLDERS:
        (root / name).mkdir(parents=True)
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    for name, text in ETC.items():
        (root / "etc" / name).write_text(text)
    (root / "etc/os-release").write_text(
        f"NAME=SDXI\nID=sdxi\nVERSION_ID={version()}\n")

    busybox = Path(shutil.which("busybox") or "/bin/busybox")
    put(busybox, root / "bin/busybox")
    add_libraries(root, busybox, "")
    for applet in set(output([busybox, "--list"]).split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")

    put(GUEST / "init", root / "init")
    put(GUEST / "fstab", root / "etc/fstab", 0o644)
    for name in "order-functions", "set-up-memory":
        put(GUEST / name, root / "usr/share/sdxi" / name)
    put(GUEST / "test.sh", root / "usr/share/sdxi/test.sh", 0o644)
    for script in (GUEST / "bin").iterdir():
        put(script, root / "usr/bin" / script.name)


def add_programs(root: Path, contents: Contents) -> None:
    if sum(path.stat().st_size for path in contents.copies) > MAX_COPY_BYTES:
        raise Failure(f"--copy takes at most {MAX_COPY_BYTES >> 20} MiB: "
                      "share a folder instead (see docs/vm.md)")
    put(contents.supervisor, root / "usr/share/sdxi/supervisor")
    add_libraries(root, contents.supervisor, "")
    ours = str(contents.programs / "lib")
    for program in contents.programs.glob("bin/*"):
        put(program, root / "usr/bin" / program.name)
        add_libraries(root, program, ours)
    search = ":".join(filter(None, (os.environ.get("LD_LIBRARY_PATH"), ours)))
    for program in contents.copies:
        with program.open("rb") as file:
            if re.match(rb"#!.*\r\n", file.read(256)):
                raise Failure(f"{program} has CRLF line ends, so the guest "
                              "could not run it")
        put(program, root / "usr/local/bin" / program.name)
        add_libraries(root, program, search)


def add_modules(root: Path, modules: list[Path]) -> None:
    folder = root / MODULES
    folder.mkdir(parents=True)
    for module in modules:
        put(module, folder / f"{module_name(module)}.ko", 0o644)
    output(["depmod", "-b", root, folder.name])


def write(archive: IO[bytes], contents: Contents, job: Job) -> None:
    mask = os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory(prefix="sdxi-") as tmp:
            root = Path(tmp)
            root.chmod(0o755)
            add_base(root)
            add_programs(root, contents)
            add_modules(root, contents.modules)
            (root / "etc/sdxi/job").write_bytes(os.fsencode(job.script()))
            names = [".", *(p.relative_to(root) for p in root.rglob("*"))]
            if subprocess.run(
                    ["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"],
                    input=b"\0".join(map(os.fsencode, map(str, names))),
                    stdout=archive, cwd=root).returncode:
                raise Failure("cpio could not pack the guest's files")
    finally:
        os.umask(mask)
