# SPDX-License-Identifier: MIT
"""Build the Debian packages, from a copy of the checkout."""

import email.utils
import re
import shutil
import tempfile
from pathlib import Path

from .. import files
from ..arguments import Parser
from ..build import cache, host, sources
from ..build.steps import Step
from ..files import ROOT
from ..messages import Failure
from ..run import options, parts

# dmaengine drivers need these headers, which no linux-headers package has.
PRIVATE_HEADERS = ("dmaengine.h", "virt-dma.h")


def add_debian_folder(tree: Path) -> None:
    debian = shutil.copytree(tree / "packaging/debian", tree / "debian")
    control = (debian / "control").read_text()
    maintainer = re.findall(r"^Maintainer: (.*)", control, re.M)[0]
    (debian / "changelog").write_text(
        f"sdxi ({files.version()}) unstable; urgency=medium\n\n"
        "  * Built by scripts/package.\n\n"
        f" -- {maintainer}  {email.utils.formatdate(localtime=True)}\n")
    shutil.copy(tree / "LICENSE", debian / "copyright")
    for linux in sources.DRIVER_LINUXES:
        for name in PRIVATE_HEADERS:
            files.update(debian / "private" / linux.series / name,
                         (sources.dmaengine_files(linux) / name).read_bytes())
    series = "|".join(re.escape(s.series) for s in sources.DRIVER_LINUXES)
    dkms = debian / "sdxi-dkms.dkms"
    dkms.write_text(dkms.read_text().replace("@SERIES@", series))


def main(args: list[str]) -> int:
    parser = Parser("scripts/package", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to put them")
    folder = parser.parse(args).folder
    if not host.is_debian():
        raise Failure("Debian packages are built on Debian")
    host.prepare("packages-deb")
    folder.mkdir(parents=True, exist_ok=True)
    # The long builds are done first, and here, so that they show progress.
    parts.build(options.parse([]))

    with tempfile.TemporaryDirectory(dir=cache.folder("tmp")) as tmp:
        tree = Path(tmp, "sdxi")
        for path in files.walk(ROOT, skip=["/build", "*.deb"]):
            target = tree / path.relative_to(ROOT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
        add_debian_folder(tree)
        Step("building the packages", "package").run(
            ["dpkg-buildpackage", "--build=binary", "--no-sign"], tree,
            {**sources.python_tools(), "SDXI_CACHE": str(cache.root())})
        for package in sorted(Path(tmp).glob("*.deb")):
            print(shutil.copy(package, folder))
    return 0
