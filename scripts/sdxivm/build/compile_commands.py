# SPDX-License-Identifier: MIT
"""Tell an editor how a user's module is compiled."""

import json
import re
import shlex
import sys
from pathlib import Path

from ..messages import Failure
from .kernel import Kernel
from .steps import output

NAME = "compile_commands.json"
# An editor needs only these flags, and clangd rejects some of gcc's others.
WANTED = re.compile(r"-[DIU]|-std=|-O|-m64$|-nostdinc$"
                    r"|-f(ms-extensions|short-wchar|unsigned-char)$")


def for_editor(command: str, places: dict[Path, Path]) -> list[str]:
    """A compiler's command line, with the user's files for their copies."""
    for copy, original in places.items():
        command = command.replace(f"{copy}/", f"{shlex.quote(str(original))}/")
    words = shlex.split(command.partition(" ; ")[0])
    kept = [word for before, word in zip(["", *words], words)
            if WANTED.match(word) or {before, word} & {"-include", "-I"}]
    return [words[0], *kept]


def add(database: Path, entries: list[dict[str, object]]) -> None:
    """The entries for other files stay, since another tool may own them."""
    replaced = {entry["file"] for entry in entries}
    try:
        old = json.loads(database.read_bytes()) if database.exists() else []
        kept = [entry for entry in old if entry["file"] not in replaced]
    except (ValueError, TypeError, KeyError):
        raise Failure(f"{database} is not a compilation database: move it")
    database.write_text(json.dumps(kept + entries, indent=2) + "\n")


def write(folder: Path, tree: Path, kernel: Kernel) -> Path:
    """Describe a folder whose copy has just been built in a tree."""
    assert kernel.source
    output([sys.executable, "-B",
            kernel.source / "scripts/clang-tools/gen_compile_commands.py",
            "--directory", tree, "--output", tree / NAME])
    entries: list[dict[str, object]] = []
    for entry in json.loads((tree / NAME).read_bytes()):
        copy = Path(entry["file"])
        if copy.is_relative_to(tree) and (
                file := folder / copy.relative_to(tree)).exists():
            entries.append({
                "directory": str(folder), "file": str(file),
                "arguments": [*for_editor(entry["command"], {tree: folder}),
                              "-c", str(file)]})
    add(folder / NAME, entries)
    return folder / NAME
