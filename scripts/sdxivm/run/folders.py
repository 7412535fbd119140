# SPDX-License-Identifier: MIT
"""--host-root and --share, which scripts/guest/set-up-folders completes."""

import os

from . import layout
from .options import Options

# The guest has its view of the host's files here.
HOST_ROOT = "/host"
# The view has these variables of the host's, so that the same programs run.
INHERITED = ("HOME", "LD_LIBRARY_PATH", "SHELL")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def arguments(options: Options) -> list[str]:
    """QEMU's arguments for a 9p device for each folder, all in one slot."""
    exports = {f"share{number}": "path=" + str(path).replace(",", ",,")
               for number, path in enumerate(options.shares)}
    if options.host_root:
        exports["root"] = "path=/,readonly=on"
    args = []
    for number, (tag, export) in enumerate(exports.items()):
        args += [
            "-fsdev",
            f"local,id={tag},{export},security_model=none,multidevs=remap",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag},"
            f"bus={layout.ROOT_BUS},multifunction=on,"
            f"addr={layout.folder_slot(options):x}.{number}"]
    return args


def mounts(options: Options) -> list[str]:
    """The arguments for set-up-folders, if it has anything to do."""
    if options.host_root:
        # A link on the way could lead out of the view.
        return [HOST_ROOT, *(str(path.resolve()) for path in options.shares)]
    return ["/", *map(str, options.shares)] if options.shares else []


def surroundings(options: Options) -> list[str]:
    """The supervisor's options for the command's root and environment."""
    args, variables = [], {}
    if options.host_root:
        args = ["-r", HOST_ROOT, "-C", os.getcwd()]
        variables = {name: os.environ[name] for name in INHERITED
                     if name in os.environ}
        variables["PATH"] = ":".join(
            filter(None, (os.environ.get("PATH"), SYSTEM_PATH)))
    for name, value in (variables | dict(options.environment)).items():
        args += ["-e", f"{name}={value}"]
    return args
