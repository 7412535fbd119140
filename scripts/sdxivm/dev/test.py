# SPDX-License-Identifier: MIT
"""scripts/test: build what the chosen tests need, run them, and count."""

import argparse
import json
import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from ..arguments import Parser
from ..build import cache, host, programs, sources
from ..build.steps import CORES, JOBS, Step, environment
from ..messages import Failure, say, tail
from . import tap, test_builds

# Run only when named.
SLOW_SUITE = "soak"
# "quick" stands for these: every check that needs no guest and is soon over,
# and one pass of the driver and of the library through a guest.
QUICK = ("unit", "client", "lint", "guest/dmatest", "guest/user-programs")
FAILURE_LINES = 200
# A guest has two vCPUs, but spends much of its life on one. So two tests may
# share two cores, where each runs at no less than half speed.
DEFAULT_JOBS = max(min(CORES, 2), CORES // 2)


@dataclass
class Test:
    name: str
    suites: list[str]
    command: list[str]
    targets: list[str]

    def __str__(self) -> str:
        return f"{self.suites[0]}/{self.name}".lstrip("/")

    def is_named(self, pattern: str) -> bool:
        names = [*self.suites, *(f"{s}/{self.name}" for s in self.suites)]
        return any(fnmatch(name, pattern) for name in (*names, self.name))


def known_tests(folder: Path) -> list[Test]:
    info = folder / "meson-info"
    outputs = {
        target["id"]: os.path.relpath(target["filename"][0], folder)
        for target in json.loads((info / "intro-targets.json").read_bytes())}
    return [Test(test["name"],
                 [suite.partition(":")[2] for suite in test["suite"]],
                 test["cmd"], [outputs[name] for name in test["depends"]])
            for test in json.loads((info / "intro-tests.json").read_bytes())]


def choose(tests: list[Test], patterns: list[str]) -> list[Test]:
    if not patterns:
        return [test for test in tests if SLOW_SUITE not in test.suites]
    patterns = [name for pattern in patterns
                for name in (QUICK if pattern == "quick" else [pattern])]
    for pattern in patterns:
        if not any(test.is_named(pattern) for test in tests):
            suites = {suite for test in tests for suite in test.suites}
            raise Failure(f"no suite or test is named '{pattern}'. The suites "
                          f"are: quick {' '.join(sorted(suites - {''}))}", 2)
    return [test for test in tests if any(map(test.is_named, patterns))]


def configured(patterns: list[str]) -> list[Test]:
    with cache.lock(programs.lock_name()):
        # Afresh, since meson finds some tests by listing their folder.
        programs.configure(Step("finding the tests", "tests"), again=True)
        return choose(known_tests(programs.build_folder()), patterns)


def compile_programs(tests: list[Test]) -> None:
    if targets := {name for test in tests for name in test.targets}:
        with cache.lock(programs.lock_name()):
            Step("building the tests", "tests").run(
                ["ninja", JOBS, *sorted(targets)], programs.build_folder(),
                sources.python_tools())


def built(tests: list[Test]) -> list[Test]:
    """Build for these tests, and return those that can run."""
    compile_programs(tests)
    needs = [test_builds.needs(test.command) for test in tests]
    failed = test_builds.failing([need for own in needs for need in own])
    return [test for test, own in zip(tests, needs) if failed.isdisjoint(own)]


def tally(log: Path, verbose: bool) -> Counter[str]:
    """Count the results in meson's log, and show those that failed."""
    total: Counter[str] = Counter()
    for test in map(json.loads, log.read_text().splitlines()):
        stdout = test.get("stdout") or ""
        counts = tap.count(stdout)
        if test["result"] != "OK":
            counts["failed"] = counts["failed"] or 1
        elif not counts:
            counts["passed"] = 1
        total += counts
        if counts["failed"] and not verbose:
            print(f"\n=== {test['name']}: {test['result']}")
            shown = re.sub(r"(?mi)^(# )?ok (?!.*# *SKIP).*\n", "", stdout)
            for text in shown, test.get("stderr") or "":
                print(tail(text, FAILURE_LINES))
    return total


def run(tests: list[Test], jobs: int, verbose: bool) -> Counter[str]:
    folder = programs.build_folder()
    name = f"run-{os.getpid()}"
    log = folder / "meson-logs" / f"{name}.json"
    log.unlink(missing_ok=True)
    # meson takes a test's name, and a colon, to start with its project's.
    command = ["meson", "test", "-C", str(folder), "--no-rebuild",
               f"--logbase={name}", f"--num-processes={jobs}",
               *(["--verbose"] if verbose else []),
               *(f"sdxi:{test.name}" for test in tests)]
    env = {**os.environ, "PATH": environment()["PATH"],
           **sources.python_tools(), "PYTHONDONTWRITEBYTECODE": "1",
           # What the tests need has been fetched, so none needs the archive.
           "SDXI_SNAPSHOT": "off"}
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as meson:
        try:
            meson.wait()
        finally:
            meson.terminate()
    if not log.exists():
        raise Failure("meson ran no test")
    counts = tally(log, verbose)
    if meson.returncode and not counts["failed"]:
        counts["failed"] = 1
    cache.prune(log.parent.glob("run-*"), keep=30, age=cache.DAY)
    return counts


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")
    return int(text)


def parse(args: list[str]) -> argparse.Namespace:
    parser = Parser(
        "scripts/test", description="Run the tests. See docs/testing.md.")
    parser.add_argument("names", nargs="*", metavar="SUITE[/TEST]",
                        help="what to run, or quick for a short selection; * "
                        f"matches anything (default: all but {SLOW_SUITE})")
    parser.add_argument("-j", "--jobs", type=positive, default=DEFAULT_JOBS,
                        help="tests to run at once (default: %(default)s)")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="show the output of every test")
    parser.add_argument("--list", action="store_true",
                        help="name the tests, and run none")
    return parser.parse(args)


def main(args: list[str]) -> int:
    parsed = parse(args)
    counts: Counter[str] = Counter()
    try:
        host.prepare("packages-test")
        tests = configured(parsed.names)
        if parsed.list:
            print(*tests, sep="\n")
            return 0
        ready = built(tests)
        if ready:
            counts = run(ready, parsed.jobs, parsed.verbose)
        for test in tests:
            if test not in ready:
                print(f"=== {test}: not run, since a build failed")
                counts["failed"] += 1
    except Failure as failure:
        if failure.status != Failure.STATUS:
            raise
        say(str(failure))
        counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0
