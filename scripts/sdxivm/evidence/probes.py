# SPDX-License-Identifier: MIT
"""Notice on the kernel's console that a driver has not taken a function."""

import errno
import re
from collections.abc import Callable

from .kernel_reports import message_of

ADDRESS = r"(?P<address>[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])"
FAILED = (
    re.compile(rf"{ADDRESS}: probe with driver (?P<driver>\S+) failed with "
               r"error -(?P<code>\d{1,4})$"),
    # Linux has used these words until 6.8.
    re.compile(rf"(?P<driver>\S+): probe of {ADDRESS} failed with "
               r"error -(?P<code>\d{1,4})$"))
# The kernel is silent about some errors, so scripts/guest/init says this.
UNBOUND = re.compile(rf"init: no driver has taken {ADDRESS}$")
FROM_DRIVER = re.compile(rf"(?P<driver>\S+) {ADDRESS}: (?P<text>.*)")
MAX_FAILURES = 32


class Probes:
    def __init__(self, announce: Callable[[str], None]) -> None:
        """announce() gets the text of each new failure."""
        self.announce = announce
        self.failures: list[str] = []
        # This holds the last message about a device, which may say why.
        self.last: re.Match[str] | None = None

    def take(self, line: str) -> None:
        message = message_of(line) or ""
        if match := FAILED[0].search(message) or FAILED[1].match(message):
            code = int(match["code"])
            self.add(f"the probe of {match['address']} by {match['driver']} "
                     f"failed with -{errno.errorcode.get(code, code)}"
                     + self.reason(match["address"], match["driver"]))
        elif match := UNBOUND.match(message):
            if not any(match["address"] in each for each in self.failures):
                self.add(f"no driver has taken {match['address']}: its probe "
                         "returned -ENODEV, -ENXIO or -EPROBE_DEFER")
        elif match := FROM_DRIVER.match(message):
            self.last = match

    def reason(self, address: str, driver: str) -> str:
        last, self.last = self.last, None
        if last and (last["address"], last["driver"]) == (address, driver):
            return f", after \"{last['text']}\""
        return ""

    def add(self, failure: str) -> None:
        if failure not in self.failures and len(self.failures) < MAX_FAILURES:
            self.failures.append(failure)
            self.announce(f"sdxi: {failure}")
