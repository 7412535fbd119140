# SPDX-License-Identifier: MIT
"""The sections and symbols of a little-endian, 64-bit ELF file."""

import mmap
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..architecture import HOST, machine_of, of_elf

MAGIC = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<16xH22xQ12xHH")
SECTION = struct.Struct("<IIQQQQIIQ8x")
SYMBOL = struct.Struct("<IBxHQQ")
RELOCATION = struct.Struct("<Q16x")
ET_REL = 1
SHT_SYMTAB, SHT_RELA, SHT_NOBITS = 2, 4, 8
SHF_ALLOC, SHF_EXECINSTR = 2, 4
STT_FUNC = 2


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SHF_ALLOC and self.flags & SHF_EXECINSTR
                    and self.type != SHT_NOBITS)


class Symbol(NamedTuple):
    name: str
    # In a module, the value is an offset in the section of this number.
    section: int
    value: int
    size: int
    is_function: bool


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.architecture = of_elf(machine_of(path)) or HOST
        with path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        kind, table, count, self.names = HEADER.unpack_from(self.data)
        self.is_module = kind == ET_REL
        self.sections = [Section(*fields) for fields in SECTION.iter_unpack(
            self.data[table:table + count * SECTION.size])]
        if self.names >= len(self.sections) or any(
                section.offset + section.size > len(self.data)
                for section in self.sections if section.type != SHT_NOBITS):
            raise ValueError(f"{path} lacks some of its sections")

    def content(self, section: Section) -> bytes:
        return self.data[section.offset:section.offset + section.size]

    def string(self, table: int, offset: int) -> str:
        start = self.sections[table].offset + offset
        end = self.data.find(b"\0", start)
        return self.data[start:end].decode(errors="replace")

    def section_name(self, number: int) -> str:
        return self.string(self.names, self.sections[number].name_offset)

    @cached_property
    def symbols(self) -> list[Symbol]:
        return [Symbol(self.string(table.link, name), section, value, size,
                       info & 0xf == STT_FUNC)
                for table in self.sections if table.type == SHT_SYMTAB
                for name, info, section, value, size
                in SYMBOL.iter_unpack(self.content(table))]

    def relocated(self, number: int) -> Iterator[int]:
        """The offsets in a section at which the loader fills in an address."""
        for table in self.sections:
            if table.type == SHT_RELA and table.info == number:
                for offset, in RELOCATION.iter_unpack(self.content(table)):
                    yield offset
