# SPDX-License-Identifier: MIT
"""Build what --module names, also if it comes straight from a kernel tree."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import files
from ..messages import Failure, say
from . import cache, compile_commands, kconfig
from .kernel import Kernel
from .modules import (HEADER_FOLDERS, OUR_HEADERS, collect, kbuild, listed,
                      work_tree)
from .steps import Step

# A user's folder is copied whole, so this limit catches a mistaken "~".
MAX_SOURCE_BYTES = 64 << 20
# Drivers that are written for the kernel tree add this name to pci_ids.h.
CLASS_NAME = "PCI_CLASS_ACCELERATOR_SDXI"
CLASS_CODE = "0x120100"
# This is the module's alias or, without MODULE_DEVICE_TABLE(), the struct
# pci_device_id itself: four times PCI_ANY_ID, the class and its mask.
CLASS_CLAIM = re.compile(rb"alias=pci:[^\0]*bc12sc01i"
                         rb"|\xff{16}\x00\x01\x12\x00[\x00\xff]\xff\xff")
# A header of trace events says where it lies, as seen from include/trace/.
TRACE_PLACE = re.compile(
    rb"#\s*define\s+TRACE_INCLUDE_PATH\s+\.\./\.\./(\w[\w/-]*)\s")
# Counts that race could make it seem that a line has run when it has not.
COVERAGE_VARIABLES = ("GCOV_PROFILE=y",
                      "CFLAGS_MODULE=-fprofile-update=atomic")
GCOV_NOTES = "gcov"


def is_built(path: Path) -> bool:
    return path.suffix == ".ko" and path.is_file()


def claims_class(module: Path) -> bool:
    """Whether a built module is a driver for SDXI functions."""
    return bool(CLASS_CLAIM.search(module.read_bytes()))


def sources(path: Path) -> files.Snapshot:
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


def options(path: Path) -> set[str]:
    """The Kconfig options that belong to a module, and not to the kernel."""
    return set() if is_built(path) else set(kconfig.entries(sources(path)))


def tree_headers(path: Path) -> files.Snapshot:
    """The SDXI headers of the kernel tree that a folder is in, if any."""
    for top in path.parents:
        if (top / "Kbuild").is_file() and (top / "include/linux").is_dir():
            return {str(file.relative_to(top)): file.read_bytes()
                    for file in files.walk(top / "include")
                    if "sdxi" in str(file.relative_to(top))}
    return {}


def trace_headers(source: files.Snapshot, tree: Path) -> dict[str, str]:
    """Stand-ins for headers of trace events that name their place in Linux."""
    return {f"{place[1].decode()}/{Path(name).name}":
            f'#include "{tree / name}"\n'
            for name, content in source.items()
            if (place := TRACE_PLACE.search(content))}


def surroundings(path: Path, source: files.Snapshot, tree: Path, linux: Path,
                 values: Mapping[str, str]) -> files.Snapshot:
    """The headers that a folder in drivers/dma/ would find around it.

    The folder's source is built in tree.
    """
    forced = kconfig.header(values)
    definition = re.compile(rf"#\s*define\s+{CLASS_NAME}\b".encode())
    if not any(map(definition.search, (
            *source.values(),
            (linux / "include/linux/pci_ids.h").read_bytes()))):
        forced += f"#define {CLASS_NAME} {CLASS_CODE}\n"
    # With dma/driver on the include path, "../dmaengine.h" is found, and so is
    # the "../../dmaengine.h" of a file in a subfolder.
    made = {folder + name: f"#include <{name}>\n" for folder in ("", "dma/")
            for name in ("dmaengine.h", "virt-dma.h")}
    made |= trace_headers(source, tree) | {"dma/driver/forced.h": forced}
    # The folder's own copy of one of our headers must not be hidden.
    public = {name: text for name, text in files.project("include").items()
              if not any(Path(own).match(name.removeprefix("include/"))
                         for own in source)}
    return public | tree_headers(path) | {
        name: text.encode() for name, text in made.items()}


def build(path: Path, kernel: Kernel, ours: Path | None,
          chosen: Mapping[str, str], coverage: bool = False,
          describe: bool = False) -> list[Path]:
    """The modules that --module names. They may use our driver's exports.

    chosen holds the values that the user has given to Kconfig options. With
    coverage, the modules count for gcov, and its notes are kept beside them.
    With describe, the source gets a compile_commands.json.
    """
    if is_built(path):
        return [path]
    if not kernel.source or not kernel.build:
        raise Failure("a module cannot be built for a bare kernel image: give "
                      "--kernel its build folder, or --module a .ko file")
    path = path.resolve()
    source = sources(path)
    values = kconfig.resolve(path, source, kernel.build, chosen)
    tree = work_tree(path, kernel)
    headers = surroundings(path, source, tree, kernel.source, values)
    counting = COVERAGE_VARIABLES if coverage else ()
    around = work_tree(path, kernel, "headers")

    def make(into: Path) -> None:
        files.sync(source, tree)
        files.sync(headers, around)
        flags = [f"-I{around / name}"
                 for name in ("include", "include/uapi", "dma/driver")]
        flags += ["-include", f"{around}/dma/driver/forced.h"]
        variables = kconfig.make_variables(values)
        if ours:
            flags += [f"{OUR_HEADERS}{ours / name}" for name in HEADER_FOLDERS]
            variables.append(f"KBUILD_EXTRA_SYMBOLS={ours}/Module.symvers")
        warnings = Step(f"building {path}", "module").run(
            [*kbuild(kernel, tree, *flags), *variables, *counting, "-s",
             "modules"])
        print(warnings, end="", file=sys.stderr)
        collect(tree, into)
        for notes in tree.rglob("*.gcno") if coverage else ():
            if notes.with_suffix(".c").exists():
                files.update(into / GCOV_NOTES / notes.relative_to(tree),
                             notes.read_bytes())
        if not listed(into):
            drivers = kconfig.tristates(kconfig.entries(source))
            raise Failure(f"{path} builds no module: " + (
                f"add --kconfig {drivers[0]}=m"
                if drivers and "m" not in values.values()
                else "its Kbuild or Makefile must add one to obj-m"))

    lock_name = f"modules-{tree.parent.name}"
    if describe:
        # The file names headers in the work tree, so that must be up to date.
        with cache.lock(lock_name), TemporaryDirectory() as unused:
            make(Path(unused))
            folder = path if path.is_dir() else path.parent
            say(f"wrote {compile_commands.write(folder, tree, kernel)}")
    inputs = source, headers, kernel.identity(), ours and ours.name, counting
    return listed(cache.product("user-modules", inputs, lock_name, make))
