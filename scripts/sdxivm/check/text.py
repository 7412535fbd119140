# SPDX-License-Identifier: MIT
"""Small pieces of text that the reports share."""

import re

# A terminal would act on these characters, or XML cannot hold them.
CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text from a guest, with each control character spelt out."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def slug(text: str) -> str:
    """One word for an ID or a file's name."""
    return "-".join(re.findall(r"\w+", text, re.A))
