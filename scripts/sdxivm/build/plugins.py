# SPDX-License-Identifier: MIT
"""Build a plug-in of the device from one C file. It runs on the host."""

import functools
from pathlib import Path

from ..files import ROOT
from ..messages import Failure
from . import cache
from .steps import output

NAME = "plugin.so"
# With -z defs, a call that nothing defines is an error of the build.
FLAGS = ("-O2", "-g", "-Wall", "-fPIC", "-shared", "-Wl,-z,defs",
         f"-I{ROOT / 'include'}")


@functools.cache
def shared_object(path: Path) -> Path:
    """The file itself, unless it is C."""
    if not path.is_file():
        raise Failure(f"--device: the plug-in '{path}' is not a file", 2)
    source = path.absolute()
    if source.suffix.lower() != ".c":
        return source
    command = "gcc", *FLAGS, "-x", "c", source

    def build(into: Path) -> None:
        output([*command, "-o", into / NAME, "-lm"])

    # The preprocessor's output covers every header that the file includes.
    inputs = FLAGS, output([*command, "-E"])
    return cache.product("plugins", inputs, "plugins", build) / NAME
