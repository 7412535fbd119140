# SPDX-License-Identifier: MIT
"""scripts/test: build what the chosen tests need, run them, and count."""

import argparse
import json
import os
import re
import subprocess
from collections import Counter
from contextlib import chdir
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from . import cache, guest_test, host, options, programs, qemu, sources, tap, vm
from .files import ROOT
from .messages import Failure, say, tail
from .steps import JOBS, Step, environment

# Run only when named.
SLOW_SUITE = "soak"
FAILURE_LINES = 200


@dataclass
class Test:
    name: str
    suites: list[str]
    command: list[str]
    targets: list[str]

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
    for pattern in patterns:
        if not any(test.is_named(pattern) for test in tests):
            suites = {suite for test in tests for suite in test.suites}
            raise Failure(f"no suite or test is named '{pattern}'. The suites "
                          f"are: {' '.join(sorted(suites - {''}))}", 2)
    return [test for test in tests if any(map(test.is_named, patterns))]


def build_for(test: Test) -> None:
    """Do the long builds here, where they show progress and no clock runs."""
    match test.command[1:]:
        case ["guest-test", script]:
            with chdir(ROOT):
                for boot in guest_test.boots(Path(script)):
                    vm.build(options.parse(boot))
        case ["qtest", *args]:
            qemu.binary(asan="--asan" in args)
            qemu.qtest()
    if "scripts" in test.suites:
        vm.build(options.parse([]))


def prepare(patterns: list[str]) -> list[Test]:
    folder = programs.build_folder()
    sources.python_tools()
    with cache.lock(programs.lock_name()):
        step = Step("building the tests", "tests")
        # Afresh, since meson finds some tests by listing their folder.
        programs.configure(step, again=True)
        tests = choose(known_tests(folder), patterns)
        if targets := {name for test in tests for name in test.targets}:
            step.run(["ninja", JOBS, *sorted(targets)], folder,
                     sources.python_tools())
    return tests


def tally(log: Path, verbose: bool) -> Counter[str]:
    """Count the results in meson's log, and show those that failed."""
    total: Counter[str] = Counter()
    for test in map(json.loads, log.read_text().splitlines()):
        stdout = test.get("stdout") or ""
        counts = tap.count(stdout)
        if test["result"] == "SKIP":
            counts["skipped"] = counts["skipped"] or 1
        elif test["result"] != "OK":
            counts["failed"] = counts["failed"] or 1
        elif not counts:
            counts["passed"] = 1
        total += counts
        if counts["failed"] and not verbose:
            print(f"\n=== {test['name']}: {test['result']}")
            shown = re.sub(r"(?m)^(# )?ok .*\n", "", stdout)
            for text in shown, test.get("stderr") or "":
                print(tail(text, FAILURE_LINES))
    return total


def run(tests: list[Test], verbose: bool) -> Counter[str]:
    folder = programs.build_folder()
    name = f"run-{os.getpid()}"
    log = folder / "meson-logs" / f"{name}.json"
    log.unlink(missing_ok=True)
    # meson takes a test's name, and a colon, to start with its project's.
    command = ["meson", "test", "-C", str(folder), "--no-rebuild",
               f"--logbase={name}", *(["--verbose"] if verbose else []),
               *(f"sdxi:{test.name}" for test in tests)]
    env = {**os.environ, "PATH": environment()["PATH"],
           **sources.python_tools(), "PYTHONDONTWRITEBYTECODE": "1"}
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


def main(args: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "scripts/test", description="Run the tests. See docs/testing.md.")
    parser.add_argument("names", nargs="*", metavar="SUITE[/TEST]",
                        help="what to run; * matches anything (default: all)")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="show the output of every test")
    parser.add_argument("--list", action="store_true",
                        help="name the tests, and run none")
    parsed = parser.parse_args(args)

    host.prepare(testing=True)
    tests = prepare(parsed.names)
    if parsed.list:
        for test in tests:
            print(f"{test.suites[0]}/{test.name}".lstrip("/"))
        return 0
    for test in tests:
        build_for(test)
    counts = run(tests, parsed.verbose)
    if counts["skipped"]:
        say(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0
