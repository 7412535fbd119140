# SPDX-License-Identifier: MIT
"""The machine of a scenario, which is given as options of scripts/vm."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..run import layout
from ..run.options import IOMMU_DEVICE

# These are the properties of one function, as pairs of a name and a value.
Properties = tuple[tuple[str, str], ...]

# These properties can change while a guest runs, so a guest that has had
# other values can serve. They change only how a function behaves, and not what
# it offers. Each is given with its default.
BEHAVIOUR = {"inject": "", "reorder": "off", "worst-case": "off"}


def split_properties(text: str) -> Properties:
    items = (item.partition("=") for item in layout.items(text).values())
    return tuple((name, value if equals else "on")
                 for name, equals, value in items)


@dataclass(frozen=True)
class Machine:
    functions: tuple[Properties, ...] = ()
    iommu: str | None = None
    # The other options are kept as words of a command line.
    others: tuple[str, ...] = ()
    # Every function of a machine that this one changes gets these properties.
    common: Properties = ()

    @staticmethod
    def parse(words: Sequence[str]) -> "Machine":
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--device", action="append", default=[])
        parser.add_argument("--iommu")
        known, others = parser.parse_known_args(words)
        return Machine(tuple(map(split_properties, known.device)),
                       known.iommu, tuple(others))

    def words(self) -> list[str]:
        words = ["--iommu", self.iommu] if self.iommu else []
        for properties in self.functions:
            words += ["--device", ",".join(map("=".join, properties))]
        return [*words, *self.others]

    def __str__(self) -> str:
        return shlex.join(self.words())

    def properties(self, number: int) -> dict[str, str]:
        functions = self.functions
        own = functions[number] if number < len(functions) else ()
        return dict(self.common + own)

    def changed_by(self, other: "Machine") -> "Machine":
        """This machine, with the other's settings laid over it."""
        count = max(len(self.functions), len(other.functions))
        return Machine(
            tuple(tuple((self.properties(n) | other.properties(n)).items())
                  for n in range(count)),
            other.iommu or self.iommu, self.others + other.others)

    def conflict_with(self, other: "Machine") -> str | None:
        """A setting of this machine to which the other gives another value."""
        has_own_iommu = any(map(IOMMU_DEVICE.search, other.others))
        if self.iommu and (has_own_iommu
                           or other.iommu not in (None, self.iommu)):
            return f"--iommu {self.iommu}"
        for number, properties in enumerate(self.functions):
            for name, value in properties:
                if other.properties(number).get(name, value) != value:
                    return f"{name}={value}"
        return None

    def hardware(self) -> "Machine":
        """This machine, less the properties that can change while it runs."""
        functions = tuple(
            tuple(item for item in properties if item[0] not in BEHAVIOUR)
            for properties in self.functions)
        # Every machine has one function, whether or not it names that.
        return replace(self, functions=() if functions == ((),) else functions)

    def with_seed(self, seed: int) -> "Machine":
        return Machine.parse([word.replace("{seed}", str(seed))
                              for word in self.words()])


# Every scenario's machine starts from this one. Its limits are small, so that
# a probe is quick and a scenario can reach them cheaply. Its DMA addresses
# need more than 32 bits, and stop working as soon as they are unmapped. The
# guest's module looks for leaks itself, and much sooner than kmemleak could.
# Short grace periods save time, and leave a late reader less to hide behind.
DEFAULT = Machine.parse(shlex.split(
    "--device contexts=8,max-buffer=2M,max-vfs=2 --qemu '-m 768M' "
    "--append 'iommu.forcedac=1 iommu.strict=1 kmemleak=off "
    "rcupdate.rcu_expedited=1'"))
