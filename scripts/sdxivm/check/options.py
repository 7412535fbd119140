# SPDX-License-Identifier: MIT
"""The command line of scripts/check."""

import argparse
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..architecture import HOST, IOMMUS, Architecture
from ..arguments import Parser, one_of, seconds
from ..build.steps import CORES
from ..build.user_modules import is_built
from ..files import can_create, can_create_folder, command_name
from ..run import options as vm
from .machines import Machine, split_properties

MAX_JOBS = 256
MAX_SEED = (1 << 32) - 1
MAX_SEEDS = 10_000
MAX_SHARDS = 1000
MAX_TRIES = 1000
# With no -j, the guests of a large host take no more than about 12 GiB.
MAX_DEFAULT_JOBS = 8
EXCLUSIVE = (
    ("--explore", "--replay"), ("--explore", "a command"),
    ("--explore", "--only"), ("--explore", "--list"), ("--explore", "--seeds"),
    ("--explore", "--tries"),
    ("--replay", "a command"), ("--replay", "--only"), ("--replay", "--list"),
    ("--replay", "--shard"), ("--replay", "--seeds"),
    ("--vfio", "--module"), ("--vfio", "--coverage"),
    ("--no-driver", "--coverage"), ("--plain-kernel", "--coverage"))
# These options of scripts/vm make no sense here.
ONLY_FOR_VM = ("--shell", "--gdb", "--link", "--vfio-user", "--memory",
               "--trace", "--timeline", "--findings", "--host-root", "--share",
               "--compile-commands")


@dataclass
class Options:
    command: list[str]
    modules: list[Path]
    driver: bool
    vfio: bool
    kconfig: list[tuple[str, str]]
    copies: list[Path]
    environment: list[tuple[str, str]]
    kernel: Path | None
    debug_kernel: bool
    build: bool

    list_only: bool
    only: list[str]
    shard: tuple[int, int] | None
    seed: int | None
    seeds: int | None
    tries: int | None
    explore: float | None
    replay: Path | None
    save: Path

    architecture: Architecture
    page_size: str
    accel: str | None
    iommu: str | None
    devices: list[str]
    common_properties: list[str]
    qemu: list[str]
    append: list[str]

    jobs: int
    fail_fast: bool
    timeout: float | None
    allowed: list[str]
    known: Path | None
    junit: Path | None
    json: Path | None
    coverage: Path | None
    verbose: bool

    def processor(self) -> list[tuple[str, str | None]]:
        """Each of these options with its value, unless that is the default."""
        guest, size = self.architecture, self.page_size
        return [("--arch", None if guest is HOST else guest.name),
                ("--page-size", None if size == "4k" else size),
                ("--accel", self.accel)]

    def machine(self) -> Machine:
        """What the user has asked of every scenario's machine."""
        words = [f"--device={properties}" for properties in self.devices]
        words += ["--vfio"] if self.vfio else []
        words += [f"--append={text}" for text in self.append]
        for flag, value in (*self.processor(), ("--iommu", self.iommu),
                            ("--qemu", shlex.join(self.qemu))):
            if value:
                words.append(f"{flag}={value}")
        return replace(Machine.parse(words), common=split_properties(
            ",".join(self.common_properties)))

    def subject(self) -> list[str]:
        """The options that say what is checked, and on which machine."""
        pairs = [
            *(("--module", short(path)) for path in self.modules),
            *(("--kconfig", "=".join(pair)) for pair in self.kconfig),
            *(("--copy", short(path)) for path in self.copies),
            ("--kernel", self.kernel and short(self.kernel)),
            *self.processor(), ("--iommu", self.iommu),
            *(("--device", properties) for properties in self.devices),
            *(("--every-device", each) for each in self.common_properties),
            # A value that comes from the host's variable may be a secret.
            *(("--env", name if os.environ.get(name) == value
               else f"{name}={value}") for name, value in self.environment),
            ("--qemu", shlex.join(self.qemu) or None),
            *(("--append", text) for text in self.append),
            *(("--allow", name) for name in self.allowed),
            ("--timeout", None if self.timeout is None
             else f"{self.timeout:g}")]
        words = [word for flag, value in pairs if value is not None
                 for word in (flag, str(value))]
        if not self.driver:
            words.append("--vfio" if self.vfio else "--no-driver")
        return words + ([] if self.debug_kernel else ["--plain-kernel"])


def short(path: Path) -> str:
    """A path as the user would type it."""
    if path.is_relative_to(Path.cwd()):
        return re.sub("^-", "./-", str(path.relative_to(Path.cwd())))
    return str(path)


def number(least: int, most: int) -> Callable[[str], int]:
    def parse_number(text: str) -> int:
        word = text.strip().lower()
        if re.fullmatch(r"\d{1,20}|0x[\da-f]{1,16}", word, re.A):
            value = int(word, 16 if "x" in word else 10)
            if least <= value <= most:
                return value
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a number from {least} to {most}")

    return parse_number


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r" *(\d{1,4}) */ *(\d{1,4}) *", text, re.A)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not like 2/4: shards count from 1, and there are at "
            f"most {MAX_SHARDS}")
    return int(match[1]), int(match[2])


def duration(text: str) -> float:
    if not (value := seconds(text)):
        raise argparse.ArgumentTypeError("give a time such as 90 or 5m")
    return value


def names(text: str) -> list[str]:
    if not (words := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("give a name")
    return words


def output_file(text: str) -> Path:
    path = Path(text).absolute()
    if path.is_dir() or not can_create(path):
        raise argparse.ArgumentTypeError(f"cannot write a file '{text}'")
    return path


def output_folder(text: str) -> Path:
    path = Path(text).absolute()
    if not text or not can_create_folder(path):
        raise argparse.ArgumentTypeError(f"cannot write in a folder '{text}'")
    return path


def add_subject(parser: Parser) -> None:
    add = parser.add_argument_group("what to check").add_argument
    add("--module", dest="modules", metavar="PATH", type=vm.module,
        action="append", default=[],
        help="* check this .ko file, .c file or folder instead of our driver")
    add("--no-driver", dest="driver", action="store_false",
        help="load no driver, for a command that drives the function itself")
    add("--vfio", action="store_true",
        help="bind the functions to vfio-pci, for a driver in user space")
    add("--kconfig", metavar="OPTION=VALUE", type=vm.kconfig_setting,
        action="append", default=[],
        help="* set an option of a module's Kconfig, or of the kernel")
    add("--copy", dest="copies", metavar="PATH", type=vm.file_or_folder,
        action="append", default=[],
        help="* put a file on the guest's PATH, or a folder in its /root")
    add("--env", dest="environment", metavar="NAME[=VALUE]", type=vm.variable,
        action="append", default=[], help="* give the command a variable")
    add("--kernel", metavar="PATH", type=vm.existing,
        help="boot this kernel's build folder or source tree")
    add("--plain-kernel", dest="debug_kernel", action="store_false",
        help="do without KASAN and lockdep, which is quicker and finds less")
    add("--debug-kernel", action="store_true", default=True,
        help="boot a kernel with KASAN, lockdep and more (the default)")
    add("--build", action="store_true", help="only build; do not boot")


def add_selection(parser: Parser) -> None:
    add = parser.add_argument_group("what to run").add_argument
    add("--list", dest="list_only", action="store_true",
        help="list the scenarios, and run none")
    add("--only", metavar="NAME", type=names, action="extend", default=[],
        help="* run only this scenario, group or pattern, such as 'errors/*'")
    add("--shard", metavar="I/N", type=shard,
        help="run the I-th of N parts, counting from 1")
    add("--seed", metavar="N", type=number(0, MAX_SEED),
        help="the first seed (default: 1, or a new one for --explore)")
    add("--seeds", metavar="COUNT", type=number(1, MAX_SEEDS),
        help="run each scenario that takes a seed with this many seeds")
    add("--tries", metavar="N", type=number(1, MAX_TRIES),
        help="repeat each scenario until it fails, at most N times")
    add("--explore", metavar="TIME", type=duration,
        help="run random steps for this long, such as 5m, and shrink failures")
    add("--save", metavar="DIR", type=output_folder, default=Path.cwd(),
        help="where --explore saves its failures (default: here)")
    add("--replay", metavar="FILE", type=vm.regular_file,
        help="run the steps in a file")


def add_machine(parser: Parser) -> None:
    add = parser.add_argument_group(
        f"the machine, as for {command_name('vm')}").add_argument
    vm.add_processor_options(add)
    add("--iommu", choices=IOMMUS, type=one_of(IOMMUS),
        help="use only this IOMMU")
    add("--device", dest="devices", metavar="PROPS", type=vm.properties,
        action="append", default=[],
        help="* give a function these properties in every scenario")
    add("--every-device", dest="common_properties", metavar="PROPS",
        type=vm.properties, action="append", default=[],
        help="* give every function these properties")
    add("--qemu", metavar="ARGS", type=vm.words, action="extend", default=[],
        help="* more arguments for QEMU, such as '-smp 4'")
    add("--append", metavar="TEXT", action="append", default=[],
        help="* add to the kernel's command line, such as sdxi.channels=2")


def add_reporting(parser: Parser) -> None:
    add = parser.add_argument_group("running and reporting").add_argument
    add("-j", "--jobs", metavar="N", type=number(1, MAX_JOBS),
        default=min(CORES, MAX_DEFAULT_JOBS),
        help="keep this many cores busy (default: %(default)s)")
    add("--fail-fast", action="store_true", help="stop at the first bug")
    add("--timeout", metavar="TIME", type=seconds,
        help="the limit for each scenario, not counting time that is lost to "
        "a busy host; 0 is never (default: the scenario's own)")
    add("--allow", dest="allowed", metavar="ID", type=vm.check_ids,
        action="extend", default=[],
        help="* ignore the device's finding with this ID")
    add("--known", metavar="FILE", type=vm.regular_file,
        help="do not fail for the bugs and scenarios that this file lists")
    add("--junit", metavar="FILE", type=output_file,
        help="save the results as JUnit XML")
    add("--json", metavar="FILE", type=output_file,
        help="save the results as JSON")
    add("--coverage", metavar="DIR", type=output_folder,
        help="save which of the driver's lines ran, in lcov's format")
    add("-v", "--verbose", action="store_true",
        help="print each scenario's outcome as it ends")


def make_parser() -> Parser:
    parser = Parser(
        command_name("check"), usage="%(prog)s [OPTION...] [-- COMMAND...]",
        description="Find the bugs in an SDXI driver. With a command, run "
        "that on many kinds of hardware and under faults instead of the "
        "scenarios.",
        epilog="Options marked * can be repeated. The status is 0 for a pass, "
        "1 for bugs, 2 for bad usage and 125 if the check could not run. The "
        "manual's check.md has the rest.")
    parser.allow_abbrev = False
    parser.advice = " (a driver goes after --module, and a command after --)"
    for add in add_subject, add_selection, add_machine, add_reporting:
        add(parser)
    return parser


def parse(args: list[str]) -> Options:
    parser = make_parser()
    own, command = vm.split_command(parser, args)
    for word in own:
        if (flag := word.partition("=")[0]) in ONLY_FOR_VM:
            parser.error(f"{flag} is an option of {command_name('vm')} only")
    options = Options(command=command, **vars(parser.parse(own)))
    options.driver &= not options.vfio
    given = {"a command": command, "--vfio": options.vfio,
             "--module": options.modules, "--explore": options.explore,
             "--replay": options.replay, "--only": options.only,
             "--list": options.list_only, "--shard": options.shard,
             "--seeds": options.seeds, "--tries": options.tries,
             "--coverage": options.coverage,
             "--plain-kernel": not options.debug_kernel,
             "--no-driver": not options.driver and not options.modules}
    for one, other in EXCLUSIVE:
        if given[one] and given[other]:
            parser.error(f"give {one} or {other}, not both")
    vm.parse(options.machine().words(), parser)
    if options.vfio and not command:
        parser.error("--vfio needs your driver's test, as a command after --")
    if options.environment and not command:
        parser.error("--env is for a command after --")
    if given["--no-driver"] and not command:
        parser.error("--no-driver leaves nothing to check: add --module, or "
                     "a command after --")
    if options.kernel and options.kernel.is_file():
        parser.error("the scenarios need a module, which cannot be built for "
                     "a bare image: give --kernel its build folder")
    if options.coverage and options.modules and all(
            map(is_built, options.modules)):
        parser.error("--coverage needs the driver's source, not a .ko file")
    if options.json and options.json == options.junit:
        parser.error("--json and --junit need a file each")
    if options.explore and not can_create(options.save):
        parser.error("--explore cannot save its failures here: give --save")
    return options
