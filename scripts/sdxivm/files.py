# SPDX-License-Identifier: MIT
"""Source files, read once, so that what is hashed is what gets built."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
ROOT = SCRIPTS.parent
CONFIG = SCRIPTS / "config"
# "meson install" leaves the tests out, and can add a QEMU and a guest.
INSTALLED = not (ROOT / "tests").exists()
PREBUILT = ROOT / "prebuilt"

# A snapshot holds the content of each file, by its relative path.
Snapshot = dict[str, bytes]

NOT_SOURCE = (".*", "*~", "__pycache__", "*.o", "*.ko", "*.mod", "*.mod.c",
              "Module.symvers", "modules.order", "compile_commands.json")


def command_name(name: str) -> str:
    return f"sdxi-{name}" if INSTALLED else f"scripts/{name}"


def version() -> str:
    project = (ROOT / "meson.build").read_text()
    return str(re.findall(r" version: '(.*)'", project)[0])


def walk(folder: Path, skip: Iterable[str] = ()) -> list[Path]:
    """The source files under a folder, less those whose names match skip.

    As in .gitignore, a pattern that starts with / matches only at the top.
    """
    patterns = (*NOT_SOURCE, *skip)

    def wanted(name: str) -> bool:
        return not any(fnmatch(name, pattern) for pattern in patterns)

    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = filter(wanted, folders)
        if Path(parent) == folder:
            folders[:] = [name for name in folders
                          if f"/{name}" not in patterns]
        found += [Path(parent, name) for name in filter(wanted, names)]
    return sorted(path for path in found if path.is_file())


def snapshot(folder: Path, prefix: str = "",
             skip: Iterable[str] = ()) -> Snapshot:
    return {str(prefix / path.relative_to(folder)): path.read_bytes()
            for path in walk(folder, skip)}


def project(*folders: str) -> Snapshot:
    """Folders of the checkout, under their own names."""
    return {name: content for folder in folders
            for name, content in snapshot(ROOT / folder, folder).items()}


def update(path: Path, content: bytes) -> None:
    """Write a file only if it differs, so that make and ninja can skip it."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def sync(files: Snapshot, tree: Path, record: str = ".synced") -> None:
    """Lay files over a tree, and remove those of the last sync that went."""
    manifest = tree / record
    if manifest.exists():
        for name in os.fsdecode(manifest.read_bytes()).split("\0"):
            if name and name not in files:
                (tree / name).unlink(missing_ok=True)
    update(manifest, os.fsencode("\0".join(files)))
    for name, content in files.items():
        update(tree / name, content)


def can_create(path: Path) -> bool:
    """Whether the path can be written, once any folders have been made."""
    nearest = next(each for each in (path, *path.parents) if each.exists())
    return os.access(nearest, os.W_OK) and (nearest == path
                                            or nearest.is_dir())


def can_create_folder(path: Path) -> bool:
    return (path.is_dir() or not path.exists()) and can_create(path)
