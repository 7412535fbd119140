# SPDX-License-Identifier: MIT
"""The guest's busybox and shared libraries.

A guest of the host's own kind takes the host's, so that it can run whatever is
built there. Any other takes them from Debian's packages for its architecture,
and its C library from the cross compiler.
"""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from ..architecture import Architecture, machine_of, of_elf
from ..messages import Failure
from . import cache, download, sources
from .pins import PINS
from .steps import Step, environment, output

PACKAGES = ("busybox", "smartcols", "smartcols-dev")
# Each library is given by the name that is asked for, with its file or None.
Libraries = dict[str, Path | None]


def identity(guest: Architecture) -> list[list[str]]:
    return [PINS[f"{name}-{guest.debian_name}"].identity()
            for name in PACKAGES]


def sysroot(guest: Architecture) -> Path:
    """A folder with the files of the packages for a foreign guest."""
    def unpack(into: Path) -> None:
        step = Step(f"unpacking packages for {guest.name}", "unpack")
        for name in PACKAGES:
            [file] = PINS[f"{name}-{guest.debian_name}"].files
            sources.extract_package(step, download.get(file), into)

    kind = f"sysroot{guest.suffix}"
    return cache.product(kind, identity(guest), kind, unpack)


def busybox(guest: Architecture) -> Path:
    if guest.is_native:
        return Path(shutil.which("busybox") or "/bin/busybox")
    return sysroot(guest) / "bin/busybox"


@functools.cache
def c_library(guest: Architecture) -> Path:
    return Path(output([guest.tool("gcc"),
                        "-print-file-name=libc.so.6"]).strip()).resolve()


def native_libraries(guest: Architecture, program: Path, search: str,
                     ours: bool) -> Libraries:
    env = {**environment(), "LD_LIBRARY_PATH": search}
    # ldd first finds out which loader a file has, if any, and that is slow.
    if ours:
        env["LD_TRACE_LOADED_OBJECTS"] = "1"
    listing = os.fsdecode(subprocess.run(
        [guest.loader if ours else "ldd", program], capture_output=True,
        env=env).stdout)
    found: Libraries = dict.fromkeys(
        re.findall(r"^\t(.+) => not found", listing, re.M))
    for name, path in re.findall(r"^\t(?:(.+) => |(?=/))(.+) \(0x", listing,
                                 re.M):
        found[name or path] = Path(path)
    return found


def foreign_libraries(guest: Architecture, program: Path,
                      search: str) -> Libraries:
    """ldd runs the program's loader, which the host cannot do for these."""
    folders = [*map(Path, filter(None, search.split(":"))),
               c_library(guest).parent, *(root / "usr/lib" / guest.triplet
                                          for root in (sysroot(guest),
                                                       Path("/")))]
    found: Libraries = {}
    files = [program]
    for file in files:
        headers = output(["readelf", "--wide", "--program-headers",
                          "--dynamic", file])
        for name in re.findall(r"(?:interpreter: |\(NEEDED\).*\[)(.+)]",
                               headers):
            if name not in found:
                candidates = (folder / Path(name).name for folder in folders)
                found[name] = library = next((
                    path for path in candidates if path.is_file()
                    and machine_of(path) == guest.elf_machine), None)
                files += [library] if library else []
    return found


def libraries(guest: Architecture, program: Path, search: str,
              ours: bool = False) -> Libraries:
    """The loader and the shared libraries that a file needs, if any.

    search is a list of folders, as in LD_LIBRARY_PATH. ours is set for one of
    the project's programs, all of which use the usual loader.
    """
    if not (machine := machine_of(program)):
        return {}
    kind = of_elf(machine)
    if kind and kind is not guest:
        raise Failure(f"{program} is for {kind.name}, and the guest is "
                      f"{guest.name}: build it with {guest.tool('gcc')}")
    found = (native_libraries(guest, program, search, ours) if guest.is_native
             else foreign_libraries(guest, program, search))
    if libc := found.get("libc.so.6"):
        # glibc opens this library at run time, to cancel or exit a thread.
        if (unwinder := libc.with_name("libgcc_s.so.1")).exists():
            found[unwinder.name] = unwinder
    return found
