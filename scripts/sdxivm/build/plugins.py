# SPDX-License-Identifier: MIT
"""Build a plug-in of the device from one C file. It runs on the host."""

import functools
import shutil
import sys
from pathlib import Path

from ..files import ROOT
from ..messages import Failure
from . import cache
from .steps import Step, output

NAME = "plugin.so"
# With -z defs, a call that nothing defines is an error of the build.
FLAGS = ("-O2", "-g", "-Wall", "-fPIC", "-shared", "-Wl,-z,defs",
         f"-I{ROOT / 'include'}")
# These mistakes would crash QEMU, and an older gcc only warns of them.
ERRORS = ("implicit-function-declaration", "incompatible-pointer-types",
          "int-conversion", "return-type")


@functools.cache
def shared_object(path: Path) -> Path:
    """The file itself, unless it is C."""
    if not path.is_file():
        raise Failure(f"--device: the plug-in '{path}' is not a file", 2)
    source = path.absolute()
    if source.suffix.lower() != ".c":
        return source
    if not shutil.which("gcc"):
        raise Failure(f"to build the plug-in '{path}', install gcc and the C "
                      "library's headers (on Debian, libc6-dev)")
    flags = [*FLAGS, *(f"-Werror={name}" for name in ERRORS)]
    command = ["gcc", *flags, "-x", "c", str(source)]

    def build(into: Path) -> None:
        warnings = Step(f"building {path}", "plugin").run(
            [*command, "-o", into / NAME, "-lm"])
        print(warnings, end="", file=sys.stderr)

    # The preprocessor's output covers every header that the file includes.
    inputs = flags, output([*command, "-E"])
    return cache.product("plugins", inputs, "plugins", build) / NAME
