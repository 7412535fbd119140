# SPDX-License-Identifier: MIT
"""The command line of scripts/vm."""

import argparse
import os
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..architecture import ARCHITECTURES, HOST, IOMMUS, Architecture
from ..arguments import Parser, one_of, seconds
from ..build.user_modules import is_built
from ..evidence import checks
from ..files import command_name

DEFAULT_TIMEOUT = 300
# Each function's root port takes a slot of the root bus.
MAX_FUNCTIONS = 24
# The devices for these and for --host-root are the functions of one slot.
MAX_SHARES = 7
# The guest cannot do without its own folders of these names.
GUESTS_OWN = re.compile(r"/(bin|etc|lib\w*|usr(/bin|/local(/bin)?|/share)?)?")
KERNELS_OWN = re.compile(r"/(dev|proc|sys)(/.*)?")
ACCELERATORS = ("kvm", "tcg")
FINDINGS_LEVELS = ("error", "warn", "off")
MEMORY_KINDS = ("cxl", "cxl-interleaved", "nvdimm", "numa")
# QEMU lists a device's properties when it is given one of these instead.
HELP_WORDS = ("help", "?")
KCONFIG_WORDS = {**dict.fromkeys(("y", "yes", "on", "true"), "y"),
                 **dict.fromkeys(("n", "no", "off", "false"), "n"), "m": "m"}
IOMMU_DEVICE = re.compile(r"\b((intel|amd|virtio)-iommu|arm-smmuv3)\b")
PAGE_SIZES = sorted({size for each in ARCHITECTURES.values()
                     for size in each.page_sizes})
EXCLUSIVE = (
    ("--shell", "a command"), ("--memory cxl", "--memory cxl-interleaved"),
    ("--link", "--shell"), ("--link", "--gdb"), ("--link", "--vfio-user"),
    ("--vfio-user", "--memory"), ("--vfio-user", "an IOMMU"),
    ("--vfio-user", "an IOMMU in --qemu"), ("--iommu", "an IOMMU in --qemu"),
    ("--vfio", "--vfio-user"), ("--host-root", "a folder for --copy"),
    ("--share /root", "a folder for --copy"))


@dataclass
class Options:
    command: list[str]
    shell: bool
    build: bool
    architecture: Architecture
    page_size: str
    accel: str | None
    iommu: str
    devices: list[str]
    common_properties: list[str]
    memory: list[str]
    link: bool
    vfio_user: Path | None
    qemu: list[str]
    copies: list[Path]
    host_root: bool
    shares: list[Path]
    environment: list[tuple[str, str]]
    modules: list[Path]
    compile_commands: bool
    kconfig: list[tuple[str, str]]
    driver: bool
    vfio: bool
    append: list[str]
    kernel: Path | None
    findings: str
    allowed: list[str]
    json: Path | None
    timeline: Path | None
    debug_kernel: bool
    gdb: bool
    trace: str | None
    verbose: bool
    timeout: float  # A timeout of 0 is no limit.
    # This has the modules count how often each of their lines runs.
    coverage: bool = False

    def qemu_devices(self) -> list[str]:
        """The value of each -device in --qemu."""
        return [value for flag, value in zip(self.qemu, self.qemu[1:])
                if flag in ("-device", "--device")]

    def has_own_iommu(self) -> bool:
        return any(map(IOMMU_DEVICE.search, self.qemu_devices()))

    def asks_for_properties(self) -> bool:
        return any(word.lower() in HELP_WORDS
                   for device in (*self.devices, *self.common_properties)
                   for word in device.split(","))


def existing(text: str) -> Path:
    if not text or not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"'{text}' does not exist")
    return Path(text).absolute()


def regular_file(text: str) -> Path:
    if not existing(text).is_file():
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular file")
    return existing(text)


def file_or_folder(text: str) -> Path:
    path = existing(text)
    if not path.is_dir():
        return regular_file(text)
    return path.resolve() if path.name == ".." else path


def shared_folder(text: str) -> Path:
    if not existing(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a folder")
    # The shell's $PWD keeps the links through which the user has come here.
    typed = os.path.abspath(os.path.join(os.environ.get("PWD", ""), text))
    path = Path(typed if os.path.isdir(typed) and os.path.samefile(typed, text)
                else os.path.realpath(text))
    if KERNELS_OWN.fullmatch(str(path)):
        raise argparse.ArgumentTypeError(f"the guest has its own '{path}'")
    return path


def variable(text: str) -> tuple[str, str]:
    """A name and its value, which is the host's unless one is given."""
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not like NAME=VALUE, or NAME")
    if not equals and name not in os.environ:
        raise argparse.ArgumentTypeError(
            f"{name} is not set here: give {name}=VALUE")
    return name, value if equals else os.environ[name]


def output_file(text: str) -> Path:
    if text == "-":
        raise argparse.ArgumentTypeError(
            "standard output is the command's: name a file, or /dev/stdout")
    return Path(text)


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


def kconfig_setting(text: str) -> tuple[str, str]:
    """An option's full name, and its value as a .config file has it."""
    match = re.fullmatch(
        r'(?:CONFIG_)?(\w+) *(?:= *(?:(\w+|-\d+|"[^"\\\n]*")|([^"\\\n$]+)))?',
        text.strip(), re.I | re.A)
    if not match:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not like NAME=y, NAME=4 or NAME=\"text\"")
    # The shell takes the quotes off NAME="some text".
    value = f'"{match[3]}"' if match[3] else match[2] or "y"
    return (f"CONFIG_{match[1].upper()}",
            KCONFIG_WORDS.get(value.lower(), value))


def architecture(text: str) -> Architecture:
    names = {name.replace("_", "-"): each for each in ARCHITECTURES.values()
             for name in (each.name, each.machine, each.debian_name)}
    return names[one_of(names)(text)]


def page_size(text: str) -> str:
    """A size such as 64k, 64KB, 64 KiB or 65536."""
    word = re.sub(r" *ki?b?$", "k", text.strip().lower())
    in_bytes = {str(int(size[:-1]) << 10): size for size in PAGE_SIZES}
    return in_bytes.get(word) or one_of(PAGE_SIZES)(word)


def add_architecture_option(add: Callable[..., object]) -> None:
    add("--arch", dest="architecture", type=architecture, default=HOST,
        metavar="{" + ",".join(ARCHITECTURES) + "}",
        help=f"the guest's instruction set (default: {HOST.name})")


def add_page_size_option(add: Callable[..., object]) -> None:
    add("--page-size", choices=PAGE_SIZES, type=page_size, default="4k",
        help="the kernel's page size, for arm64 (default: %(default)s)")


def add_processor_options(add: Callable[..., object]) -> None:
    add_architecture_option(add)
    add_page_size_option(add)
    add("--accel", choices=ACCELERATORS, type=one_of(ACCELERATORS),
        help="run on the host's CPU, or emulate one (default: kvm if usable)")


def check_ids(text: str) -> list[str]:
    return list(map(one_of(checks.ids()), re.findall(r"[^,\s]+", text)))


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error} in: {text}")


def properties(text: str) -> str:
    return re.sub(r"^sdxi(,|$)", "", text.strip(), flags=re.I)


def make_parser() -> Parser:
    parser = Parser(
        command_name("vm"),
        usage="%(prog)s [OPTION...] [--shell | -- COMMAND...]",
        description="Build what is missing, boot a guest that has SDXI "
        "functions, and run dmatest, a shell or a command in it.",
        epilog="Options marked * can be repeated. "
        "The manual's vm.md has the rest.")
    parser.allow_abbrev = False
    parser.advice = (" (a command goes after --, and QEMU's arguments in "
                     "--qemu '...')")
    add = parser.add_argument
    add("--shell", action="store_true", help="open a shell in the guest")
    add("--build", action="store_true", help="only build; do not boot")

    add = parser.add_argument_group("the machine").add_argument
    add_processor_options(add)
    add("--iommu", choices=IOMMUS, type=one_of(IOMMUS),
        help="VT-d or SMMUv3 for DMA, virtio's, none, none with bounce "
        "buffers, VT-d with shared virtual addressing, or AMD's (default: "
        "sva, or dma on arm64)")
    add("--device", dest="devices", metavar="PROPS", type=properties,
        action="append", default=[],
        help="* a function with these properties, or '' for the defaults; "
        "'help' lists them")
    add("--every-device", dest="common_properties", metavar="PROPS",
        type=properties, action="append", default=[],
        help="* give every function these properties")
    add("--memory", choices=MEMORY_KINDS, type=one_of(MEMORY_KINDS),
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
    add("--copy", dest="copies", metavar="PATH", type=file_or_folder,
        action="append", default=[],
        help="* put a file on the guest's PATH, or a folder in its /root")
    add("--host-root", action="store_true",
        help="run the command here, in a copy-on-write view of the host")
    add("--share", dest="shares", metavar="DIR", type=shared_folder,
        action="append", default=[],
        help="* let the guest read and write a folder, at the same path")
    add("--env", dest="environment", metavar="NAME[=VALUE]", type=variable,
        action="append", default=[], help="* give the command a variable")
    add("--module", dest="modules", metavar="PATH", type=module,
        action="append", default=[],
        help="* load a .ko file, or build and load a .c file or a folder")
    add("--compile-commands", action="store_true",
        help="write compile_commands.json beside each module's source")
    add("--kconfig", metavar="OPTION=VALUE", type=kconfig_setting,
        action="append", default=[],
        help="* set an option of a module's Kconfig, or of the kernel")
    add("--no-driver", dest="driver", action="store_false",
        help="do not load our driver")
    add("--vfio", action="store_true",
        help="bind the functions to vfio-pci, for a driver in user space")
    add("--append", metavar="TEXT", action="append", default=[],
        help="* add to the kernel's command line, such as sdxi.channels=2")
    add("--kernel", metavar="PATH", type=existing,
        help="boot this bzImage, build folder or source tree")

    add = parser.add_argument_group("finding bugs").add_argument
    add("--findings", choices=FINDINGS_LEVELS, type=one_of(FINDINGS_LEVELS),
        default="error",
        help="let the errors that strict mode finds fail the run, only show "
        "them, or turn strict mode off (default: %(default)s)")
    add("--allow", dest="allowed", metavar="ID", type=check_ids,
        action="extend", default=[], help="* ignore this check's findings")
    add("--json", metavar="FILE", type=output_file,
        help="save the findings, the kernel's reports and any hang")
    add("--timeline", metavar="FILE", type=output_file,
        help="save what the functions did, for Perfetto's viewer")
    add("--debug-kernel", action="store_true",
        help="boot a kernel with KASAN, lockdep, kmemleak and more")
    add("--gdb", action="store_true", help="wait for gdb before booting")
    add("--trace", metavar="PATTERN", nargs="?", const="sdxi_*",
        help="print QEMU's trace events (default: %(const)s)")
    add("-v", "--verbose", action="store_true",
        help="print QEMU's command line and the kernel's messages")
    add("--timeout", metavar="TIME", type=seconds,
        help=f"give up after this long, such as 90 or 5m; 0 is never "
        f"(default: {DEFAULT_TIMEOUT}, or never with --shell or --gdb)")
    return parser


def split_command(parser: Parser,
                  args: list[str]) -> tuple[list[str], list[str]]:
    """The arguments for the parser, and the command that follows them."""
    own, command = [], []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            command = list(rest)
            if not command:
                parser.error("a command must follow --")
        elif arg == "--qemu" and (value := next(rest, None)) is not None:
            # argparse would take a separate value such as -m for an option.
            own.append(f"--qemu={value}")
        else:
            own.append(arg)
    return own, command


def parse(args: list[str], speaker: Parser | None = None) -> Options:
    """Another command's parser can speak up for options that do not agree."""
    parser = make_parser()
    own, command = split_command(parser, args)
    parsed = parser.parse(own)
    if parsed.timeout is None:
        parsed.timeout = 0 if parsed.shell or parsed.gdb else DEFAULT_TIMEOUT
    parsed.devices = parsed.devices or [""]
    parsed.driver &= not parsed.vfio
    # A folder is mounted before those in it.
    parsed.shares = sorted(set(parsed.shares))
    parsed.memory = list(dict.fromkeys(parsed.memory))
    options = Options(command=command, **vars(parsed))
    if not options.iommu:
        absent = options.vfio_user or options.has_own_iommu()
        options.iommu = ("none" if absent
                         else options.architecture.default_iommu)
    check_architecture(speaker or parser, options)
    check(speaker or parser, options)
    if option := options.architecture.page_sizes[options.page_size]:
        options.kconfig = [*options.kconfig, (option, "y")]
    return options


def check_architecture(parser: Parser, options: Options) -> None:
    guest = options.architecture
    for flag, value, offered in (
            ("--iommu", options.iommu, guest.iommus),
            ("--page-size", options.page_size, guest.page_sizes)):
        if value not in offered:
            parser.error(f"{flag} {value} is not for {guest.name}, which has "
                         + ", ".join(offered))
    for flag, given in (("--memory", options.memory),
                        ("--vfio-user", options.vfio_user)):
        if given and flag in guest.lacks:
            parser.error(f"{flag} is not for {guest.name}")
    for flag, wanted in (("--host-root", options.host_root),
                         ("--accel kvm", options.accel == "kvm")):
        if wanted and not guest.is_native:
            parser.error(f"{flag} needs a host that is {guest.name} too")


def check(parser: argparse.ArgumentParser, options: Options) -> None:
    has_iommu = options.architecture.iommus[options.iommu].translates
    given = {"a command": options.command, "--shell": options.shell,
             "--gdb": options.gdb, "--link": options.link,
             "--vfio-user": options.vfio_user, "--memory": options.memory,
             "--vfio": options.vfio, "an IOMMU": has_iommu,
             "--iommu": has_iommu, "--host-root": options.host_root,
             "--share /root": Path("/root") in options.shares,
             "a folder for --copy": any(map(Path.is_dir, options.copies)),
             "an IOMMU in --qemu": options.has_own_iommu(),
             **{f"--memory {kind}": True for kind in options.memory}}
    for one, other in EXCLUSIVE:
        if given.get(one) and given.get(other):
            parser.error(f"give {one} or {other}, not both")
    if len(options.devices) > MAX_FUNCTIONS:
        parser.error(f"at most {MAX_FUNCTIONS} functions fit")
    if options.vfio and not has_iommu and not options.has_own_iommu():
        parser.error(f"--vfio needs an IOMMU, and not --iommu {options.iommu}")
    if options.vfio and options.link and not options.command:
        parser.error("--vfio with --link needs a command")
    if len(options.shares) > MAX_SHARES:
        parser.error(f"--share takes at most {MAX_SHARES} folders")
    for path in options.shares:
        if path == Path("/") or not options.host_root and (
                GUESTS_OWN.fullmatch(str(path))):
            parser.error(f"--share: the guest needs its own '{path}'")
    if options.compile_commands and all(map(is_built, options.modules)):
        parser.error("--compile-commands needs a --module with source")
    if options.json and options.timeline and (
            options.json.resolve() == options.timeline.resolve()):
        parser.error("--json and --timeline need a file each")
    named: dict[str, Path] = {}
    for path in options.copies:
        if not named.setdefault(path.name, path).samefile(path):
            parser.error(f"--copy: two files are named '{path.name}'")
    if options.debug_kernel and options.kernel and (
            options.kernel.is_file() or (options.kernel / ".config").exists()):
        parser.error("--debug-kernel cannot change a kernel that is already "
                     "configured")
