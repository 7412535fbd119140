# SPDX-License-Identifier: MIT
"""Recognise a module or a program by a few bytes of its code in the guest.

The guest need not say what it has loaded where. So this works during a probe,
after the module has gone, and when another has taken its place.
"""

from dataclasses import dataclass

from .elf import Elf

PAGE_SIZE = 4096
RELOCATION_BYTES = 4
# The kernel patches some instructions of a module, so a match is not exact.
MIN_LIKENESS = 0.75
MIN_COMPARED_BYTES = 16
# A program's code is left out from this far past its start.
MAX_IMAGE_BYTES = 256 << 20


@dataclass(frozen=True)
class Frame:
    """An address in the guest, and the code that was around it."""

    address: int
    code_address: int
    code: bytes


class Image:
    """Sections of code as they lie in memory, from the start of a page."""

    def __init__(self, elf: Elf, starts: dict[int, int]) -> None:
        """starts has the offset in the image of each section, by number."""
        self.elf = elf
        self.starts = starts
        size = max((start + elf.sections[number].size
                    for number, start in starts.items()), default=0)
        self.code = bytearray(size)
        # A byte of this is 0xff if the guest's should be the same as ours.
        self.known = bytearray(size)
        for number, start in starts.items():
            content = elf.content(elf.sections[number])
            self.code[start:start + len(content)] = content
            self.known[start:start + len(content)] = b"\xff" * len(content)
            for offset in elf.relocated(number) if elf.is_module else ():
                at = start + offset
                self.known[at:at + RELOCATION_BYTES] = bytes(RELOCATION_BYTES)

    def likeness(self, start: int, code: bytes) -> float:
        end = start + len(code)
        same = [ours == theirs for ours, theirs, known in zip(
            self.code[start:end], code, self.known[start:end]) if known]
        return sum(same) / len(same) if len(same) >= MIN_COMPARED_BYTES else 0

    def section_at(self, offset: int) -> tuple[int, int] | None:
        """The number of the section at an offset, and the offset in that."""
        for number, start in self.starts.items():
            if 0 <= offset - start < self.elf.sections[number].size:
                return number, offset - start
        return None


def images(elf: Elf) -> list[Image]:
    """Linux packs a module's code into two images: one is only for init."""
    code = {number: section for number, section in enumerate(elf.sections)
            if section.is_code}
    if not elf.is_module:
        first = min((each.address for each in code.values()), default=0)
        base = first - first % PAGE_SIZE
        return [Image(elf, {number: section.address - base
                            for number, section in code.items()
                            if section.address - base < MAX_IMAGE_BYTES})]
    found = []
    for for_init in False, True:
        starts, end = {}, 0
        for number, section in code.items():
            if elf.section_name(number).startswith(".init") == for_init:
                starts[number] = end + -end % (section.alignment or 1)
                end = starts[number] + section.size
        found.append(Image(elf, starts))
    return found


def recognise(frame: Frame,
              candidates: list[Image]) -> tuple[Image, int] | None:
    """The image that has a frame, and its address. The last of equals wins."""
    best, found = MIN_LIKENESS, None
    for image in candidates:
        for start in range(frame.code_address % PAGE_SIZE, len(image.code),
                           PAGE_SIZE):
            if (likeness := image.likeness(start, frame.code)) >= best:
                best, found = likeness, (image, frame.code_address - start)
    return found
