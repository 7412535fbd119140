# SPDX-License-Identifier: MIT
"""Type-check the kernel modules with sparse."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

from .. import files
from ..build import cache, kernel, modules, sources
from ..build.steps import JOBS, Step
from ..messages import Failure
from . import mutants
from .lint_cache import CleanFiles

# kbuild skips a sparse that it finds too old, so every run has a bug to find.
PLANTED = "tests/lint/planted/endianness.c"
SCENARIOS = "check/kmod"
TUTORIALS = ("examples/tutorial/minisdxi.c", "examples/tutorial-dma/minidma.c")
LONGEST_FILL = 4 << 20  # of a test's buffer
# C=2 also checks what is already compiled, and "./" leaves out the linking.
OPTIONS = ("C=2", f"CF=-fmemcpy-max-count={LONGEST_FILL}", "--output-sync",
           "./")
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
    single = {name: (files.ROOT / name).read_bytes()
              for name in (PLANTED, *TUTORIALS)}
    single["minidma-fixed.c"] = mutants.correct_source("minidma")["minidma.c"]
    for name, content in single.items():
        source[name] = content
        source["Kbuild"] += f"obj-m += {name[:-2]}.o\n".encode()
    source |= files.project(SCENARIOS)
    source["Kbuild"] += f"obj-m += {SCENARIOS}/\n".encode()
    paths = [Path(name) for name in source
             if name.endswith(".c") and name != PLANTED]
    # Any header or Kbuild file may matter to any C file.
    shared = cache.digest({name: content for name, content in source.items()
                           if not name.endswith(".c")})
    sparse = binary()
    clean = CleanFiles((sparse, OPTIONS, linux.build, shared))
    tree = modules.work_tree(files.ROOT, linux, "sparse")
    with cache.lock(f"sparse-{tree.parent.name}"), chdir(tree):
        files.sync(source, tree)
        if not (unknown := clean.unknown(paths)):
            return []
        known = " ".join(str(path) for path in paths if path not in unknown)
        found = findings(Step("running sparse", "sparse").run(
            [*modules.kbuild(linux, tree, f"-I{tree}/include"), *OPTIONS,
             f"CHECK=$(if $(filter {known},$<),true,{sparse})"]))
        if not found:
            for path in unknown:
                clean.add(path)
    return found


def findings(said: str) -> list[str]:
    found: list[str] = list(dict.fromkeys(FINDING.findall(said)))
    if not any(PLANTED in line and "base types" in line for line in found):
        raise Failure(f"sparse missed the bug in {PLANTED}:\n{said}")
    return [line for line in found if PLANTED not in line]
