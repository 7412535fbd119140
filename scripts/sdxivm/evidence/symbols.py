# SPDX-License-Identifier: MIT
"""Turn the guest's addresses into functions, files and lines.

Any number of threads and guests can share one Symbols.
"""

import os
import re
import struct
import subprocess
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ..files import ROOT
from . import code
from .code import Frame, Image
from .elf import Elf, Symbol, is_elf

KERNEL_SPACE = 1 << 63
CACHED_ADDRESSES = 1 << 14
# The kernel prints an address in a module like this.
PRINTED = re.compile(r"(?<![\w.])(?<!\? )([\w.]+)\+0x([0-9a-f]+)/0x([0-9a-f]+)"
                     r" \[(\w+)[^]]*\]")
# On these lines, the address is that of the instruction itself.
EXACT = re.compile(r"RIP: |\bpc : |WARNING: | \(P\)")
KERNEL_HEADER = re.compile(r"/(arch/\w+/include|include/(linux|asm-generic|"
                           r"vdso))/|/drivers/dma/(virt-dma|dmaengine)\.h$")
# A module is built from copies in the cache: of its folder, and our headers.
COPIED_SOURCE = re.compile(r".*/work/\w+/modules-\w+/(.*)")
COPIED_HEADER = re.compile(
    r".*/(?:work/\w+/headers-|products/modules/)\w+/(.*)")


@dataclass(frozen=True)
class Location:
    function: str
    # Without debug information, the file is empty and the line is 0.
    file: str = ""
    line: int = 0
    # This names the module or the program. It is empty for the kernel proper.
    module: str = ""

    def __str__(self) -> str:
        if self.file:
            return f"{self.function} ({self.file}:{self.line})"
        return self.function + (f" [{self.module}]" if self.module else "")


def location_json(location: Location | None) -> dict[str, Any] | None:
    return asdict(location) if location else None


def without_accessors(stack: Sequence[Location]) -> list[Location]:
    """A stack from its first line that is not in a header, as writeq() is."""
    own = [each for each in stack if not KERNEL_HEADER.search(each.file)]
    first = next((at for at, each in enumerate(own)
                  if not each.file.endswith(".h")), 0)
    return own[first:]


def name_of(path: Path) -> str:
    return path.stem.replace("-", "_") if path.suffix == ".ko" else path.name


def readable(paths: Iterable[Path]) -> list[Elf]:
    """The files that are sound ELF: a user's may be a script, or damaged."""
    found = []
    for path in paths:
        with suppress(OSError, ValueError, struct.error):
            if is_elf(path):
                found.append(Elf(path))
    return found


class Symbols:
    def __init__(self, modules: Iterable[Path] = (),
                 programs: Iterable[Path] = (), vmlinux: Path | None = None,
                 sources: Mapping[Path, Path] = {}) -> None:
        """sources has the folder from which each module was built."""
        self.module_paths = modules
        self.program_paths = programs
        self.vmlinux = vmlinux
        self.sources = sources
        self.lines = lru_cache(CACHED_ADDRESSES)(self.look_up)
        self.placed = lru_cache(CACHED_ADDRESSES)(self.place)

    @cached_property
    def modules(self) -> dict[str, Elf]:
        """As in the guest, the later of two modules with one name counts."""
        return {name_of(elf.path): elf for elf in readable(self.module_paths)}

    @cached_property
    def module_images(self) -> list[Image]:
        return [image for elf in self.modules.values()
                for image in code.images(elf)]

    @cached_property
    def program_images(self) -> list[Image]:
        return [image for elf in readable(self.program_paths)
                if not elf.is_module for image in code.images(elf)]

    @cached_property
    def kernel_functions(self) -> list[Symbol]:
        return sorted((symbol for elf in readable(filter(None, [self.vmlinux]))
                       for symbol in elf.symbols if symbol.is_function),
                      key=lambda symbol: symbol.value)

    def original(self, elf: Elf, compiled: str) -> str:
        """The path by which the user knows a file that the compiler read."""
        path = Path(os.path.normpath(compiled))
        if (match := COPIED_SOURCE.match(str(path))) and (
                elf.path in self.sources):
            path = self.sources[elf.path] / match[1]
        elif match := COPIED_HEADER.match(str(path)):
            path = ROOT / match[1]
        with suppress(ValueError, OSError):
            path = path.relative_to(Path.cwd())
        return str(path)

    def look_up(self, elf: Elf, section: int, offset: int) -> list[Location]:
        """The line at an offset, and then each that it is inlined in."""
        try:
            output = os.fsdecode(subprocess.run(
                [elf.architecture.tool("addr2line"), "--functions",
                 "--inlines", "--exe", elf.path,
                 "--section", elf.section_name(section), hex(offset)],
                stdin=subprocess.DEVNULL,
                capture_output=True).stdout).splitlines()
        except OSError as error:
            # The finding must not be lost for want of its line.
            return [Location(f"unknown ({error})", module=name_of(elf.path))]
        found = []
        for function, place in zip(output[::2], output[1::2]):
            known = re.match(r"(.+):([1-9]\d*)", place)
            found.append(Location(
                hex(offset) if function == "??" else function,
                self.original(elf, known[1]) if known else "",
                int(known[2]) if known else 0, name_of(elf.path)))
        return found

    def place(self, frame: Frame) -> tuple[Image, int] | None:
        return code.recognise(frame, self.module_images
                              if frame.address >= KERNEL_SPACE
                              else self.program_images)

    def beside(self, address: int, frame: Frame) -> list[Location]:
        """The lines at an address, if it is in the same image as a frame."""
        if placed := self.placed(frame):
            image, base = placed
            if at := image.section_at(address - base):
                return self.lines(image.elf, *at)
        return []

    def in_kernel(self, address: int) -> list[Location]:
        functions = self.kernel_functions
        at = bisect_right(functions, address, key=lambda each: each.value) - 1
        if at < 0 or address - functions[at].value >= functions[at].size:
            return []
        return [Location(functions[at].name)]

    def stack(self, frames: Sequence[Frame]) -> list[Location]:
        """The frames in modules or programs, or else those in the kernel."""
        return without_accessors([
            location for frame in frames
            for location in self.beside(frame.address, frame)
        ]) or [location for frame in frames
               for location in self.in_kernel(frame.address)]

    def call(self, frame: Frame, landmarks: Iterable[Frame]) -> list[Location]:
        """A frame's lines, in the kernel, by its code, or near a landmark."""
        near = (self.beside(frame.address, each)
                for each in (frame, *landmarks))
        return (self.in_kernel(frame.address)
                or without_accessors(next(filter(None, near), []))
                or [Location(hex(frame.address))])

    def printed(self, line: str) -> list[Location]:
        """The source of the module's address on a line of the console."""
        match = PRINTED.search(line)
        if not match or not (elf := self.modules.get(match[4])):
            return []
        # Any other address is that of the instruction after a call.
        exact = bool(EXACT.search(line))
        offset = max(int(match[2], 16) - (not exact), 0)
        # Static functions can share a name. The kernel counts padding as size.
        size = int(match[3], 16)
        symbol = min((each for each in elf.symbols
                      if each.name == match[1] and each.is_function),
                     key=lambda each: abs(each.size - size), default=None)
        if not symbol:
            return []
        chain = self.lines(elf, symbol.section, symbol.value + offset)
        return without_accessors(chain) or chain[-1:]

    def annotate(self, line: str) -> str:
        """A line of the console, with the source of its address if known."""
        places = [f"{each.file}:{each.line}" for each in self.printed(line)
                  if each.file]
        return f"{line} {', inlined at '.join(places)}" if places else line

    def first_printed(self, lines: Iterable[str]) -> Location | None:
        """The first line of a module's own source in a printed stack."""
        found = None
        for line in lines:
            for location in self.printed(line):
                if not location.file.endswith(".h"):
                    return location
                found = found or location
        return found
