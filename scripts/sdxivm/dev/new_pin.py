# SPDX-License-Identifier: MIT
"""Print an entry of config/sources.toml for another version of its package."""

import json
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from ..architecture import ARCHITECTURES, HOST
from ..arguments import Parser
from ..build import cache, download, host, pins
from ..build.steps import Step, output
from ..messages import Failure

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def private_apt(step: Step, state: Path, like: pins.File,
                suite: str) -> list[str]:
    """Options for an apt that sees one suite, and checks its signatures."""
    kind = "deb" if like.name.endswith(".deb") else "deb-src"
    architecture = next((each for each in ARCHITECTURES.values()
                         if like.name.endswith(f"_{each.debian_name}.deb")),
                        HOST).debian_name
    mirror = host.apt_mirror()
    if not mirror:
        raise Failure("a pin is made on Debian, after: sudo apt-get update")
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources.list").write_text(
        f"{kind} [signed-by={KEYRING}] {mirror} {suite} main\n")
    options = [f"-o{option}" for option in (
        f"Dir::Etc::sourcelist={state}/sources.list",
        "Dir::Etc::sourceparts=-", f"Dir::State::lists={state}/lists",
        "Dir::State::status=/dev/null", f"Dir::Cache={state}",
        "Acquire::Languages=none", "APT::Default-Release=",
        f"APT::Architecture={architecture}",
        f"APT::Architectures={architecture}", "APT::Sandbox::User=root")]
    step.run(["apt-get", *options, "update", "--error-on=any"])
    return options


def look_up(old: pins.Source, suite: str, wanted: str) -> pins.Source:
    """Download PACKAGE or PACKAGE=VERSION from a suite, and hash its files."""
    binary = old.files[0].name.endswith(".deb")
    # The files that we keep, in order, by a part of their names.
    kept = [".deb"] if binary else [".orig.tar.", ".debian.tar."]
    action = ["download"] if binary else ["source", "--download-only",
                                          "--only-source"]
    step = Step(f"fetching {wanted} from {suite}", "fetch")
    with tempfile.TemporaryDirectory(dir=cache.folder("tmp")) as tmp:
        folder = Path(tmp)
        apt = ["apt-get", *private_apt(step, folder, old.files[0], suite),
               *action]
        listing = output([*apt, "-qq", "--print-uris", wanted], folder)
        step.run([*apt, wanted], folder)
        found = [pins.File("pool/" + unquote(url).rpartition("/pool/")[2],
                           download.checksum(folder / name),
                           download.checksum(folder / name, "sha1"))
                 for part in kept[:len(old.files)]
                 for url, name, *_ in map(shlex.split, listing.splitlines())
                 if part in name and not name.endswith(".asc")]
    # The name of a .deb or a .dsc is PACKAGE_VERSION and more.
    name = next(name for name in listing.split()
                if name.endswith((".deb", ".dsc")))
    package, version, *_ = unquote(name[:-4]).split("_")
    return replace(old, package=package, version=version, files=tuple(found))


def entry(key: str, source: pins.Source) -> str:
    lines = [f"[{key}]", f'package = "{source.package}"',
             f'version = "{source.version}"']
    if source.patches:
        lines.append(f"patches = {json.dumps(source.patches)}")
    for file in source.files:
        lines += [f"[[{key}.files]]", f'path = "{file.path}"',
                  f'sha256 = "{file.sha256}"', f'sha1 = "{file.sha1}"']
    return "\n".join(lines)


def main(args: list[str]) -> int:
    parser = Parser("launch pin", description=__doc__)
    parser.add_argument("entry", choices=pins.PINS)
    parser.add_argument("suite", help="such as trixie-backports")
    parser.add_argument("package", nargs="?", metavar="PACKAGE[=VERSION]",
                        help="default: the suite's newest of the same package")
    parsed = parser.parse(args)
    old = pins.PINS[parsed.entry]
    print(entry(parsed.entry,
                look_up(old, parsed.suite, parsed.package or old.package)))
    return 0
