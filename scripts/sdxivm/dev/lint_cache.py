# SPDX-License-Identifier: MIT
"""Remember which files a check has found clean, by a hash of all its inputs.

Only clean results are kept, so a file with a finding is checked every time.
Nothing in a hash names the checkout, so all checkouts share the results.
"""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build import cache
from ..build.steps import CORES
from ..files import ROOT

MAX_RESULTS = 20000


@functools.cache
def hash_file(path: Path, *_version: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def contents(paths: Iterable[Path]) -> list[str]:
    """A hash of each file. One that has not changed is read only once."""
    return [hash_file(path, status.st_ino, status.st_ctime_ns, status.st_size)
            for path in paths for status in [path.stat()]]


class CleanFiles:
    """The results of one check.

    "tool" holds the version, the options and the configuration of its tool.
    reads(FILE) names the other files that decide the result for FILE.
    """

    def __init__(self, tool: object,
                 reads: Callable[[Path], Iterable[Path]] = lambda _: ()):
        self.tool = ascii(tool).replace(str(ROOT), "")
        self.reads = reads
        self.folder = cache.folder("lint")
        self.markers: dict[Path, Path] = {}

    def marker(self, path: Path) -> Path:
        """The empty file that exists if these inputs were found clean."""
        return self.folder / cache.digest(
            self.tool, str(path), contents([path, *self.reads(path)]))

    def unknown(self, paths: list[Path]) -> list[Path]:
        """Those of these files that must be checked."""
        with ThreadPoolExecutor(CORES) as pool:
            self.markers = dict(zip(paths, pool.map(self.marker, paths)))
        found = []
        for path, marker in self.markers.items():
            try:
                os.utime(marker)
            except FileNotFoundError:
                found.append(path)
        if found and len(os.listdir(self.folder)) > MAX_RESULTS:
            cache.prune(self.folder.iterdir(), MAX_RESULTS // 2, cache.HOUR)
        return found

    def add(self, path: Path) -> None:
        """Note a clean file, unless it was edited while it was checked."""
        if self.marker(path) == self.markers[path]:
            self.markers[path].touch()
