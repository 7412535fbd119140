# SPDX-License-Identifier: MIT
"""Compose lists of steps at random. docs/scenarios.md has their language."""

from collections.abc import Callable
from random import Random

Steps = list[str]

LENGTH = 40
PAGE = 4096
MAX_BYTES_IN_A_STEP = 4 << 20


class Composer:
    """Each public method returns a few steps that belong together."""

    def __init__(self, random: Random) -> None:
        self.random = random
        # With few channels, the steps get in each other's way more often.
        self.channels = random.choice((1, 1, 2, 4))

    def _maybe(self, chance: float, word: str) -> list[str]:
        return [word] if self.random.random() < chance else []

    def _channel(self) -> list[str]:
        number = self.random.randrange(self.channels)
        return [f"chan={number}"] if number else []

    def _length(self) -> int:
        """Mostly short, and often next to a power of two."""
        random = self.random
        power: int = 1 << random.choice((*range(17), 12, 12, 12, 20, 21, 22))
        if random.random() < 0.5:
            return random.randint(1, power)
        return min(max(power + random.choice((-1, 0, 1)), 1),
                   MAX_BYTES_IN_A_STEP)

    def transfer(self) -> Steps:
        random, maybe = self.random, self._maybe
        channel, length = self._channel(), self._length()
        most = random.choice((1, 1, 4, 4, 4, 16, 16, 16, 100, 100, 1500))
        count = min(random.randint(1, most), MAX_BYTES_IN_A_STEP // length)
        words = [
            random.choice(("copy", "copy", "copy", "fill")), *channel,
            f"len={length}", *([f"count={count}"] if count > 1 else []),
            *maybe(0.3, f"src={random.randrange(PAGE)}"),
            *maybe(0.3, f"dst={random.randrange(PAGE)}"),
            *maybe(0.4, f"notify={random.choice(('last', 'poll'))}"),
            *maybe(0.15, "fence"), *maybe(0.15, "chain"),
            *maybe(0.05, "unsubmitted"), *maybe(0.1, "atomic"),
            *maybe(0.03, "abort"),
            *maybe(0.1, f"then={random.randint(1, 8)}")]
        return [" ".join(words), *maybe(0.7, " ".join(("issue", *channel)))]

    def call(self) -> Steps:
        verb = self.random.choice((
            "issue", "poll", "poll", "await", "await", "await busy", "recall",
            "interrupt", "pause"))
        return [" ".join((verb, *self._channel()))]

    def teardown(self) -> Steps:
        step = self.random.choice((
            "terminate", "terminate", "terminate async", "synchronize",
            "terminate async atomic", "collide", "close", "close busy"))
        return [" ".join((step, *self._channel()))]

    def stress(self) -> Steps:
        return [self.random.choice((
            " ".join(("stress", *self._channel(),
                      f"threads={self.random.randint(1, 3)}",
                      *self._maybe(0.3, "terminate"))),
            "advance", "calm", "calm"))]

    def fault(self) -> Steps:
        random = self.random
        nth = f"nth={random.choice((1, 1, 2, 3, 5, 17))}"
        return [random.choice((
            f"inject fail:op=COPY:{nth}", f"inject fail:op=COPY:{nth}",
            f"inject fatal:op=COPY:{nth}", f"inject hold:op=COPY:{nth}",
            f"inject drop-irq:{nth}", "lift", "works",
            f"inject delay:op=COPY:{nth}:time={random.choice((1, 20, 100))}ms",
            f"inject pcie-error:op=COPY:{nth}:severity="
            + random.choice(("correctable", "nonfatal", "fatal"))))]

    def behaviour(self) -> Steps:
        name = self.random.choice(("reorder", "worst-case"))
        value = self.random.choice(("off", str(self.random.randint(1, 99))))
        return [f"behave {name}={value}"]

    def upheaval(self) -> Steps:
        """A change to the function, with some work before it is undone."""
        first, *rest = self.random.choice((
            ("unbind", "bind"), ("unbind", "bind"), ("remove", "rescan"),
            ("reset",), ("reset",), ("suspend",), ("vfs 2", "vfs 0")))
        between = self.transfer() if self.random.random() < 0.5 else []
        if first == "vfs 2":
            last = f"chan={self.channels - 1}"
            between = [f"close {last}", f"open {last} vf=1", *self.transfer()]
        return [first, *between, *rest]


def compose(random: Random) -> Steps:
    composer = Composer(random)
    weights: dict[Callable[[], Steps], float] = {composer.transfer: 10}
    # Each list leaves some kinds of step out, so that the others get further.
    for kind, weight in ((composer.call, 6), (composer.teardown, 3),
                         (composer.stress, 1), (composer.fault, 4),
                         (composer.behaviour, 1), (composer.upheaval, 1)):
        if random.random() < 0.7:
            weights[kind] = weight
    steps: Steps = []
    while len(steps) < LENGTH:
        steps += random.choices(list(weights), list(weights.values()))[0]()
    return steps
