# SPDX-License-Identifier: MIT
"""Plant the single bugs of tests/mutants/ in copies of the drivers."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache as once
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import files
from ..build import cache
from ..build.steps import output
from ..files import ROOT, Snapshot
from ..messages import Failure

FOLDERS = {
    "sdxi": "linux-driver",
    "minidma": "examples/tutorial-dma",
    "minisdxi": "examples/tutorial",
}


@dataclass
class Mutant:
    driver: str
    kind: str
    label: str
    bug: str
    edit: str
    # The rest says how scripts/vm is to report the bug, if it must.
    options: list[str] = field(default_factory=list)
    finding: str = ""
    line: str = ""

    @property
    def name(self) -> str:
        return f"{self.driver}/{self.kind}/{self.label}"

    def digest(self) -> str:
        return cache.digest(self.source())

    def source(self) -> Snapshot:
        source = correct_source(self.driver)
        for hunk in self.edit.split("@@\n"):
            lines = hunk.splitlines()
            old = [line[1:] for line in lines if line[:1] != "+"]
            new = [line[1:] for line in lines if line[:1] != "-"]
            name, start = self.find(source, old)
            text = source[name].decode().split("\n")
            text[start:start + len(old)] = new
            source = source | {name: "\n".join(text).encode()}
        return source

    def find(self, source: Snapshot, wanted: list[str]) -> tuple[str, int]:
        """The one file and index at which these lines start, indented."""
        places = []
        for name, content in source.items():
            lines = [line.strip() for line in content.decode().split("\n")]
            places += [(name, index) for index in range(len(lines))
                       if lines[index:index + len(wanted)] == wanted]
        if len(places) != 1:
            raise Failure(f"the mutant {self.name} needs one place with these "
                          f"lines, and there are {len(places)}:\n"
                          + "\n".join(wanted))
        return places[0]


def of_driver(driver: str) -> list[Mutant]:
    kinds = tomllib.loads((ROOT / f"tests/mutants/{driver}.toml").read_text())
    return [Mutant(driver, kind, label, **fields)
            for kind, mutants in kinds.items()
            for label, fields in mutants.items()]


@once
def correct_source(driver: str) -> Snapshot:
    """A driver's files, with the patches in its folder fixes/ applied."""
    folder = ROOT / FOLDERS[driver]
    with TemporaryDirectory() as copy:
        files.sync(files.snapshot(folder, skip=["/fixes"]), Path(copy))
        for patch in sorted(folder.glob("fixes/*.patch")):
            said = output(["patch", "-p1", "--force", "-i", patch], Path(copy))
            if re.search("^Hunk", said, re.M):
                raise Failure(f"{patch} is out of date:\n{said}")
        return files.snapshot(Path(copy))


@contextmanager
def laid_out(driver: str, source: Snapshot) -> Iterator[Path]:
    """A folder with these files. It is reused, so builds are incremental."""
    folder = cache.workspace() / "mutants" / driver
    with cache.lock(f"mutants-{cache.digest(folder)}"):
        files.sync(source, folder)
        yield folder
