# SPDX-License-Identifier: MIT
"""Run one static check, over the whole checkout or over the files named."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import files
from ..arguments import Parser, one_of
from ..build import cache, kernel, modules, qemu
from ..build.steps import CORES, Command, environment, output
from ..files import ROOT
from . import lint_shell, lint_text, sparse
from .lint_cache import CleanFiles, contents

KERNEL_STYLE = (*modules.FOLDERS, "check/kmod", "examples/tutorial",
                "examples/tutorial-dma", "tests/lint/planted",
                "tests/scripts/careless", "packaging/vfio-selftests",
                modules.KASAN_FOLDER)
QEMU_STYLE = ("qemu-hw", "tests/qtest")
NO_SPDX = re.compile(r"LICENSE.*|.*\.(gz|md|patch|svg)|(.*/)?\.gitignore")
INCLUDES = ("include", "engine", "lib", "tests/common")
CHECK_LIBRARY = sorted([*ROOT.glob("check/*.sh"), *ROOT.glob("check/lib/*")])

Check = Callable[[list[Path]], Iterable[str]]


def checkout() -> list[Path]:
    found = [*files.walk(ROOT, skip=["/build"]), *ROOT.glob(".ci/*"),
             *ROOT.glob("**/.clang-*")]
    return [path.relative_to(ROOT) for path in found]


def under(path: Path, folders: Iterable[str]) -> bool:
    return any(map(path.is_relative_to, folders))


def ending(paths: list[Path], *suffixes: str) -> list[Path]:
    return [path for path in paths if path.suffix in suffixes]


def plain_c(paths: list[Path], *suffixes: str) -> list[Path]:
    return [path for path in ending(paths, *suffixes)
            if not under(path, KERNEL_STYLE + QEMU_STYLE)]


def complaints(command: Command) -> str:
    """What a tool says, if it fails."""
    done = subprocess.run(command, env=environment(), text=True,
                          errors="replace", stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if not done.returncode:
        return ""
    return done.stdout.strip() or f"{command[0]}: status {done.returncode}"


def version(*command: str) -> str:
    return output([*command, "--version"])


def together(command: Command, paths: list[Path],
             clean: CleanFiles) -> list[str]:
    """Run a tool once, on all the files that are not known to be clean."""
    paths = clean.unknown(paths)
    if paths and (said := complaints([*command, *paths])):
        return [said]
    for path in paths:
        clean.add(path)
    return []


def each(command: Callable[[Path], Command], paths: list[Path],
         clean: CleanFiles) -> list[str]:
    """Run a tool on each file that is not known to be clean."""
    def check(path: Path) -> str:
        if not (said := complaints(command(path))):
            clean.add(path)
        return said

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(check, clean.unknown(paths)))


def checkpatch(command: list[str], paths: list[Path]) -> list[str]:
    # The command names a pinned tree, and so the version of the script.
    configuration = Path().glob(".checkpatch.conf")
    return each(lambda path: [*command, path], paths,
                CleanFiles((command, contents(configuration))))


def checkpatch_linux(paths: list[Path]) -> Iterable[str]:
    tree = kernel.source_tree()
    # Without GIT_DIR, checkpatch takes our repository for the kernel's, and
    # runs spdxcheck.py on it.
    command = ["env", f"GIT_DIR={tree}/.git", f"{tree}/scripts/checkpatch.pl",
               f"--root={tree}", "--terse", "--no-summary", "--show-types"]
    return checkpatch([*command, "-f"],
                      [path for path in ending(paths, ".c", ".h")
                       if under(path, KERNEL_STYLE)])


def checkpatch_qemu(paths: list[Path]) -> Iterator[str]:
    tree = qemu.source_tree()
    command = [str(tree / "scripts/checkpatch.pl"), "--no-tree", "--terse",
               "--no-summary", "--strict"]
    paths = [path for path in paths if under(path, QEMU_STYLE)]
    yield from checkpatch([*command, "-f"], [
        path for path in paths
        if path.suffix in (".c", ".h", ".inc") or path.name == "trace-events"])
    yield from checkpatch([*command, "--no-signoff"], ending(paths, ".patch"))


def clang_format(paths: list[Path]) -> Iterable[str]:
    style = ROOT / ".clang-format"
    command = ["clang-format", "--dry-run", "--Werror", "--ferror-limit=3",
               f"--style=file:{style}"]
    return together(command, plain_c(paths, ".c", ".h"), CleanFiles(
        (command, version("clang-format"), contents([style]))))


def clang_tidy(paths: list[Path]) -> Iterable[str]:
    glib = output(["pkg-config", "--cflags-only-I", "glib-2.0", "smartcols"])
    common = ["-std=gnu11", "-D_GNU_SOURCE", '-DSDXI_VERSION=""',
              *(f"-I{ROOT / name}" for name in INCLUDES),
              *(f"-isystem{flag[2:]}" for flag in glib.split()),
              f"-isystem{kernel.source_tree()}/tools/testing/selftests"]

    def flags(path: Path) -> list[str]:
        # The engine and the library each have an internal.h.
        if under(path, ["tests/client"]):
            return ["-Ilib", *common]
        if under(path, ["tests/kselftest"]):
            return ["-Icheck/user", *common]
        return common

    def reads(path: Path) -> list[Path]:
        """A file's configuration and headers, the system's among them."""
        rule = subprocess.run(
            ["clang", "-M", "-MT", "rule", *flags(path), path], text=True,
            env=environment(), capture_output=True).stdout
        # If a header is missing there is no rule, and clang-tidy reports it.
        headers = shlex.split(rule.replace("\\\n", ""))[1:]
        return [*(file for folder in path.parents
                  for file in folder.glob(".clang-tidy")), *map(Path, headers)]

    return each(lambda p: ["clang-tidy", "--quiet", p, "--", *flags(p)],
                plain_c(paths, ".c"),
                CleanFiles((common, version("clang-tidy")), reads))


def shell_scripts(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.suffix == ".sh"
            or under(path, ["packaging/completions"])
            or re.match(rb"#!.*\b(ba)?sh\n", path.read_bytes())]


def shellcheck(paths: list[Path]) -> Iterator[str]:
    scripts = shell_scripts(paths)
    guest = [path for path in scripts
             if under(path, ("check", "scripts/guest", "tests/guest"))]
    host = [path for path in scripts if path not in guest]
    # A guest's script may source any of these.
    test_sh = files.SCRIPTS / "guest/test.sh"
    libraries = [test_sh, *files.walk(Path("tests/guest/lib")),
                 *CHECK_LIBRARY]
    command = ["shellcheck", "--norc", "--format=gcc"]
    tool = (command, version("shellcheck"))
    yield from together(command, host, CleanFiles(tool))
    # Guests run busybox's ash, and find test.sh where it is installed.
    with tempfile.TemporaryDirectory() as root:
        shared = Path(root, "usr/share/sdxi")
        shared.mkdir(parents=True)
        shutil.copy(test_sh, shared)
        (shared / "check").symlink_to(ROOT / "check")
        # Every word of a scenario's step is optional, and "suspend" is a step.
        as_guest = ["--shell=dash", "--external-sources",
                    "--exclude=SC2119,SC2120,SC3044"]
        yield from together([*command, *as_guest, f"--source-path={root}"],
                            guest,
                            CleanFiles((tool, as_guest), lambda _: libraries))


def shell_status(paths: list[Path]) -> Iterator[str]:
    for path in ending(paths, ".sh"):
        if under(path, ("scripts/guest", "tests")):
            yield from lint_shell.hidden_failures(path)


def flake8(paths: list[Path]) -> Iterable[str]:
    command = ["/usr/bin/python3", "-m", "flake8", "--isolated"]
    return together(command, ending(paths, ".py"),
                    CleanFiles((command, version(*command))))


def mypy(paths: list[Path]) -> Iterable[str]:
    # mypy has a cache of its own, which follows imports.
    command = ["/usr/bin/python3", "-m", "mypy", "--strict",
               f"--config-file={ROOT}/tests/lint/mypy.ini",
               f"--cache-dir={cache.workspace()}/mypy"]
    paths = [path for path in ending(paths, ".py")
             if not under(path, ("tests",))]
    return [complaints([*command, *paths])] if paths else []


def spdx(paths: list[Path]) -> Iterator[str]:
    for path in paths:
        if not NO_SPDX.fullmatch(str(path)):
            allowed = ({"GPL-2.0-only"} if under(path, KERNEL_STYLE) else
                       {"GPL-2.0-or-later"} if under(path, QEMU_STYLE) else
                       {"MIT", "GPL-2.0-only"})
            yield from lint_text.licences([path], allowed)


CHECKS: dict[str, Check] = {
    "checkpatch-linux": checkpatch_linux,
    "checkpatch-qemu": checkpatch_qemu,
    "clang-format": clang_format,
    "clang-tidy": clang_tidy,
    "flake8": flake8,
    "links": lambda paths: lint_text.links(ending(paths, ".md")),
    "mypy": mypy,
    "shell-status": shell_status,
    "shellcheck": shellcheck,
    "sparse": lambda paths: sparse.check(),
    "spdx": spdx,
}


def main(args: list[str]) -> int:
    parser = Parser("launch lint", description=__doc__)
    parser.add_argument("check", choices=CHECKS, type=one_of(CHECKS))
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE",
                        help="relative to the top of the checkout")
    parsed = parser.parse(args)
    for path in parsed.paths:
        if not path.is_file():
            parser.error(f"there is no file '{path}'")
    if not parsed.paths:
        os.chdir(ROOT)
    paths = parsed.paths or checkout()
    found = list(filter(None, CHECKS[parsed.check](paths)))
    for text in found:
        print(text)
    return 1 if found else 0
