# SPDX-License-Identifier: MIT
"""Read command lines as people type them."""

import argparse
import re
from collections.abc import Callable, Collection
from typing import NoReturn

from .files import version
from .messages import nearest, suggestion

MAX_SECONDS = 1_000_000
TIME_UNITS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400)}
NO_TIME_LIMIT = ("never", "none", "off", "inf", "infinity")
NUMBER = r"\d+(?:\.\d*)?|\.\d+"


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    """An argparse type that takes one of these words, in any case."""

    def choose(text: str) -> str:
        word = text.strip().lower().replace("_", "-")
        if word not in choices:
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a choice: {suggestion(word, choices)}")
        return word

    return choose


def seconds(text: str) -> float:
    """An argparse type for a time such as 90, 5m or 1h30m. 0 is no limit."""
    time = text.strip().lower()
    if time in NO_TIME_LIMIT:
        return 0
    if re.fullmatch(NUMBER, time):
        time += "s"
    term = re.compile(rf"({NUMBER}) *([a-z]+) *")
    terms = term.findall(time)
    if terms and not term.sub("", time) and all(
            unit in TIME_UNITS for _, unit in terms):
        total = sum(float(count) * TIME_UNITS[unit] for count, unit in terms)
        if total <= MAX_SECONDS:
            return total
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a time like 90, 5m or 1h30m, up to {MAX_SECONDS} "
        "seconds")


class PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(version_line())
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Has --version, and answers a misspelt flag with the nearest one."""

    # This text follows the message about an argument that resembles no flag.
    advice = ""

    def __init__(self, name: str, description: str | None = None,
                 usage: str | None = None, epilog: str | None = None) -> None:
        super().__init__(name, usage, description, epilog)
        self.add_argument("--version", action=PrintVersion, nargs=0,
                          default=argparse.SUPPRESS,
                          help="print the version and exit")

    def parse(self, args: list[str]) -> argparse.Namespace:
        parsed, unknown = self.parse_known_intermixed_args(args)
        if unknown:
            self.refuse(unknown[0])
        return parsed

    def refuse(self, argument: str) -> NoReturn:
        flags = re.findall(r"^  (?:-\w, )?--([\w-]+)", self.format_help(),
                           re.M)
        flag = nearest(argument.lstrip("-").partition("=")[0], flags)
        if flag and argument.startswith("-"):
            self.error(f"unknown argument '{argument}': did you mean "
                       f"'--{flag}'?")
        self.error(f"unknown argument '{argument}'{self.advice}")


def version_line() -> str:
    return f"sdxi {version()}"
