# SPDX-License-Identifier: MIT
"""Type-check the kernel modules with sparse."""

import re
import shutil
from pathlib import Path

from . import cache, files, kernel, modules, sources
from .messages import Failure
from .steps import JOBS, Step

# kbuild skips a sparse that it finds too old, so every run has a bug to find.
PLANTED = "tests/lint/planted/endianness.c"
LONGEST_FILL = 4 << 20  # of a test's buffer
FINDING = re.compile(r"^\S+:\d+:\d+: (?:warning|error): .*", re.M)


def binary() -> Path:
    source = sources.unpack(sources.SPARSE)

    def build(into: Path) -> None:
        Step("building sparse", "sparse").run(
            ["make", JOBS, "CFLAGS=-O1", "sparse"], source)
        shutil.copy(source / "sparse", into)

    return cache.product("sparse", sources.SPARSE.identity(),
                         source.parent.name, build) / "sparse"


def check() -> list[str]:
    """What sparse finds in every module of the project."""
    linux = kernel.ours()
    source = modules.project_sources(linux)
    for name in PLANTED, "examples/tutorial/minisdxi.c":
        source[name] = (files.ROOT / name).read_bytes()
        source["Kbuild"] += f"obj-m += {name[:-2]}.o\n".encode()
    # C=2 checks what is already compiled too, and "./" leaves out the linking.
    tree = modules.work_tree(files.ROOT, linux, "sparse")
    command = [*modules.kbuild(linux, tree, tree / "include"), "C=2",
               f"CHECK={binary()}", f"CF=-fmemcpy-max-count={LONGEST_FILL}",
               "--output-sync", "./"]
    with cache.lock(f"sparse-{tree.parent.name}"):
        files.sync(source, tree)
        said = Step("running sparse", "sparse").run(command)
    found: list[str] = list(dict.fromkeys(FINDING.findall(said)))
    if not any(PLANTED in line and "base types" in line for line in found):
        raise Failure(f"sparse missed the bug in {PLANTED}:\n{said}")
    return [line for line in found if PLANTED not in line]
