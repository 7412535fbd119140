# SPDX-License-Identifier: MIT
"""The packages that the host needs, and its Debian mirror."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress

from ..architecture import HOST, Architecture
from ..files import CONFIG
from ..messages import Failure
from . import cache
from .steps import Step, environment, output

# On a host without dpkg, these programs stand for config/packages.
PROGRAMS = ("ar", "bc", "bison", "busybox", "cpio", "depmod", "flex", "ldd",
            "lz4", "make", "ninja", "patch", "pkg-config", "setpriv", "tar",
            "xz")


def is_debian() -> bool:
    return platform.freedesktop_os_release()["ID"] == "debian"


def apt_mirror() -> str | None:
    """The mirror of Debian's archive that the host's apt uses, if any."""
    if not is_debian():
        return None
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)",
             "Origin: Debian", "Label: Debian"]
    # Container images come without apt's lists, which tell whose a mirror is.
    if not output(query) and os.geteuid() == 0:
        with cache.lock("apt"), suppress(Failure):
            Step("updating apt's lists", "install").run(["apt-get", "update"])
    return next(iter(output(query).split()), None)


def missing_packages(wanted: list[str]) -> list[str]:
    listing = subprocess.run(
        ["dpkg-query", "-W", "-f", "${Package} ${db:Status-Status}\n",
         *wanted], capture_output=True, text=True).stdout.splitlines()
    return [name for name in wanted if f"{name} installed" not in listing]


def install(packages: list[str]) -> None:
    command = ["apt-get", "install", "-y", "--no-install-recommends",
               *packages]
    if os.geteuid():
        raise Failure("some packages are missing. Install them with:\n  sudo "
                      f"sh -c 'apt-get update && {' '.join(command)}'")
    with cache.lock("apt"):
        step = Step(f"installing {' '.join(packages)}", "install")
        step.run(["apt-get", "update"])
        step.run([*command, "-o", "DPkg::Lock::Timeout=600"],
                 env={"DEBIAN_FRONTEND": "noninteractive"})


def cross_packages(guest: Architecture) -> list[str]:
    if guest.is_native:
        return []
    return [f"gcc-{guest.triplet}".replace("_", "-"),
            f"libc6-dev-{guest.debian_name}-cross"]


def prepare(*more_lists: str, guest: Architecture = HOST) -> None:
    """Install what is missing of config/packages, or say how to."""
    if not is_debian():
        path = environment()["PATH"]
        absent = [name for name in sorted({*PROGRAMS, "gcc",
                                           guest.tool("gcc")})
                  if not shutil.which(name, path=path)]
        if absent:
            raise Failure(f"install {', '.join(absent)}, and your system's "
                          f"equivalents of {CONFIG / 'packages'}")
        return
    listed = [line for name in ("packages", *more_lists)
              for line in (CONFIG / name).read_text().splitlines()
              if line and not line.startswith("#")]
    if missing := missing_packages([*listed, *guest.qemu_packages,
                                    *cross_packages(guest)]):
        install(missing)
