# SPDX-License-Identifier: MIT
"""scripts/cache: carry the finished builds to another machine."""

import platform
import tempfile
from pathlib import Path

from ..arguments import Parser, one_of
from ..build import cache, host, user_modules, userland
from ..build.steps import output
from ..files import ROOT, can_create_folder, command_name
from ..messages import Failure, say
from . import options as vm
from . import parts

ACTIONS = ("export", "import")
# This member of an archive names the system that its programs were built on.
SYSTEM_FILE = "system"


def system() -> str:
    release = platform.freedesktop_os_release()
    return " ".join(filter(None, (release["ID"], release.get("VERSION_ID"),
                                  platform.machine())))


def export(path: Path, choices: list[str]) -> None:
    """choices are the options of scripts/vm that choose the builds."""
    for words in choices, [*choices, "--debug-kernel"]:
        built = parts.build(vm.parse(words), from_source=True)
        userland.busybox(built.kernel.architecture)
        user_modules.build(ROOT / "check/kmod", built.kernel, None, {})
    products = sorted(str(product.relative_to(cache.root()))
                      for product in cache.products_used)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, SYSTEM_FILE).write_text(system())
        draft = Path(scratch, "archive")
        output(["tar", "-czf", draft, "-C", scratch, SYSTEM_FILE,
                "-C", cache.root(), *products])
        draft.rename(path)
    say(f"wrote {path}, of {path.stat().st_size / 1e6:.0f} MB")


def import_(path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=cache.folder("tmp")) as scratch:
        output(["tar", "--no-same-owner", "-xzf", path, "-C", scratch])
        origin = Path(scratch, SYSTEM_FILE)
        products = list(Path(scratch).glob("products/*/*"))
        if not origin.is_file() or not products:
            raise Failure(f"{path} was not made by "
                          f"'{command_name('cache')} export'")
        if (other := origin.read_text(errors="replace")[:100]) != system():
            raise Failure(f"{path} was made on {ascii(other)}, and its "
                          f"programs need not run on '{system()}'")
        for product in products:
            kind = cache.folder(f"products/{product.parent.name}")
            with cache.lock("prune"):
                if not (kind / product.name).exists():
                    product.rename(kind / product.name).touch()
    say(f"added {path} to {cache.root()}")


def main(args: list[str]) -> int:
    parser = Parser(
        command_name("cache"),
        description="Save the builds that later runs need as one archive, or "
        "add such an archive to this machine's cache.")
    parser.add_argument("action", choices=ACTIONS, type=one_of(ACTIONS))
    parser.add_argument("file", help="the archive, a .tar.gz file")
    parser.add_argument("--kconfig", metavar="OPTION=VALUE", action="append",
                        type=vm.kconfig_setting, default=[],
                        help="* export kernels that have this option too")
    vm.add_architecture_option(parser.add_argument)
    vm.add_page_size_option(parser.add_argument)
    parsed = parser.parse(args)
    path = Path(parsed.file).resolve()
    if parsed.action == "export":
        if parsed.file in ("", "-") or parsed.file.endswith("/") or (
                path.exists() and not path.is_file()):
            parser.error(f"'{parsed.file}' is not a name for a regular file")
        if not can_create_folder(path.parent):
            parser.error(f"cannot write in '{path.parent}'")
        path.parent.mkdir(parents=True, exist_ok=True)
        export(path, [f"--arch={parsed.architecture.name}",
                      f"--page-size={parsed.page_size}",
                      *(f"--kconfig={name}={value}"
                        for name, value in parsed.kconfig)])
    elif not path.is_file():
        parser.error(f"there is no file '{parsed.file}'")
    else:
        import_(path)
        host.prepare(guest=parsed.architecture)
    return 0
