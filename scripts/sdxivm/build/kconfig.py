# SPDX-License-Identifier: MIT
"""Configure a module's folder as the kernel tree that it came from would.

The kernel's own conf program evaluates the folder's Kconfig, in which every
option of the kernel appears as a constant.
"""

import os
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from .. import files
from ..messages import Failure, say
from .kernel import settings
from .steps import output

ENTRY = re.compile(r"^[ \t]*(?:menu)?config[ \t]+(\w+)", re.M)
# The lines after one of these no longer belong to the entry before.
NO_ENTRY = re.compile(r"^[ \t]*(?:(?:end)?(?:choice|menu|if)|comment)\b", re.M)
# A help text ends at the first line that is not indented.
HELP = re.compile(r"^[ \t]+help[ \t]*\n(?:[ \t].*\n|\n)*", re.M)
SOURCE = re.compile(r'^[ \t]*source[ \t]+"(.*)".*', re.M)
SYMBOL = re.compile(r"\b[A-Z0-9]*[A-Z][A-Z0-9_]*\b")


def text_of(source: files.Snapshot) -> str:
    """The folder's Kconfig files as one, without their help texts.

    If the entries were left behind in the parent folder's Kconfig, each
    option of the Makefile's obj- lines stands in, and the first is on.
    """
    texts = [os.fsdecode(content).replace("\r\n", "\n") + "\n"
             for name, content in sorted(source.items())
             if Path(name).name == "Kconfig"]
    if texts:
        text = HELP.sub("", "".join(texts)).replace("\\\n", " ")
        return SOURCE.sub("", text)
    rules = os.fsdecode(source.get("Kbuild", source.get("Makefile", b"")))
    names = dict.fromkeys(re.findall(r"^obj-\$\(CONFIG_(\w+)\)", rules, re.M))
    return "".join(
        f'config {name}\n\ttristate "{name}"\n\tdefault {"n" if n else "m"}\n'
        for n, name in enumerate(names))


def entries(source: files.Snapshot) -> dict[str, str]:
    """The lines that define each of the folder's options."""
    pieces = ENTRY.split(text_of(source))[1:]
    return {f"CONFIG_{name}": NO_ENTRY.split(lines)[0]
            for name, lines in zip(pieces[::2], pieces[1::2])}


def named_by(keyword: str, lines: str) -> list[str]:
    """The options that the lines with a keyword, such as select, mention."""
    found = re.findall(rf"^[ \t]*{keyword}[ \t]([^#\n]*)", lines, re.M)
    return [f"CONFIG_{name}" for name in SYMBOL.findall(" ".join(found))]


def has(keyword: str, lines: str) -> bool:
    return bool(re.search(rf"^[ \t]*{keyword}\b", lines, re.M))


def tristates(own: Mapping[str, str]) -> list[str]:
    return [name for name, lines in own.items() if has("tristate", lines)]


def as_chosen(value: str, lines: str) -> str:
    """The value that the user means for the option with these lines."""
    if has("string", lines) and not value.startswith('"'):
        return f'"{value}"'
    # Nothing can be built into a kernel that is finished.
    return "m" if value == "y" and has("tristate", lines) else value


def constant(name: str, value: str) -> str:
    kind = ("tristate" if value in ("y", "m", "n") else
            "string" if value.startswith('"') else
            "hex" if value.startswith("0x") else "int")
    return f"config {name.removeprefix('CONFIG_')}\n\t{kind}\n" \
        f"\tdefault {value.replace('$', '')}\n"


def evaluate(text: str, constants: Mapping[str, str],
             wanted: Mapping[str, str], build: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="sdxi-") as tmp:
        Path(tmp, "Kconfig").write_bytes(os.fsencode(
            text + "config MODULES\n\tdef_bool y\n\tmodules\n" + "".join(
                constant(name, value) for name, value in constants.items()
                if name != "CONFIG_MODULES")))
        Path(tmp, "wanted").write_bytes(os.fsencode("".join(
            f"{name}={value}\n" for name, value in wanted.items())))
        output([build / "scripts/kconfig/conf", "--defconfig=wanted",
                "Kconfig"], cwd=Path(tmp))
        return settings(os.fsdecode(Path(tmp, ".config").read_bytes()))


def advice(names: Collection[str]) -> str:
    flags = " ".join(f"--kconfig {name}=y" for name in names)
    return f"{', '.join(names)}, which the kernel lacks: add {flags}"


def resolve(path: Path, source: files.Snapshot, build: Path,
            chosen: Mapping[str, str]) -> dict[str, str]:
    """The values of a folder's options, for the kernel in a build folder.

    A tristate option with no default is a driver, so it becomes a module.
    Every other option keeps its default, unless the user has chosen a value.
    """
    if not (own := entries(source)):
        return {}
    text = text_of(source)
    wanted = {name: "m" for name in tristates(own)
              if not has("default", own[name])}
    wanted |= {name: as_chosen(value, own[name])
               for name, value in chosen.items() if name in own}
    kernel = dict.fromkeys(named_by("select", text), "n") | settings(
        (build / ".config").read_text())
    kernel = {name: kernel[name] for name in kernel if name not in own}
    got = evaluate(text, kernel, wanted, build)

    if selected := [name for name, value in kernel.items()
                    if value == "n" and got.get(name, "n") != "n"]:
        raise Failure(f"{path} selects {advice(selected)}")
    values = {name: as_chosen(got[name], own[name])
              for name in own if got.get(name, "n") != "n"}
    for name, value in wanted.items():
        # conf lists an option only if what it depends on is on.
        if name in chosen and name in got and values.get(name, "n") != value:
            raise Failure(f"--kconfig: {name} of {path} cannot be {value}: "
                          f"its Kconfig makes it {got[name]}", 2)
        if value == "n":
            values[name] = value
        elif name not in values:
            lacking = [other for other in named_by("depends on", own[name])
                       if other not in own and kernel.get(other, "n") == "n"]
            cause = advice(lacking) if lacking else "an option that is off"
            problem = f"{name} of {path} is off, because it depends on {cause}"
            if name in chosen or "m" not in values.values():
                raise Failure(problem)
            say(problem)
    return values


def make_variables(values: Mapping[str, str]) -> list[str]:
    """What the kernel's auto.conf would say of these options."""
    return [f"{name}=" + ("" if value == "n" else
                          value.strip('"').replace("$", "$$"))
            for name, value in values.items()]


def header(values: Mapping[str, str]) -> str:
    """What the kernel's autoconf.h would say of these options."""
    lines = []
    for name, value in values.items():
        lines += [f"#undef {name}", f"#undef {name}_MODULE"]
        if value == "m":
            lines.append(f"#define {name}_MODULE 1")
        elif value != "n":
            lines.append(f"#define {name} {1 if value == 'y' else value}")
    return "".join(f"{line}\n" for line in lines)
