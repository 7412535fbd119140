# SPDX-License-Identifier: MIT
"""Build kernel modules, the project's and the user's, from a copy."""

import re
import shutil
import sys
from pathlib import Path

from .. import files
from ..messages import Failure
from . import cache
from .kernel import Kernel
from .steps import JOBS, Step

FOLDERS = ("linux-driver", "examples/kernel", "tests/kmod", "tests/kunit")
STRICT = ("W=1", "CFLAGS_MODULE=-Werror")
# A user's folder is copied whole, so this limit catches a mistaken "~".
MAX_SOURCE_BYTES = 64 << 20
# Users' modules find our headers at these paths in the folder of project().
HEADER_FOLDERS = ("include", "linux-driver")
# With this Makefile there, "make -C FOLDER M=..." builds a user's module.
MAKEFILE = """\
here := $(realpath $(dir $(MAKEFILE_LIST)))
export KBUILD_EXTRA_SYMBOLS += $(here)/Module.symvers
includes := $(addprefix -I$(here)/,{headers}) -I{source}/drivers/dma
modules clean:
\t$(if $(M),,$(error Name your module's folder with M=))
\t$(MAKE) -C {source} O={build} KCFLAGS="-g $(includes) $(KCFLAGS)" $@
.PHONY: modules clean
"""


def kbuild(kernel: Kernel, tree: Path, *includes: Path) -> list[str]:
    """The command that builds the modules in a folder."""
    if not kernel.source or not kernel.build:
        raise Failure("a module cannot be built for a bare kernel image: give "
                      "--kernel its build folder, or --module a .ko file")
    # dmaengine.h and virt-dma.h are private to drivers/dma.
    flags = [f"-I{path}"
             for path in (*includes, kernel.source / "drivers/dma")]
    return ["make", "-C", str(kernel.source), f"O={kernel.build}", f"M={tree}",
            JOBS, f"KCFLAGS=-g {' '.join(flags)}"]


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


def project(kernel: Kernel) -> Path:
    """A folder of all the project's modules."""
    source = project_sources(kernel)
    tree = work_tree(files.ROOT, kernel)

    def build(into: Path) -> None:
        files.sync(source, tree)
        Step("building the driver", "modules").run(
            [*kbuild(kernel, tree), *STRICT, "modules"])
        collect(tree, into)
        # Users' modules that call the driver need its headers.
        files.sync({name: content for name, content in source.items()
                    if name.endswith(".h")}, into)
        (into / "Makefile").write_text(MAKEFILE.format(
            headers=" ".join(HEADER_FOLDERS), source=kernel.source,
            build=kernel.build))

    inputs = (source, kernel.identity(), STRICT, MAKEFILE, HEADER_FOLDERS)
    return cache.product("modules", inputs,
                         f"modules-{tree.parent.name}", build)


def user_sources(path: Path) -> files.Snapshot:
    """A folder or one C file, with a Kbuild file made up if it has none."""
    found = files.walk(path) if path.is_dir() else [path]
    if sum(file.stat().st_size for file in found) > MAX_SOURCE_BYTES:
        raise Failure(f"{path} holds over {MAX_SOURCE_BYTES >> 20} MiB: "
                      "name only the module's own folder")
    if path.is_dir():
        source = files.snapshot(path)
    else:
        source = {file.name: file.read_bytes()
                  for file in (path, *sorted(path.parent.glob("*.h")))}
    if "Kbuild" in source or "Makefile" in source:
        return source
    stems = [name[:-2] for name in source
             if name.endswith(".c") and "/" not in name]
    if not stems:
        raise Failure(f"{path} has no Kbuild, Makefile or C file")
    for stem in stems:
        if not re.fullmatch(r"[\w-]+", stem, re.A):
            raise Failure(f"kbuild cannot build a file named '{stem}.c'")
    if len(stems) == 1:
        rules = f"obj-m := {stems[0]}.o\n"
    else:
        name = re.sub(r"[^\w-]", "_", path.name, flags=re.A)
        name += "_mod" if name in stems else ""
        objects = " ".join(f"{stem}.o" for stem in stems)
        rules = f"obj-m := {name}.o\n{name}-y := {objects}\n"
    return source | {"Kbuild": rules.encode()}


def users(path: Path, kernel: Kernel, ours: Path | None) -> list[Path]:
    """The modules that --module names. They may use our driver's exports."""
    if path.suffix == ".ko" and path.is_file():
        return [path]
    path = path.resolve()
    source = user_sources(path)
    tree = work_tree(path, kernel)
    headers = files.project("include")

    def build(into: Path) -> None:
        files.sync(source, tree)
        files.sync(headers, tree.parent / "sdxi")
        includes = [tree.parent / "sdxi/include"]
        symbols = []
        if ours:
            includes = [ours / name for name in HEADER_FOLDERS]
            symbols.append(f"KBUILD_EXTRA_SYMBOLS={ours}/Module.symvers")
        warnings = Step(f"building {path}", "module").run(
            [*kbuild(kernel, tree, *includes), *symbols, "-s", "modules"])
        print(warnings, end="", file=sys.stderr)
        collect(tree, into)
        if not listed(into):
            raise Failure(f"{path} builds no module: its Kbuild or Makefile "
                          "must add one to obj-m")

    return listed(cache.product(
        "user-modules", (source, headers, kernel.identity(), ours),
        f"modules-{tree.parent.name}", build))
