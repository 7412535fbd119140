# SPDX-License-Identifier: MIT
"""The guest's kernel: ours, or one that the user names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .. import files
from ..architecture import HOST, Architecture, of_image
from ..messages import Failure
from . import cache, sources
from .steps import JOBS, Step

# In the paths of this file, {port} stands for the architecture's folder.
TINYCONFIG = ("kernel/configs/tiny-base.config", "kernel/configs/tiny.config",
              "{port}/configs/tiny.config")
MAKE_FLAGS = (
    "KBUILD_BUILD_USER=sdxi", "KBUILD_BUILD_HOST=sdxi",
    # gdb needs the module loader's types to place a module's symbols.
    "CFLAGS_main.o=-g", "CFLAGS_sysfs.o=-g",
    # The debug kernel is built for size, but runs these files at each lock
    # and each allocation, and an emulated processor is slow at calls.
    *(f"CFLAGS_{name}.o=-O2" for name in (
        "lockdep", "spinlock_debug", "stacktrace", "unwind_frame")),
    # These run at each allocation or each tick, and touch no driver's memory.
    *(f"KASAN_SANITIZE_{name}.o=n" for name in (
        "unwind_frame", "fair", "build_policy", "timekeeping", "vsyscall",
        "tick-sched")))
# Booting, debugging and building modules need these files of a build folder.
KEPT = ("vmlinux", ".config", "Module.symvers", "modules.order", "include",
        "{port}/include", "scripts", "tools/objtool/objtool")
# Building modules needs these files of the source as well.
KEPT_SOURCE = ("Makefile", "include", "scripts", "drivers/dma/*.h", "mm/*.h",
               "mm/kasan/*.h", "{port}/Makefile*", "{port}/include")
# With this Makefile, "make -C PRODUCT M=..." works for anyone.
MAKEFILE = """\
export KBUILD_OUTPUT := $(realpath $(dir $(MAKEFILE_LIST)))
include $(KBUILD_OUTPUT)/source/Makefile
"""
# The guest gets these of a tree's modules: a distribution's would not fit.
GUEST_MODULES = re.compile(
    r"drivers/(dma/|vfio/|iommu/|virtio/|\w+/virtio_)|lib/kunit/|virt/lib/"
    r"|fs/(9p|netfs|overlayfs)/|net/9p/")
# conf warns like this of an option that is selected without what it needs.
UNMET = re.compile(r"unmet direct dependencies detected for (\w+)\n"
                   r" *Depends on \[.\]: (.*)\n(?: .*\n)*? *- SDXI_VM ")
# Older kernels have these names for some options of linux.config.
FORMER_NAMES = {"CONFIG_PROC_SYSCTL": "y"}


@dataclass(frozen=True)
class Kernel:
    architecture: Architecture
    image: Path
    # A bare image has neither folder, so no module can be built against it.
    source: Path | None = None
    build: Path | None = None
    # Our own kernel is known by the name of its product, wherever that lies.
    product: str = ""

    def modules(self) -> list[Path]:
        if not self.build or not (self.build / "modules.order").exists():
            return []
        return [self.build / name for name in module_names(self.build)]

    def identity(self) -> str:
        """A string that changes whenever modules must be built again."""
        status = self.image.stat()
        return self.product or cache.digest(str(self.image),
                                            status.st_mtime_ns)


def module_names(build: Path) -> list[Path]:
    return [Path(name).with_suffix(".ko")
            for name in (build / "modules.order").read_text().split()
            if GUEST_MODULES.match(name)]


def settings(text: str) -> dict[str, str]:
    """The value of each option. A later line overrides an earlier one."""
    lines = re.findall(r"^(?:# )?(CONFIG_\w+)(?:=(.*)| is not set)", text,
                       re.M)
    return {name: value or "n" for name, value in lines}


def fragments(architecture: Architecture, debug: bool) -> dict[str, str]:
    names = ["linux.config", f"linux-{architecture.name}.config"]
    if debug:
        names.append("linux-debug.config")
    return settings("".join((files.CONFIG / n).read_text() for n in names))


def matching(folder: Path, patterns: Iterable[str],
             architecture: Architecture) -> list[Path]:
    """The paths that exist of those in a list, relative to the folder."""
    return [path.relative_to(folder) for pattern in patterns
            for path in folder.glob(
                pattern.format(port=architecture.linux_folder))]


@dataclass(frozen=True)
class Tree:
    """Linux's source, with the folder in which it is built."""

    step: Step
    architecture: Architecture
    source: Path
    build: Path

    def make(self, *args: str) -> str:
        return self.step.run([
            "make", "-C", self.source, f"O={self.build}", JOBS,
            f"KBUILD_KCONFIG={self.build}/Kconfig.selecting",
            *self.architecture.make_variables, *MAKE_FLAGS, *args])

    def has(self, option: str) -> bool:
        """Whether a Kconfig file defines an option, even a hidden one."""
        entry = re.compile(
            rf"config\s+{option.removeprefix('CONFIG_')}\s".encode())
        return any(file.is_file() and entry.search(file.read_bytes())
                   for file in self.source.rglob("Kconfig*"))

    def configure(self, wanted: dict[str, str],
                  more: Mapping[str, str]) -> list[str]:
        """Returns the options that did not take effect.

        wanted includes more, the user's options, which must take effect. One
        that has no prompt does so only if another option selects it.
        """
        tiny = settings("".join(
            (self.source / name).read_text()
            for name in matching(self.source, TINYCONFIG, self.architecture)))
        files.update(self.build / "wanted.config", "".join(
            f"{name}={value}\n" for name, value in (tiny | wanted).items()
        ).encode())
        selects = "".join(f"\tselect {name.removeprefix('CONFIG_')}\n"
                          for name in sorted(more) if wanted[name] == "y")
        files.update(self.build / "Kconfig.selecting", (
            self.source / "Kconfig").read_bytes() + (
                selects and f"config SDXI_VM\n\tdef_bool y\n{selects}"
        ).encode())
        said = self.make(f"KCONFIG_ALLCONFIG={self.build}/wanted.config",
                         "allnoconfig")
        if unmet := UNMET.search(said):
            raise Failure(f"--kconfig: CONFIG_{unmet[1]} depends on "
                          f"{unmet[2]}: set that too", 2)
        got = settings((self.build / ".config").read_text())
        # Only now is it known which of the user's words are strings.
        if strings := {name: f'"{wanted[name]}"' for name in more
                       if got.get(name, "").startswith('"')
                       and not wanted[name].startswith('"')}:
            return self.configure(wanted | strings, more)
        ignored = [name for name in wanted
                   if got.get(name, "n") != wanted[name]
                   or name in more and not (name in got or self.has(name))]
        if names := [name for name in ignored if name in more]:
            raise Failure(f"--kconfig: the kernel has no {', '.join(names)} "
                          "that can take this value", 2)
        return ignored

    def compile(self) -> None:
        self.make(self.architecture.linux_image_name, "modules")

    def keep(self, into: Path) -> None:
        """Copy out all that is needed to boot, debug and build modules."""
        architecture = self.architecture
        copy = "cp", "-a", "--parents"
        self.step.run([*copy, architecture.linux_image,
                       *matching(self.build, KEPT, architecture),
                       *module_names(self.build), into], cwd=self.build)
        (into / "Makefile").write_text("".join(
            f"export {each}\n" for each in architecture.make_variables)
            + MAKEFILE)
        (into / "source").mkdir()
        self.step.run([*copy,
                       *matching(self.source, KEPT_SOURCE, architecture),
                       into / "source"], cwd=self.source)


def source_tree() -> Path:
    return sources.unpack(sources.LINUX)


def with_more(wanted: dict[str, str],
              more: Mapping[str, str]) -> dict[str, str]:
    """Add the user's options, built in since the guest gets few modules."""
    return wanted | {name: "y" if value == "m" else value
                     for name, value in sorted(more.items())
                     if value != wanted.get(name)}


def refuse_changes(path: Path, more: Mapping[str, str]) -> None:
    """An image, or a tree that the user has configured, stays as it is."""
    config = path / ".config"
    has = settings(config.read_text()) if path.is_dir() else {}
    if names := [name for name in more if has.get(name, "n") != more[name]]:
        raise Failure(f"{path} is already configured, so --kconfig and "
                      f"--page-size cannot set {', '.join(names)}", 2)


def ours(debug: bool = False, more: Mapping[str, str] = {},
         architecture: Architecture = HOST) -> Kernel:
    home = sources.tree_of(sources.LINUX)
    wanted = with_more(fragments(architecture, debug), more)
    # Another page size changes every object, so it has a folder of its own.
    suffix = architecture.suffix + "".join(
        f"-{size}" for size, option in architecture.page_sizes.items()
        if wanted.get(option) == "y") + ("-debug" if debug else "")
    name = sources.LINUX.name + suffix

    def build(into: Path) -> None:
        source = source_tree()
        step = Step(f"building {name} (many minutes, the first time)", name)
        tree = Tree(step, architecture, source, home / f"build{suffix}")
        if ignored := tree.configure(wanted, more):
            raise Failure(f"the kernel ignored these options from "
                          f"{files.CONFIG}: {' '.join(ignored)}")
        tree.compile()
        tree.keep(into)

    inputs = (sources.LINUX.identity(), wanted, MAKE_FLAGS, KEPT, KEPT_SOURCE,
              MAKEFILE)
    product = cache.product(f"linux{suffix}", inputs, home.name + suffix,
                            build)
    return Kernel(architecture, product / architecture.linux_image,
                  product / "source", product, product.name)


def users(path: Path, debug: bool, more: Mapping[str, str] = {},
          architecture: Architecture = HOST) -> Kernel:
    """An image, a tree that the user has built, or source for us to build."""
    path, image = path.resolve(), architecture.linux_image
    if path.is_file() or (path / ".config").exists():
        refuse_changes(path, more)
    if path.is_file():
        if of_image(path) not in (None, architecture):
            raise Failure(f"{path} is a kernel for another --arch", 2)
        return Kernel(architecture, path)
    if re.search(r"[\s:]", str(path)):
        raise Failure(f"kbuild cannot work in '{path}': it has a space or a "
                      "colon in it")
    if (path / ".config").exists():
        if not (path / image).exists():
            raise Failure(f"{path} is configured, but has no {image}: run "
                          "make there first, or give its --arch")
        separate = path / "source"
        return Kernel(architecture, path / image,
                      separate.resolve() if separate.is_dir() else path, path)
    if not (path / architecture.linux_folder / "Kconfig").exists():
        raise Failure(f"{path} is not a Linux source or build folder")
    build = cache.workspace(path) / (f"linux{architecture.suffix}"
                                     + ("-debug" if debug else ""))
    with cache.lock(f"{build.parent.name}-{build.name}"):
        tree = Tree(Step(f"building {path}", "linux"), architecture, path,
                    build)
        # Another version lacks some of our options, which is no failure.
        wanted = with_more(fragments(architecture, debug) | FORMER_NAMES, more)
        tree.configure(wanted, more)
        tree.compile()
    return Kernel(architecture, build / image, path, build)
