#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Check that the folders of each layered part include in one direction.

To cover another part, add its folders to LAYERS, lowest first.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


class Layer(NamedTuple):
    folder: str
    # The layers that it may include from. They must come earlier in LAYERS.
    uses: tuple[str, ...] = ()
    # The headers that no other layer may include.
    private: tuple[str, ...] = ()
    # The folders below it that belong to the same layer.
    subfolders: tuple[str, ...] = ()


CORE, OPS, REMOTE = "engine/core", "engine/ops", "engine/remote"
QOS = "engine/qos"
DEBUG = ("engine/debug", "engine/debug/check", "engine/debug/inject",
         "engine/debug/worst-case")
DRIVER_CORE = "linux-driver/core"
DRIVER_DMA, DRIVER_USER = "linux-driver/dma", "linux-driver/user"

LAYERS = (
    Layer(CORE),
    Layer(OPS, (CORE,), private=("copy.h", "crc-math.h")),
    Layer(REMOTE, (CORE, OPS)),
    Layer("engine/remote/link", (CORE, OPS, REMOTE),
          private=("link.h", "wire.h")),
    Layer(QOS, (CORE, OPS, REMOTE), private=("pools.h",)),
    Layer("engine/debug", (CORE, OPS, REMOTE)),
    Layer("engine/debug/check", (CORE, OPS, REMOTE), private=("checker.h",),
          subfolders=("ring",)),
    Layer("engine/debug/inject", (CORE, OPS, REMOTE)),
    Layer("engine/debug/worst-case", (CORE, "engine/debug")),
    Layer("engine/state", (CORE, OPS, REMOTE, QOS, *DEBUG),
          private=("format.h", "stream.h")),
    Layer("engine", (CORE, OPS, REMOTE, QOS, *DEBUG)),
    Layer(DRIVER_CORE),
    Layer(DRIVER_DMA, (DRIVER_CORE,), private=("dma.h", "queue.h")),
    Layer(DRIVER_USER, (DRIVER_CORE,), private=("user.h",)),
    Layer("linux-driver", (DRIVER_CORE, DRIVER_DMA, DRIVER_USER)),
    # The scenarios know no driver.
    Layer("check/kmod"),
    Layer("check/user"),
    Layer("check"),
)

# Each layer may include from here, which has the interfaces that users see.
PUBLIC = "include"

# These headers belong to a layer, but lie where users' code looks for them.
OWNERS = {Path("linux-driver/sdxi-client.h"): Path(DRIVER_DMA)}

BY_FOLDER = {Path(layer.folder, below): layer
             for layer in LAYERS for below in ("", *layer.subfolders)}
PARTS = sorted({folder.parts[0] for folder in BY_FOLDER})


def find_header(source: Path, name: str) -> Path | None:
    """The project's file that an #include names, on any path that is used."""
    for folder in (source.parent, Path(source.parts[0]), Path("include")):
        header = Path(os.path.normpath(folder / name))
        if (ROOT / header).is_file():
            return header
    return None


def objection(source: Path, name: str) -> str | None:
    header = find_header(source, name)
    if header is None or header.is_relative_to(PUBLIC):
        return None
    user, used = (OWNERS.get(path, path.parent) for path in (source, header))
    if user == used or BY_FOLDER[user] == BY_FOLDER.get(used):
        return None
    if str(used) not in BY_FOLDER[user].uses:
        return f"{user}/ may not use {used}/"
    if header.name in BY_FOLDER[used].private:
        return f"{header} is private to its folder"
    return None


def problems() -> Iterator[str]:
    for place, layer in enumerate(LAYERS):
        for used in set(layer.uses) - {low.folder for low in LAYERS[:place]}:
            yield f"LAYERS: {used} must be listed before {layer.folder}"
    for part in PARTS:
        for path in sorted((ROOT / part).rglob("*.[ch]")):
            source = path.relative_to(ROOT)
            if source.parent not in BY_FOLDER:
                yield f"{source}: its folder has no row in LAYERS"
                continue
            for name in INCLUDE.findall(path.read_text()):
                if why := objection(source, name):
                    yield f"{source}: includes {name}, but {why}"


def blind_spots() -> Iterator[str]:
    """Mistakes that the check must find, or its silence would mean nothing."""
    for source, name in (("engine/core/ring.c", "../debug/reorder.h"),
                         ("engine/core/ring.c", "ops/table.h"),
                         ("engine/create.c", "debug/check/checker.h"),
                         ("linux-driver/core/pci.c", "sdxi-client.h"),
                         ("check/kmod/steps.c",
                          "../../linux-driver/core/sdxi.h"),
                         ("linux-driver/user/sva.c", "dma/job.h")):
        if not objection(Path(source), name):
            yield f"the check would let {source} include {name}"


if __name__ == "__main__":
    sys.exit("\n".join([*blind_spots(), *problems()]) or None)
