# SPDX-License-Identifier: MIT
"""The little of TAP and KTAP that counting results needs."""

import re
from collections import Counter

RESULT = re.compile(r"^(not ok|ok)\b *\d* *(?:- )?(.*)", re.M)


def results(text: str) -> list[tuple[bool, str]]:
    """Each top-level result: whether it is "ok", and its description."""
    return [(word == "ok", rest) for word, rest in RESULT.findall(text)]


def count(text: str) -> Counter[str]:
    """A skip fails: we build the whole machine, so nothing may be missing."""
    return Counter("passed" if ok and not re.search(r"# *SKIP", rest, re.I)
                   else "failed" for ok, rest in results(text))


def comment(text: str) -> None:
    for line in text.splitlines():
        print(f"# {line}")
