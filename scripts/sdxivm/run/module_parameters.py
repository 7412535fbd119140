# SPDX-License-Identifier: MIT
"""Catch the module parameters in --append that Linux would ignore."""

import re
from pathlib import Path

from ..guest.initramfs import module_name
from ..messages import Failure, nearest, suggestion

# In a word of the kernel's command line, double quotes protect spaces.
WORD = re.compile(r'(?:[^\s"]|"[^"]*"?)+')
SETTING = re.compile(r"([\w-]+)\.([\w.-]+)(=.*)?", re.S)
# The module loader takes these parameters for any module.
GENERIC = ("async_probe", "dyndbg")


def normalized(text: str) -> str:
    """Spell each module's name with _, the only way that busybox finds it."""

    def normalize(word: re.Match[str]) -> str:
        if not SETTING.fullmatch(word[0]):
            return word[0]
        module, _, rest = word[0].partition(".")
        return f"{module.replace('-', '_')}.{rest}"

    return WORD.sub(normalize, text)


def declared(module: Path) -> set[str]:
    """A module's parameters, from its modinfo and its symbol table."""
    found = re.findall(rb"\0(?:parm=|parmtype=|__param_str_)(\w+)",
                       module.read_bytes())
    return {name.decode() for name in found}


def check(append: list[str], modules: list[Path]) -> None:
    """Refuse a parameter that is meant for one of these modules but wrong."""
    paths = {module_name(path): path for path in modules}
    for word in WORD.findall(normalized(" ".join(append))):
        if not (setting := SETTING.fullmatch(word)):
            continue
        module, name = setting[1], setting[2].replace("-", "_")
        if module in paths:
            names = declared(paths[module])
            if name not in names and name not in GENERIC:
                raise Failure(f"--append: module {module} has no parameter "
                              f"'{name}': {suggestion(name, names)}", 2)
        # Any other name may belong to code that is built into the kernel, so
        # it counts as a mistake only if the rest of the word fits a module.
        elif (meant := nearest(module, paths)) and is_slip(module, meant) and (
                name in declared(paths[meant])):
            raise Failure(f"--append: there is no module '{module}': did you "
                          f"mean '{meant}.{name}'?", 2)


def is_slip(typed: str, meant: str) -> bool:
    """Whether two similar names differ by no more than about one letter."""
    return (abs(len(typed) - len(meant)) <= 1
            and len(set(typed.lower()) ^ set(meant.lower())) <= 2)
