# SPDX-License-Identifier: MIT
"""Build kernel modules from a copy of their source, and the project's own."""

import os
import re
import shutil
from pathlib import Path

from .. import files
from . import cache
from .kernel import Kernel
from .steps import JOBS, Step, output

FOLDERS = ("linux-driver", "examples/kernel", "tests/kmod", "tests/kunit")
KASAN_FOLDER = "scripts/guest/kasan"
STRICT = ("W=1", "CFLAGS_MODULE=-Werror")
# This folder of a product has its modules without their debug information.
STRIPPED = "for-the-guest"
# Users' modules find our headers at these paths in the folder of project().
HEADER_FOLDERS = ("include", "linux-driver")
# With this flag they come last, so that a module's own copy of one is used.
OUR_HEADERS = "-idirafter"
# With this Makefile there, "make -C FOLDER M=..." builds a user's module.
MAKEFILE = """\
here := $(realpath $(dir $(MAKEFILE_LIST)))
export KBUILD_EXTRA_SYMBOLS += $(here)/Module.symvers
source := $(realpath $(here)/{source})
build := $(realpath $(here)/{build})
includes := $(addprefix {flag}$(here)/,{headers}) -I$(source)/drivers/dma
modules clean:
\t$(if $(M),,$(error Name your module's folder with M=))
\t$(MAKE) -C $(source) O=$(build) {variables} \\
\t\tKCFLAGS="-g $(includes) $(KCFLAGS)" $@
.PHONY: modules clean
"""


def kbuild(kernel: Kernel, tree: Path, *flags: str) -> list[str]:
    """The command that builds a folder's modules, with these C flags."""
    # dmaengine.h and virt-dma.h are private to drivers/dma.
    flags += (f"-I{kernel.source}/drivers/dma",)
    return ["make", "-C", str(kernel.source), f"O={kernel.build}", f"M={tree}",
            JOBS, *kernel.architecture.make_variables,
            f"KCFLAGS=-g {' '.join(flags)}"]


def collect(tree: Path, into: Path) -> None:
    """Copy out what kbuild made, and list it in the order of loading."""
    names = []
    for line in (tree / "modules.order").read_text().split():
        module = (tree / line).with_suffix(".ko")
        shutil.copy(module, into)
        names.append(module.name)
    (into / "order").write_text("\n".join(names))
    shutil.copy(tree / "Module.symvers", into)


def listed(product: Path) -> list[Path]:
    return [product / name for name in (product / "order").read_text().split()]


def add_stripped(product: Path, kernel: Kernel) -> None:
    (product / STRIPPED).mkdir()
    for module in listed(product):
        output([kernel.architecture.tool("strip"), "--strip-debug", "-o",
                product / STRIPPED / module.name, module])


def for_guest(module: Path) -> Path:
    """Only the host reads debug information, which slows a guest's boot."""
    stripped = module.parent / STRIPPED / module.name
    return stripped if stripped.exists() else module


def project_sources(kernel: Kernel) -> files.Snapshot:
    """The folders are built together, so they see each other's exports."""
    source = files.project("include", "tests/common", *FOLDERS)
    folders = [name for name in FOLDERS if f"{name}/Kbuild" in source]
    if kernel.build and not re.search(
            "^CONFIG_KUNIT=", (kernel.build / ".config").read_text(), re.M):
        folders = [name for name in folders if name != "tests/kunit"]
    source["Kbuild"] = "".join(f"obj-m += {n}/\n" for n in folders).encode()
    return source


def work_tree(owner: Path, kernel: Kernel, name: str = "modules") -> Path:
    """Where a folder's modules are built for one kernel."""
    tree = cache.workspace(owner) / f"{name}-{cache.digest(kernel.image)}"
    tree.mkdir(exist_ok=True)
    return tree


def build_strictly(kind: str, title: str, source: files.Snapshot,
                   kernel: Kernel, more: files.Snapshot = {}) -> Path:
    """A product with the modules of our own source, and some more files."""
    tree = work_tree(files.ROOT, kernel, kind)

    def build(into: Path) -> None:
        files.sync(source, tree)
        Step(f"building {title}", kind).run(
            [*kbuild(kernel, tree), *STRICT, "modules"])
        collect(tree, into)
        add_stripped(into, kernel)
        files.sync(more, into)

    inputs = source, kernel.identity(), STRICT, STRIPPED, more
    return cache.product(kind, inputs, f"{kind}-{tree.parent.name}", build)


def project(kernel: Kernel) -> Path:
    """A folder of all the project's modules."""
    assert kernel.source and kernel.build
    source = project_sources(kernel)
    # Users' modules that call the driver need its headers.
    more = {name: text for name, text in source.items() if name.endswith(".h")}
    # The paths are relative, so that the cache can move.
    product = cache.folder("products/modules") / "any"
    more["Makefile"] = MAKEFILE.format(
        flag=OUR_HEADERS, headers=" ".join(HEADER_FOLDERS),
        variables=" ".join(kernel.architecture.make_variables),
        source=os.path.relpath(kernel.source, product),
        build=os.path.relpath(kernel.build, product)).encode()
    return build_strictly("modules", "the driver", source, kernel, more)


def kasan(kernel: Kernel) -> Path:
    """The module that shows a debug kernel's allocator to the functions."""
    source = files.project(KASAN_FOLDER, "include")
    header = "qemu-hw/kasan-regs.h"
    source[header] = (files.ROOT / header).read_bytes()
    source["Kbuild"] = f"obj-m += {KASAN_FOLDER}/\n".encode()
    return listed(build_strictly("kasan", "the KASAN module", source,
                                 kernel))[0]
