# SPDX-License-Identifier: MIT
"""Run one static check, over the whole checkout or over the files named."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache, files, kernel, lint_text, modules, qemu, sparse
from .files import ROOT
from .steps import CORES, Command, environment, output

KERNEL_STYLE = (*modules.FOLDERS, "examples/tutorial", "tests/lint/planted")
QEMU_STYLE = ("qemu-hw", "tests/qtest")
NO_SPDX = re.compile(r"LICENSE.*|.*\.(gz|md|patch|svg)|(.*/)?\.gitignore")
INCLUDES = ("include", "engine", "lib", "tests/common")

Check = Callable[[list[Path]], Iterable[str]]


def checkout() -> list[Path]:
    found = [*files.walk(ROOT, skip=["build"]), *ROOT.glob(".ci/*"),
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


def together(command: Command, paths: list[Path]) -> list[str]:
    return [complaints([*command, *paths])] if paths else []


def each(command: Callable[[Path], Command], paths: list[Path]) -> list[str]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda p: complaints(command(p)), paths))


def checkpatch_linux(paths: list[Path]) -> Iterable[str]:
    tree = kernel.source_tree()
    # Or it takes our repository for the kernel's, and runs spdxcheck.py on it.
    command = ["env", f"GIT_DIR={tree}/.git", f"{tree}/scripts/checkpatch.pl",
               f"--root={tree}", "--terse", "--no-summary", "--show-types"]
    return each(lambda path: [*command, "-f", path],
                [path for path in ending(paths, ".c", ".h")
                 if under(path, KERNEL_STYLE)])


def checkpatch_qemu(paths: list[Path]) -> Iterator[str]:
    tree = qemu.source_tree()
    command = [str(tree / "scripts/checkpatch.pl"), "--no-tree", "--terse",
               "--no-summary", "--strict"]
    yield from each(lambda path: [*command, "-f", path],
                    [path for path in paths if under(path, QEMU_STYLE) and (
                        path.suffix in (".c", ".h")
                        or path.name == "trace-events")])
    yield from each(lambda path: [*command, "--no-signoff", path],
                    [path for path in ending(paths, ".patch")
                     if under(path, QEMU_STYLE)])


def clang_format(paths: list[Path]) -> Iterable[str]:
    return together(["clang-format", "--dry-run", "--Werror",
                     "--ferror-limit=3", f"--style=file:{ROOT}/.clang-format"],
                    plain_c(paths, ".c", ".h"))


def clang_tidy(paths: list[Path]) -> Iterable[str]:
    glib = output(["pkg-config", "--cflags-only-I", "glib-2.0", "smartcols"])
    flags = ["-std=gnu11", "-D_GNU_SOURCE",
             *(f"-I{ROOT / name}" for name in INCLUDES),
             *(f"-isystem{flag[2:]}" for flag in glib.split()),
             f"-isystem{kernel.source_tree()}/tools/testing/selftests"]

    def command(path: Path) -> Command:
        # The engine and the library each have an internal.h.
        first = ["-Ilib"] if under(path, ["tests/client"]) else []
        return ["clang-tidy", "--quiet", path, "--", *first, *flags]

    return each(command, plain_c(paths, ".c"))


def shellcheck(paths: list[Path]) -> Iterator[str]:
    scripts = [path for path in paths if path.suffix == ".sh"
               or under(path, ["packaging/completions"])
               or re.match(rb"#!.*\b(ba)?sh\n", path.read_bytes())]
    guest = [path for path in scripts
             if under(path, ("scripts/guest", "tests/guest"))]
    command = ["shellcheck", "--format=gcc"]
    yield from together(command, [p for p in scripts if p not in guest])
    # Guests run busybox's ash, and find test.sh where it is installed.
    with tempfile.TemporaryDirectory() as root:
        shared = Path(root, "usr/share/sdxi")
        shared.mkdir(parents=True)
        shutil.copy(files.SCRIPTS / "guest/test.sh", shared)
        yield from together([*command, "--shell=dash", "--external-sources",
                             f"--source-path={root}"], guest)


def flake8(paths: list[Path]) -> Iterable[str]:
    return together(["/usr/bin/python3", "-m", "flake8", "--isolated"],
                    ending(paths, ".py"))


def mypy(paths: list[Path]) -> Iterable[str]:
    return together(["/usr/bin/python3", "-m", "mypy", "--strict",
                     f"--config-file={ROOT}/tests/lint/mypy.ini",
                     f"--cache-dir={cache.workspace()}/mypy"],
                    ending(paths, ".py"))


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
    "shellcheck": shellcheck,
    "sparse": lambda paths: sparse.check(),
    "spdx": spdx,
}


def main(args: list[str]) -> int:
    parser = argparse.ArgumentParser("launch lint", description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE",
                        help="relative to the top of the checkout")
    parsed = parser.parse_args(args)
    if not parsed.paths:
        os.chdir(ROOT)
    paths = parsed.paths or checkout()
    found = list(filter(None, CHECKS[parsed.check](paths)))
    for text in found:
        print(text)
    return 1 if found else 0
