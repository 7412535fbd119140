# SPDX-License-Identifier: MIT
"""--coverage: add up gcov's counts for the driver, and save them for lcov."""

import base64
import gzip
import json
import os
import re
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

from .. import files
from ..build.steps import output
from ..build.user_modules import GCOV_NOTES
from .options import short

TRACE_FILE = "lcov.info"
MISSED_FILE = "missed.txt"
# A module is compiled from a copy of its folder, which has such a path.
IN_COPY = re.compile(r".*/work/\w+/modules-\w+/(.*)")


def ranges(lines: Mapping[int, int]) -> list[str]:
    """The lines that never ran. A range may span lines that have no code."""
    found = []
    for ran, group in groupby(sorted(lines), key=lambda n: lines[n] > 0):
        if not ran:
            first, *rest = group
            found.append(f"{first}-{rest[-1]}" if rest else str(first))
    return found


class Coverage:
    def __init__(self, folder: Path, sources: Mapping[Path, Path],
                 gcov: str) -> None:
        """sources has the folder of source for each product of a build."""
        self.folder, self.sources, self.gcov = folder, sources, gcov
        self.lock = threading.Lock()
        self.lines: dict[Path, Counter[int]] = defaultdict(Counter)
        # A function is given by its first line and its name.
        self.calls: dict[Path, Counter[tuple[int, str]]] = defaultdict(Counter)
        # So the totals include the files that never run.
        self.add([])

    def add(self, answer: Iterable[str]) -> None:
        """Add the counts that check-job has printed. Any thread may do so."""
        counts = {}
        for line in answer:
            name, _, content = line.partition(" ")
            if match := IN_COPY.fullmatch(name):
                counts[match[1]] = gzip.decompress(base64.b64decode(content))
        for product, source in self.sources.items():
            notes = files.snapshot(product / GCOV_NOTES)
            with tempfile.TemporaryDirectory(prefix="sdxi-") as tmp:
                for name, data in (notes | counts).items():
                    if name in notes or name[:-2] + "no" in notes:
                        files.update(Path(tmp, name), data)
                text = output([self.gcov, "--json-format", "--stdout", *notes],
                              Path(tmp)) if notes else ""
            with self.lock:
                for line in text.splitlines():
                    self.add_object(line, source)

    def add_object(self, text: str, source: Path) -> None:
        """Add what gcov says of an object file, but for Linux's headers."""
        report = json.loads(text)
        for file in report["files"]:
            match = IN_COPY.fullmatch(os.path.normpath(os.path.join(
                report["current_working_directory"], file["file"])))
            if match and (path := source / match[1]).is_file():
                for line in file["lines"]:
                    self.lines[path][line["line_number"]] += line["count"]
                for each in file["functions"]:
                    key = each["start_line"], each["name"]
                    self.calls[path][key] += each["execution_count"]

    def record(self, path: Path) -> list[str]:
        lines, calls = self.lines[path], self.calls[path]
        return [
            "TN:", f"SF:{path}",
            *(f"FN:{line},{name}" for line, name in sorted(calls)),
            *(f"FNDA:{calls[key]},{key[1]}" for key in sorted(calls)),
            f"FNF:{len(calls)}", f"FNH:{len(+calls)}",
            *(f"DA:{line},{lines[line]}" for line in sorted(lines)),
            f"LF:{len(lines)}", f"LH:{len(+lines)}", "end_of_record"]

    def save(self) -> str:
        """Write the files, and return a paragraph for the report."""
        paths = sorted(self.lines)
        for name, lines in {
                TRACE_FILE: [line for path in paths
                             for line in self.record(path)],
                MISSED_FILE: [f"{short(path)}:{missed}" for path in paths
                              for missed in ranges(self.lines[path])]}.items():
            files.update(self.folder / name, os.fsencode(
                "".join(f"{line}\n" for line in lines)))
        total = sum(map(len, self.lines.values()))
        ran = sum(len(+lines) for lines in self.lines.values())
        return (f"Coverage: {ran} of the driver's {total} lines ran "
                f"({100 * ran // max(total, 1)}%). The rest are listed in "
                f"{short(self.folder / MISSED_FILE)}.\n\n")
