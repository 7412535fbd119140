# SPDX-License-Identifier: MIT
"""The table of everything that is fetched: config/sources.toml."""

import re
import tomllib
from dataclasses import dataclass

from ..files import CONFIG

TABLE = CONFIG / "sources.toml"


@dataclass(frozen=True)
class File:
    """One file of Debian's archive."""
    path: str  # under the top of a mirror
    sha256: str
    sha1: str  # by which the snapshot archive finds it

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(frozen=True)
class Source:
    """One version of a Debian package. The first file holds its contents."""
    package: str
    version: str
    files: tuple[File, ...]
    # Debian strips files from some tarballs, and patches the build to match.
    # These are the patches that we need, out of the second file.
    patches: tuple[str, ...] = ()

    @property
    def series(self) -> str:
        """The first two numbers of the version, such as 11.1."""
        return str(re.findall(r"\d+\.\d+", self.version)[0])

    @property
    def name(self) -> str:
        return f"{self.package.partition('-source')[0]}-{self.series}"

    def identity(self) -> list[str]:
        """All that decides what is unpacked."""
        return [*(file.sha256 for file in self.files), *self.patches]


def parse(text: str) -> dict[str, Source]:
    return {key: Source(entry["package"], entry["version"],
                        tuple(File(**file) for file in entry["files"]),
                        tuple(entry.get("patches", ())))
            for key, entry in tomllib.loads(text).items()}


PINS = parse(TABLE.read_text())
