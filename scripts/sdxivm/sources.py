# SPDX-License-Identifier: MIT
"""Fetch and unpack QEMU, Linux and the tools that are too old on the host."""

import os
import re
import shutil
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from . import cache, host
from .messages import Failure, say
from .steps import Step, output


@dataclass(frozen=True)
class Source:
    package: str
    series: str
    suite: str
    upstream: str  # for hosts other than Debian; {} is the series
    # Debian strips files from some tarballs, and patches the build to match.
    debian_patches: tuple[str, ...] = ()
    # A binary package that holds the source as Debian has patched it.
    holder: str = ""

    @property
    def name(self) -> str:
        return f"{self.package}-{self.series}"


STABLE = "trixie"
BACKPORTS = f"{STABLE}-backports"

LINUX = Source("linux", "7.3", BACKPORTS,
               "https://www.kernel.org/pub/linux/kernel/v7.x/linux-{}.tar.xz")
LINUX_LTS = Source(
    "linux", "6.12", STABLE,
    "https://www.kernel.org/pub/linux/kernel/v6.x/linux-{}.tar.xz",
    holder="linux-source-{}")
DRIVER_LINUXES = [LINUX, LINUX_LTS]
QEMU = Source("qemu", "11.1", BACKPORTS,
              "https://download.qemu.org/qemu-{}.0.tar.xz",
              ("skip-unpack-edk2-blobs.patch", "skip-install-dtb.patch"))

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror(step: Step) -> str:
    """The Debian archive that the host itself uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)",
             "Origin: Debian", "Label: Debian"]
    if not output(query) and os.geteuid() == 0:
        step.run(["apt-get", "update"])
    for uri in output(query).split():
        return uri
    raise Failure("apt knows no Debian archive yet. Run:\n"
                  "  sudo apt-get update")


def private_apt(step: Step, state: Path, entries: list[str]) -> list[str]:
    """Options for an apt that sees only these "TYPE SUITE" entries."""
    uri = mirror(step)
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources.list").write_text("".join(
        f"{kind} [signed-by={KEYRING}] {uri} {suite} main\n"
        for kind, suite in map(str.split, entries)))
    options = [f"-o{option}" for option in (
        f"Dir::Etc::sourcelist={state}/sources.list",
        "Dir::Etc::sourceparts=-", f"Dir::State::lists={state}/lists",
        f"Dir::Cache={state}", "Acquire::Languages=none",
        "Acquire::Retries=3", "APT::Default-Release=",
        "APT::Sandbox::User=root")]
    step.run(["apt-get", *options, "update", "--error-on=any"])
    return options


def newest(source: Source, listing: str) -> str:
    """The latest version of a series in the output of apt-cache showsrc."""
    offered: list[str] = re.findall(r"^Version: (\S+)", listing, re.M)
    series = re.compile(rf"(\d+:)?{re.escape(source.series)}[.+-]")
    versions = [version for version in offered if series.match(version)]
    if not versions:
        raise Failure(
            f"Debian's {source.suite} no longer has {source.package} "
            f"{source.series}, only: {' '.join(offered) or 'nothing'}.")
    return max(versions,
               key=lambda v: [int(n) for n in re.findall(r"\d+", v)])


def download(source: Source) -> Path:
    """The tarball of a source. Debian's patches, if any, lie beside it."""
    def from_debian(into: Path) -> None:
        step = Step(f"fetching {source.name}", "fetch")
        apt = private_apt(step, into.parent, [f"deb-src {source.suite}"])
        version = newest(source, output(
            ["apt-cache", *apt, "showsrc", "--only-source", source.package]))
        step.run(["apt-get", *apt, "source", "--download-only",
                  "--only-source", f"{source.package}={version}"], cwd=into)

    def from_holder(into: Path) -> None:
        step = Step(f"fetching {source.name}", "fetch")
        apt = private_apt(step, into.parent, [f"deb {source.suite}"])
        holder = source.holder.format(source.series)
        step.run(["apt-get", *apt, "download", holder], cwd=into.parent)
        step.run(["dpkg-deb", "-x", *into.parent.glob("*.deb"), "files"],
                 cwd=into.parent)
        shutil.move(into.parent / f"files/usr/src/{holder}.tar.xz", into)

    def from_upstream(into: Path) -> None:
        url = source.upstream.format(source.series)
        say(f"fetching {url}")
        with urllib.request.urlopen(url, timeout=60) as response:
            with open(into / Path(url).name, "wb") as file:
                shutil.copyfileobj(response, file)

    fetch = from_holder if source.holder else from_debian
    folder = cache.root() / "downloads" / source.name
    try:
        cache.create(folder, "download",
                     fetch if host.is_debian() else from_upstream)
    except Failure as failure:
        raise Failure(
            f"{failure}\nIf the archive has moved on, save "
            f"{source.upstream.format(source.series)} in {folder}/, or change "
            f"the series in {__file__}")
    for path in sorted(folder.glob("*.tar.*")):
        if not re.search(r"\.debian\.tar|\.orig-|\.(asc|sig)$", path.name):
            return path
    raise Failure(f"{folder} holds no tarball: remove it to fetch again")


def unpack(source: Source, tree: Path) -> Path:
    """Unpack a source as tree/source, unless it is there."""
    def fill(into: Path) -> None:
        tarball = download(source)
        step = Step(f"unpacking {tarball.name}", "unpack")
        step.run(["tar", "-xf", tarball, "--strip-components=1",
                  "--no-same-owner"], cwd=into)
        for debian in tarball.parent.glob("*.debian.tar.*"):
            for name in source.debian_patches:
                patch = f"debian/patches/{name}"
                step.run(["tar", "-xf", debian, patch], cwd=into.parent)
                step.run(["patch", "-p1", "-i", f"../{patch}"], cwd=into)

    return cache.create(tree / "source", f"unpack-{tree.name}", fill)


def dmaengine_files(linux: Source) -> Path:
    """A kernel's drivers/dma, without the rest of it."""
    def fill(into: Path) -> None:
        tarball = download(linux)
        Step(f"unpacking part of {tarball.name}", "unpack").run(
            ["tar", "-xf", tarball, "--strip-components=3", "--no-same-owner",
             "--wildcards", "--no-wildcards-match-slash", "*/drivers/dma"],
            cwd=into)

    return cache.create(cache.root() / linux.name / "dmaengine",
                        f"unpack-{linux.name}", fill)


def python_tools() -> dict[str, str]:
    """An environment with meson, and the modules that QEMU's build wants."""
    modules = "usr/lib/python3/dist-packages"

    def from_debian(into: Path) -> None:
        step = Step("fetching meson", "fetch")
        apt = private_apt(step, into.parent,
                          [f"deb {STABLE}", f"deb {BACKPORTS}"])
        step.run(["apt-get", *apt, "download", f"meson/{STABLE}",
                  f"python3-pycotap/{STABLE}",
                  f"python3-qemu-qmp/{BACKPORTS}"], cwd=into.parent)
        for package in into.parent.glob("*.deb"):
            step.run(["dpkg-deb", "-x", package, into])

    def from_pip(into: Path) -> None:
        Step("fetching meson", "fetch").run(
            [sys.executable, "-m", "pip", "install", "--target",
             into / modules, "meson==1.7.*", "pycotap", "qemu.qmp"])
        (into / "usr/bin").symlink_to(f"../{modules}/bin")

    tools = cache.create(cache.root() / "python", "download",
                         from_debian if host.is_debian() else from_pip)
    return {"PYTHONPATH": str(tools / modules),
            "PATH": f"{tools}/usr/bin:{os.environ.get('PATH', os.defpath)}"}
