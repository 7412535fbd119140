# SPDX-License-Identifier: MIT
"""Unpack the pinned sources: QEMU, Linux, and tools that hosts have too old.

The name of each tree holds a hash of its pins. So a changed pin gets a new
tree, and checkouts with different pins can share the cache.
"""

import os
from pathlib import Path

from . import cache, download
from .pins import PINS, Source
from .steps import Step

LINUX = PINS["linux"]
LINUX_LTS = PINS["linux-lts"]
LINUX_LTS_EARLY = PINS["linux-lts-early"]
DRIVER_LINUXES = [LINUX, LINUX_LTS]
QEMU = PINS["qemu"]
SPARSE = PINS["sparse"]
PYTHON_TOOLS = [PINS["meson"], PINS["pycotap"], PINS["qemu-qmp"]]

UNTAR = ("tar", "--no-same-owner", "-xf")


def cache_folder(name: str, *inputs: object) -> Path:
    """Builds record real paths, and the folder may be a link."""
    return (cache.root() / f"{name}-{cache.digest(*inputs)[:8]}").resolve()


def tree_of(source: Source, *variant: object) -> Path:
    """The folder for a source and its builds. Each variant has its own."""
    return cache_folder(source.name, source.identity(), *variant)


def extract_package(step: Step, package: Path, into: Path) -> None:
    """Unpack a .deb without dpkg. The folder above is used for scratch."""
    members = step.run(["ar", "t", package]).split()
    data = next(name for name in members if name.startswith("data.tar"))
    step.run(["ar", "x", package, data], into.parent)
    step.run([*UNTAR, into.parent / data], into)


def extract_source(step: Step, source: Source, into: Path,
                   *tar_options: str) -> None:
    """Unpack a source's tarball, which may lie inside a binary package."""
    tarball = download.get(source.files[0])
    if tarball.suffix == ".deb":
        contents = into.parent / "package"
        contents.mkdir()
        extract_package(step, tarball, contents)
        tarball = contents / f"usr/src/{source.package}.tar.xz"
    step.run([*UNTAR, tarball, *tar_options], into)


def unpack(source: Source, tree: Path | None = None) -> Path:
    """Unpack a source as tree/source, unless it is there."""
    def fill(into: Path) -> None:
        step = Step(f"unpacking {source.package} {source.version}", "unpack")
        extract_source(step, source, into, "--strip-components=1")
        for name in source.patches:
            patch = f"debian/patches/{name}"
            step.run([*UNTAR, download.get(source.files[1]), patch],
                     into.parent)
            step.run(["patch", "-p1", "-i", f"../{patch}"], into)

    tree = tree or tree_of(source)
    return cache.create(tree / "source", f"unpack-{tree.name}", fill)


def dmaengine_files(linux: Source) -> Path:
    """A kernel's drivers/dma, without the rest of it."""
    def fill(into: Path) -> None:
        step = Step(f"unpacking part of {linux.name}", "unpack")
        extract_source(step, linux, into, "--strip-components=3",
                       "--wildcards", "--no-wildcards-match-slash",
                       "*/drivers/dma")

    tree = tree_of(linux)
    return cache.create(tree / "dmaengine", f"unpack-{tree.name}", fill)


def python_identity() -> list[list[str]]:
    return [tool.identity() for tool in PYTHON_TOOLS]


def python_tools() -> dict[str, str]:
    """An environment with meson, and the modules that QEMU's build wants."""
    def fill(into: Path) -> None:
        step = Step("unpacking meson", "unpack")
        for tool in PYTHON_TOOLS:
            extract_package(step, download.get(tool.files[0]), into)

    tools = cache.create(cache_folder("python", python_identity()),
                         "unpack-python", fill)
    return {"PYTHONPATH": f"{tools}/usr/lib/python3/dist-packages",
            "PATH": f"{tools}/usr/bin:{os.environ.get('PATH', os.defpath)}"}
