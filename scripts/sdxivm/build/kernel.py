# SPDX-License-Identifier: MIT
"""The guest's kernel: ours, or one that the user names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .. import files
from ..architecture import GUEST
from ..messages import Failure
from . import cache, sources
from .steps import JOBS, Step

IMAGE = GUEST.linux_image
TINYCONFIG = ("kernel/configs/tiny-base.config", "kernel/configs/tiny.config",
              f"{GUEST.linux_folder}/configs/tiny.config")
MAKE_FLAGS = (
    "KBUILD_BUILD_USER=sdxi", "KBUILD_BUILD_HOST=sdxi",
    # gdb needs the module loader's types to place a module's symbols.
    "CFLAGS_main.o=-g", "CFLAGS_sysfs.o=-g")
# Booting, debugging and building modules need these files of a build folder.
KEPT = (IMAGE, "vmlinux", ".config", "Makefile", "Module.symvers",
        "modules.order", "include", f"{GUEST.linux_folder}/include",
        "scripts", "tools/objtool/objtool")
# The guest gets these of a tree's modules: a distribution's would not fit.
GUEST_MODULES = re.compile(
    r"drivers/(dma/|vfio/|virtio/|\w+/virtio_)|lib/kunit/|virt/lib/"
    r"|fs/(9p|netfs)/|net/9p/")
# Older kernels have these names for some options of linux.config.
FORMER_NAMES = {"CONFIG_PROC_SYSCTL": "y"}


@dataclass(frozen=True)
class Kernel:
    image: Path
    # A bare image has neither folder, so no module can be built against it.
    source: Path | None = None
    build: Path | None = None

    def modules(self) -> list[Path]:
        if not self.build or not (self.build / "modules.order").exists():
            return []
        return [self.build / name for name in module_names(self.build)]

    def identity(self) -> str:
        """A string that changes whenever modules must be built again."""
        status = self.image.stat()
        return cache.digest(str(self.image), status.st_mtime_ns)


def module_names(build: Path) -> list[Path]:
    return [Path(name).with_suffix(".ko")
            for name in (build / "modules.order").read_text().split()
            if GUEST_MODULES.match(name)]


def settings(text: str) -> dict[str, str]:
    """The value of each option. A later line overrides an earlier one."""
    lines = re.findall(r"^(?:# )?(CONFIG_\w+)(?:=(.*)| is not set)", text,
                       re.M)
    return {name: value or "n" for name, value in lines}


def fragments(debug: bool) -> dict[str, str]:
    names = ["linux.config"]
    if debug:
        names.append("linux-debug.config")
    return settings("".join((files.CONFIG / n).read_text() for n in names))


def make(step: Step, source: Path, build: Path, *args: str) -> None:
    step.run(["make", "-C", source, f"O={build}", JOBS, *MAKE_FLAGS, *args])


def configure(step: Step, source: Path, build: Path,
              wanted: dict[str, str]) -> list[str]:
    """Returns the options that did not take effect."""
    tiny = settings("".join((source / name).read_text() for name in TINYCONFIG
                            if (source / name).exists()))
    files.update(build / "wanted.config", "".join(
        f"{name}={value}\n" for name, value in (tiny | wanted).items()
    ).encode())
    make(step, source, build, f"KCONFIG_ALLCONFIG={build}/wanted.config",
         "allnoconfig")
    got = settings((build / ".config").read_text())
    return [name for name in wanted if got.get(name, "n") != wanted[name]]


def source_tree() -> Path:
    return sources.unpack(sources.LINUX)


def with_more(wanted: dict[str, str],
              more: Mapping[str, str]) -> dict[str, str]:
    """Add the user's options, built in since the guest gets few modules."""
    return wanted | {name: "y" if value == "m" else value
                     for name, value in more.items()
                     if value != wanted.get(name)}


def refuse_ignored(ignored: list[str], more: Mapping[str, str]) -> None:
    if names := [name for name in ignored if name in more]:
        raise Failure(
            f"--kconfig: the kernel ignores {', '.join(names)}. An option "
            "must exist, have a prompt, and have what it depends on. To get "
            "one with no prompt, set one that selects it.", 2)


def ours(debug: bool = False, more: Mapping[str, str] = {}) -> Kernel:
    source = source_tree()
    wanted = with_more(fragments(debug), more)
    suffix = "-debug" if debug else ""
    name = sources.LINUX.name + suffix
    tree = source.parent / f"build{suffix}"

    def build(into: Path) -> None:
        step = Step(f"building {name} (many minutes, the first time)", name)
        if ignored := configure(step, source, tree, wanted):
            refuse_ignored(ignored, more)
            raise Failure(f"the kernel ignored these options from "
                          f"{files.CONFIG}: {' '.join(ignored)}")
        make(step, source, tree, GUEST.linux_image_name, "modules")
        step.run(["cp", "-a", "--parents", *KEPT, *module_names(tree), into],
                 cwd=tree)
        # With this Makefile, "make -C PRODUCT M=..." works for anyone.
        (into / "Makefile").write_text(
            "export KBUILD_OUTPUT := $(realpath $(dir $(MAKEFILE_LIST)))\n"
            f"include {source}/Makefile\n")
        (into / "source").symlink_to(source)

    inputs = (sources.LINUX.identity(), wanted, MAKE_FLAGS, KEPT)
    product = cache.product(f"linux{suffix}", inputs,
                            source.parent.name + suffix, build)
    return Kernel(product / IMAGE, source, product)


def users(path: Path, debug: bool, more: Mapping[str, str] = {}) -> Kernel:
    """An image, a tree that the user has built, or source for us to build."""
    path = path.resolve()
    if more and (path.is_file() or (path / ".config").exists()):
        raise Failure(f"--kconfig cannot set {', '.join(more)} in a kernel "
                      "that is already configured", 2)
    if path.is_file():
        return Kernel(path)
    if re.search(r"[\s:]", str(path)):
        raise Failure(f"kbuild cannot work in '{path}': it has a space or a "
                      "colon in it")
    if (path / ".config").exists():
        if not (path / IMAGE).exists():
            raise Failure(f"{path} is configured, but has no {IMAGE}: run "
                          "make there first")
        separate = path / "source"
        return Kernel(path / IMAGE,
                      separate.resolve() if separate.is_dir() else path, path)
    if not (path / GUEST.linux_folder / "Kconfig").exists():
        raise Failure(f"{path} is not a Linux source or build folder")
    build = cache.workspace(path) / ("linux-debug" if debug else "linux")
    with cache.lock(f"{build.parent.name}-{build.name}"):
        step = Step(f"building {path}", "linux")
        # Another version lacks some of our options, which is no failure.
        wanted = with_more(fragments(debug) | FORMER_NAMES, more)
        refuse_ignored(configure(step, path, build, wanted), more)
        make(step, path, build, GUEST.linux_image_name, "modules")
    return Kernel(build / IMAGE, path, build)
