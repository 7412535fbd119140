# SPDX-License-Identifier: MIT
"""The guest's root file system, put together for each boot."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..architecture import Architecture, machine_of
from ..build import userland
from ..build.modules import for_guest
from ..build.steps import output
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
# The init script makes the links for the rest of busybox's commands.
LINKS = {"bin/sh": "busybox", "etc/mtab": "/proc/self/mounts", "lib64": "lib",
         "sbin": "bin", "usr/bin/env": "/bin/busybox", "usr/sbin": "/bin",
         "var/run": "/run"}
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
    architecture: Architecture
    # The project's programs are installed under this prefix.
    programs: Path
    # This program is compiled from scripts/guest/supervisor.c.
    supervisor: Path
    # The user has asked for these files and folders with --copy.
    copies: list[Path]
    # The guest has these modules. Of two with one name, the later is taken.
    modules: list[Path]

    def copied_files(self) -> Iterator[Path]:
        """The regular files that are copied, also in folders."""
        for path in self.copies:
            if path.is_dir():
                yield from (file for file in path.rglob("*")
                            if file.is_file() and not file.is_symlink())
            else:
                yield path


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
    # These are the arguments of set-up-folders, if it is needed.
    folders: list[str]
    # These are the supervisor's options.
    surroundings: list[str]
    # This is set if vfio-pci is to take the functions.
    vfio: bool

    def script(self) -> str:
        loads_driver = self.vfio or any(map(claims_class, self.modules))
        settings = {"modules": " ".join(map(module_name, self.modules)),
                    "memory": " ".join(self.memory),
                    "order_functions": str(self.order_functions).lower(),
                    "loads_driver": str(loads_driver).lower()}
        command, exported = self.command, self.environment
        if self.terminal:
            columns, rows = shutil.get_terminal_size()
            exported = exported | {"TERM": os.environ.get("TERM", "vt100")}
            # The command leads a session, so its first terminal controls it.
            command = ["/bin/sh", "-c", "exec <>/dev/hvc0 >&0 2>&0; /bin/stty "
                       f'rows {rows} cols {columns}; exec "$@"', "sh",
                       *command]
        mount = (["/usr/share/sdxi/set-up-folders", *self.folders]
                 if self.folders else [":"])
        return "\n".join((
            *(f"{name}={shlex.quote(value)}"
              for name, value in settings.items()),
            *(f"export {name}={shlex.quote(value)}"
              for name, value in exported.items()),
            f"set_up_folders() {{ {shlex.join(mount)}; }}",
            f"set -- {shlex.join((*self.surroundings, '--', *command))}\n"))


def put(source: Path, target: Path, mode: int = 0o755) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)
    target.chmod(mode)


def module_name(path: Path) -> str:
    return re.sub(r"\W", "_", path.stem, flags=re.A)


def add_libraries(root: Path, guest: Architecture, program: Path,
                  search: str = "", ours: bool = False) -> None:
    """Bring the loader and the shared libraries that a program needs."""
    needed = userland.libraries(guest, program, search, ours)
    for name, path in needed.items():
        if not path:
            continue
        folder = "lib" if machine_of(path) == guest.elf_machine else "lib32"
        target = root / (name[1:] if name[0] == "/" else f"{folder}/{name}")
        if not target.exists():
            put(path, target)
    if missing := [name for name in needed if not needed[name]]:
        raise Failure(f"{program} needs {missing[0]}, which the host cannot "
                      "find: set LD_LIBRARY_PATH")


def add_base(root: Path, guest: Architecture) -> None:
    for name in FOLDERS:
        (root / name).mkdir(parents=True)
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    for name, text in ETC.items():
        (root / "etc" / name).write_text(text)
    (root / "etc/os-release").write_text(
        f"NAME=SDXI\nID=sdxi\nVERSION_ID={version()}\n")

    put(userland.busybox(guest), root / "bin/busybox")
    add_libraries(root, guest, root / "bin/busybox")
    put(GUEST / "init", root / "init")
    put(GUEST / "fstab", root / "etc/fstab", 0o644)
    for name in "order-functions", "set-up-folders", "set-up-memory":
        put(GUEST / name, root / "usr/share/sdxi" / name)
    put(GUEST / "test.sh", root / "usr/share/sdxi/test.sh", 0o644)
    for script in (GUEST / "bin").iterdir():
        put(script, root / "usr/bin" / script.name)


def add_folder(root: Path, guest: Architecture, folder: Path,
               search: str) -> None:
    """Copy a folder to root's home, with the libraries of its programs."""
    def is_wanted(path: Path) -> bool:
        # The folder may hold TMPDIR, and so the root that is being filled.
        return path.is_symlink() or path.is_file() or (
            path.is_dir() and not path.samefile(root))

    def unwanted(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if not is_wanted(Path(parent, name))]

    shutil.copytree(folder, root / "root" / folder.name, symlinks=True,
                    ignore=unwanted)
    for file in folder.rglob("*"):
        if file.is_file() and (os.access(file, os.X_OK)
                               or ".so" in file.suffixes):
            # A library that the host cannot find may be in the folder itself.
            with suppress(Failure):
                add_libraries(root, guest, file, search)


def add_programs(root: Path, contents: Contents) -> None:
    guest, total = contents.architecture, 0
    for file in contents.copied_files():
        if (total := total + file.stat().st_size) > MAX_COPY_BYTES:
            raise Failure(f"--copy takes at most {MAX_COPY_BYTES >> 20} MiB: "
                          "use --share or --host-root instead")
    put(contents.supervisor, root / "usr/share/sdxi/supervisor")
    add_libraries(root, guest, contents.supervisor)
    our_libraries = str(contents.programs / "lib")
    for program in contents.programs.glob("bin/*"):
        put(program, root / "usr/bin" / program.name)
        add_libraries(root, guest, program, our_libraries, ours=True)
    search = ":".join(filter(None, (os.environ.get("LD_LIBRARY_PATH"),
                                    our_libraries)))
    for path in contents.copies:
        if path.is_dir():
            add_folder(root, guest, path, search)
            continue
        with path.open("rb") as stream:
            if re.match(rb"#!.*\r\n", stream.read(256)):
                raise Failure(f"{path} has CRLF line ends, so the guest "
                              "could not run it")
        put(path, root / "usr/local/bin" / path.name)
        add_libraries(root, guest, path, search)


def add_modules(root: Path, modules: list[Path]) -> None:
    folder = root / MODULES
    folder.mkdir(parents=True)
    for module in modules:
        put(for_guest(module), folder / f"{module_name(module)}.ko", 0o644)
    output(["depmod", "-b", root, folder.name])
    # VFIO's containers need this module, which is only a soft dependency, and
    # busybox's modprobe knows none of those.
    if (folder / "vfio_iommu_type1.ko").exists():
        needs = folder / "modules.dep"
        needs.write_text(re.sub(r"(?m)^vfio_pci.ko:",
                                r"\g<0> vfio_iommu_type1.ko",
                                needs.read_text()))


def write(archive: IO[bytes], contents: Contents, job: Job) -> None:
    mask = os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory(prefix="sdxi-") as tmp:
            root = Path(tmp)
            root.chmod(0o755)
            add_base(root, contents.architecture)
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
