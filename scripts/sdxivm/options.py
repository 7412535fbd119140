# SPDX-License-Identifier: MIT
"""The command line of scripts/vm."""

import argparse
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from .files import command_name

DEFAULT_TIMEOUT = 300
MAX_TIMEOUT = 1_000_000
MAX_FUNCTIONS = 24  # each takes a slot of the root bus
EXCLUSIVE = (
    ("--shell", "a command"), ("--memory cxl", "--memory cxl-interleaved"),
    ("--link", "--shell"), ("--link", "--gdb"), ("--link", "--vfio-user"),
    ("--vfio-user", "--memory"), ("--vfio-user", "an IOMMU"))


@dataclass
class Options:
    command: list[str]
    shell: bool
    build: bool
    accel: str | None
    iommu: str
    devices: list[str]
    memory: list[str]
    link: bool
    vfio_user: Path | None
    qemu: list[str]
    copies: list[Path]
    modules: list[Path]
    driver: bool
    append: list[str]
    kernel: Path | None
    debug_kernel: bool
    gdb: bool
    trace: str | None
    verbose: bool
    timeout: float  # 0 for none


def existing(text: str) -> Path:
    if not text or not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"'{text}' does not exist")
    return Path(text).absolute()


def regular_file(text: str) -> Path:
    if not existing(text).is_file():
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular file")
    return existing(text)


def program(text: str) -> Path:
    if not (path := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a program")
    return Path(path).absolute()


def module(text: str) -> Path:
    path = existing(text)
    if not path.is_dir() and path.suffix not in (".ko", ".c"):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a folder, a .c file or a .ko file")
    return path


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error} in: {text}")


def properties(text: str) -> str:
    if re.search(r"(^|,)id=", text):
        raise argparse.ArgumentTypeError(
            "id cannot be set: the functions are sdxi0, sdxi1 and so on")
    return re.sub(r"^sdxi(,|$)", "", text)


def seconds(text: str) -> float:
    if match := re.fullmatch(r"(\d+\.?\d*)([smh]?)", text.lower()):
        value = float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)
        if value <= MAX_TIMEOUT:
            return value
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a time like 90 or 5m, up to {MAX_TIMEOUT} seconds")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        command_name("vm"),
        usage="%(prog)s [OPTION...] [--shell | -- COMMAND...]",
        description="Build what is missing, boot a guest that has SDXI "
        "functions, and run dmatest, a shell or a command in it.",
        epilog="Options marked * can be repeated. "
        "The manual's vm.md has the rest.",
        allow_abbrev=False)
    add = parser.add_argument
    add("--shell", action="store_true", help="open a shell in the guest")
    add("--build", action="store_true", help="only build; do not boot")

    add = parser.add_argument_group("the machine").add_argument
    add("--accel", choices=("kvm", "tcg"),
        help="run on the host's CPU, or emulate one (default: kvm if usable)")
    add("--iommu", choices=("none", "dma", "sva"),
        help="VT-d: absent, for DMA, or with shared virtual addressing too "
        "(default: sva)")
    add("--device", dest="devices", metavar="PROPS", type=properties,
        action="append", default=[],
        help="* a function with these properties, or '' for the defaults")
    add("--memory", choices=("cxl", "cxl-interleaved", "nvdimm", "numa"),
        action="append", default=[], metavar="KIND",
        help="* another kind of memory: %(choices)s (for more RAM: "
        "--qemu '-m 4G')")
    add("--link", action="store_true",
        help="boot two linked guests, and run the command in both (default: "
        "a copy from one to the other)")
    add("--vfio-user", metavar="QEMU", type=program,
        help="run the guest in this QEMU, and serve the functions to it")
    add("--qemu", metavar="ARGS", type=words, action="extend", default=[],
        help="* more arguments for QEMU, such as '-m 4G -smp 4'")

    add = parser.add_argument_group("the guest").add_argument
    add("--copy", dest="copies", metavar="FILE", type=regular_file,
        action="append", default=[], help="* put a file on the guest's PATH")
    add("--module", dest="modules", metavar="PATH", type=module,
        action="append", default=[],
        help="* load a .ko file, or build and load a .c file or a folder")
    add("--no-driver", dest="driver", action="store_false",
        help="do not load our driver")
    add("--append", metavar="TEXT", action="append", default=[],
        help="* add to the kernel's command line, such as sdxi.channels=2")
    add("--kernel", metavar="PATH", type=existing,
        help="boot this bzImage, build folder or source tree")

    add = parser.add_argument_group("finding bugs").add_argument
    add("--debug-kernel", action="store_true",
        help="boot a kernel with KASAN, lockdep, kmemleak and more")
    add("--gdb", action="store_true", help="wait for gdb before booting")
    add("--trace", metavar="PATTERN", nargs="?", const="sdxi_*",
        help="print QEMU's trace events (default: %(const)s)")
    add("-v", "--verbose", action="store_true",
        help="print QEMU's command line and the kernel's messages")
    add("--timeout", metavar="SECONDS", type=seconds,
        help=f"give up after this long, or 0 for never (default: "
        f"{DEFAULT_TIMEOUT}, or never with --shell or --gdb)")
    return parser


def parse(args: list[str]) -> Options:
    parser = make_parser()
    own, command = [], []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            command = list(rest)
            if not command:
                parser.error("a command must follow --")
        elif arg == "--qemu" and (value := next(rest, None)) is not None:
            own.append(f"--qemu={value}")  # or argparse takes it for an option
        else:
            own.append(arg)
    parsed, unknown = parser.parse_known_args(own)
    if unknown:
        parser.error(f"unknown argument '{unknown[0]}' (a command goes after "
                     "--, and QEMU's arguments in --qemu '...')")
    if parsed.timeout is None:
        parsed.timeout = 0 if parsed.shell or parsed.gdb else DEFAULT_TIMEOUT
    parsed.iommu = parsed.iommu or ("none" if parsed.vfio_user else "sva")
    parsed.devices = parsed.devices or [""]
    parsed.memory = list(dict.fromkeys(parsed.memory))
    options = Options(command=command, **vars(parsed))
    check(parser, options)
    return options


def check(parser: argparse.ArgumentParser, options: Options) -> None:
    given = {"a command": options.command, "--shell": options.shell,
             "--gdb": options.gdb, "--link": options.link,
             "--vfio-user": options.vfio_user, "--memory": options.memory,
             "an IOMMU": options.iommu != "none",
             **{f"--memory {kind}": True for kind in options.memory}}
    for one, other in EXCLUSIVE:
        if given.get(one) and given.get(other):
            parser.error(f"give {one} or {other}, not both")
    if len(options.devices) > MAX_FUNCTIONS:
        parser.error(f"at most {MAX_FUNCTIONS} functions fit")
    named: dict[str, Path] = {}
    for path in options.copies:
        if not named.setdefault(path.name, path).samefile(path):
            parser.error(f"--copy: two files are named '{path.name}'")
    if options.debug_kernel and options.kernel and (
            options.kernel.is_file() or (options.kernel / ".config").exists()):
        parser.error("--debug-kernel cannot change a kernel that is already "
                     "configured")
