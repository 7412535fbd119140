# SPDX-License-Identifier: MIT
"""Run scripts/check on each mutant, and say how many bugs it finds."""

import json
import resource
import statistics
import subprocess
import time
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import files
from ..arguments import Parser
from ..build import cache
from ..messages import Failure, say, tail
from . import mutants, tap
from .mutants import Mutant

DRIVERS = ("sdxi", "minidma")
REQUIRED_PERCENT = 95


@dataclass
class Trial:
    """What scripts/check has made of one mutant."""

    name: str
    # This hash of the mutant's files tells whether a saved trial still counts.
    source: str
    # These are the first bug that was reported and its scenario, if any.
    bug: str
    scenario: str
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        verdict = f"{self.bug} in {self.scenario}" if self.bug else "missed"
        return f"{self.name}: {verdict}, after {self.seconds:.0f} s"


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def find_bugs(driver: str, source: files.Snapshot,
              options: list[str]) -> list[dict[str, Any]]:
    """The entries of the report that scripts/check makes of these files."""
    with (mutants.laid_out(driver, source) as folder,
          TemporaryDirectory() as scratch):
        report = Path(scratch, "report.json")
        log = cache.new_log("mutant")
        command = [str(files.SCRIPTS / "check"), f"--module={folder}",
                   f"--json={report}", "--fail-fast", *options]
        with log.open("w") as out, subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out,
                stderr=out) as check:
            try:
                check.wait()
            finally:
                check.terminate()
        if check.returncode not in (0, 1):
            raise Failure("scripts/check could not run:\n"
                          f"{tail(log.read_text(), 30)}\nIts output is {log}")
        return list(json.loads(report.read_text())["bugs"])


def run_trial(mutant: Mutant, options: list[str]) -> Trial:
    source = mutant.source()
    start, cpu_start = time.monotonic(), children_cpu_seconds()
    bugs = find_bugs(mutant.driver, source, options)
    return Trial(mutant.name, mutant.digest(),
                 bugs[0]["id"] if bugs else "",
                 bugs[0]["scenarios"][0] if bugs else "",
                 time.monotonic() - start, children_cpu_seconds() - cpu_start)


def rule_out_false_alarms(trials: list[Trial], options: list[str]) -> None:
    """Require the correct drivers to pass each scenario that found a bug."""
    for driver in DRIVERS:
        only = sorted({f"--only={trial.scenario}" for trial in trials
                       if trial.bug and trial.name.startswith(f"{driver}/")})
        if not only:
            continue
        # A check gives no verdict unless the driver supports some scenario.
        if bugs := find_bugs(driver, mutants.correct_source(driver),
                             [*options, *only, "--only=basic/copy"]):
            raise Failure(f"the score does not count, since {driver} fails "
                          f"with no bug planted: {bugs[0]['title']}", 1)


def summarise(trials: list[Trial]) -> bool:
    """Print the score, and return whether it is high enough."""
    found = [trial for trial in trials if trial.bug]
    missed = [trial.name for trial in trials if not trial.bug]
    tap.comment(f"Missed: {', '.join(missed) or 'none'}")
    if found:
        wall = statistics.median(trial.seconds for trial in found)
        cpu = statistics.median(trial.cpu_seconds for trial in found)
        tap.comment(f"Median time to a finding, with the build: {wall:.0f} s, "
                    f"and {cpu:.0f} s of CPU")
    enough = 100 * len(found) >= REQUIRED_PERCENT * len(trials)
    print(f"1..1\n{'ok' if enough else 'not ok'} 1 - found {len(found)} of "
          f"{len(trials)} mutants")
    return enough


def load_trials(path: Path | None) -> dict[str, Trial]:
    lines = path.read_text().splitlines() if path and path.exists() else []
    try:
        trials = [Trial(**json.loads(line)) for line in lines]
    except (ValueError, TypeError) as error:
        raise Failure(f"{path} is not a file of results: {error}", 2)
    return {trial.source: trial for trial in trials}


def main(args: list[str]) -> int:
    parser = Parser("launch mutants", description=__doc__,
                    epilog="What follows -- is passed to scripts/check.")
    parser.add_argument("patterns", nargs="*", metavar="DRIVER/KIND/NAME",
                        help="the mutants; * matches anything (default: all)")
    parser.add_argument("--list", action="store_true",
                        help="describe the mutants, and run none")
    parser.add_argument("--results", type=Path, metavar="FILE",
                        help="add each result to this file, and skip the "
                        "mutants that it has")
    end = args.index("--") if "--" in args else len(args)
    parsed, options = parser.parse(args[:end]), args[end + 1:]

    known = [each for driver in DRIVERS for each in mutants.of_driver(driver)]
    chosen: dict[str, Mutant] = {}
    for pattern in parsed.patterns or ["*"]:
        matches = {m.name: m for m in known if fnmatch(m.name, pattern)}
        if not matches:
            parser.error(f"no mutant is named '{pattern}': see --list")
        chosen |= matches
    if parsed.list:
        print(*(f"{m.name}: {m.bug}" for m in chosen.values()), sep="\n")
        return 0

    saved = load_trials(parsed.results)
    trials = []
    for number, mutant in enumerate(chosen.values(), 1):
        if not (trial := saved.get(mutant.digest())):
            trial = run_trial(mutant, options)
            if parsed.results:
                with parsed.results.open("a") as results:
                    print(json.dumps(asdict(trial)), file=results)
        say(f"{number}/{len(chosen)} {trial}")
        trials.append(trial)
    rule_out_false_alarms(trials, options)
    return 0 if summarise(trials) else 1
