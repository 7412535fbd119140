# SPDX-License-Identifier: MIT
"""The checks of scripts/test lint that need no other program."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

FENCED = re.compile(r"^ *```.*?^ *```", re.M | re.S)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^]]+\]: +(\S+)", re.M)


def licences(paths: list[Path], allowed: set[str]) -> Iterator[str]:
    for path in paths:
        head = "\n".join(path.read_text(errors="replace").splitlines()[:20])
        line = re.search(r"SPDX-License-Identifier: +(.*\w\)?)", head)
        if not line:
            yield f"{path}: no SPDX line"
        elif allowed.isdisjoint(re.findall(r"[\w.-]+", line[1])):
            yield f"{path}: {line[1]} is not {' or '.join(sorted(allowed))}"


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ +(.*)", prose(page), re.M)}


def links(pages: list[Path]) -> Iterator[str]:
    for page in pages:
        for match in LINK.finditer(re.sub(r"`[^`]*`", "", prose(page))):
            link = match[1] or match[2]
            if re.match(r"\w+:", link):
                continue
            name, _, anchor = unquote(link).partition("#")
            target = page.parent / name if name else page
            if not target.exists():
                yield f"{page}: {link} does not exist"
            elif (anchor and target.suffix == ".md"
                  and anchor not in anchors(target)):
                yield f"{page}: {link} names no heading"
