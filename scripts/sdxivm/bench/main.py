# SPDX-License-Identifier: MIT
"""Measure each figure beside its baseline, and check the bytes that moved."""

import argparse
import json
import os
import re
from dataclasses import asdict
from pathlib import Path

from ..arguments import Parser
from ..build import host
from ..messages import say, suggestion
from . import chart, figures, runs
from .figures import Result, amount


def parse(args: list[str]) -> argparse.Namespace:
    parser = Parser("scripts/bench", description=__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN",
                        help=f"only these: {', '.join(runs.RUNS)}")
    parser.add_argument("--rounds", type=int, default=9, metavar="N",
                        help="samples of each figure, from 1 to 100 (9)")
    parser.add_argument("--json", action="store_true",
                        help="print JSON, with every sample")
    parser.add_argument("--svg", type=Path, metavar="FILE",
                        help="also draw rate against size")
    options = parser.parse(args)
    options.runs = [run.lower() for run in options.runs]
    if unknown := set(options.runs) - set(runs.RUNS):
        parser.error(f"there is no run named {min(unknown)}: "
                     + suggestion(min(unknown), runs.RUNS))
    if not 1 <= options.rounds <= 100:
        parser.error("--rounds must be from 1 to 100")
    # The host's memcpy is the baseline of a user context too.
    chosen = set(options.runs)
    if "user" in chosen:
        chosen.add("copy")
    options.runs = [run for run in runs.RUNS
                    if run in chosen or not chosen]
    if options.svg and not {"copy", "dmatest"} & set(options.runs):
        parser.error("--svg needs the run copy, user or dmatest")
    return options


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)",
                      Path("/proc/cpuinfo").read_text(), re.M)
    return (f"{model[1] if model else 'unknown'}, "
            f"{len(os.sched_getaffinity(0))} cores")


def row(result: Result) -> list[str]:
    unit = "x" if result.baseline else result.unit
    verdict = {True: " met", False: " MISSED", None: ""}[result.met]
    return [
        result.work,
        amount(result.work_median, result.unit),
        f"{amount(result.baseline_median, result.unit)} ({result.baseline})"
        if result.baseline else "",
        amount(result.median, unit) if result.baseline else "",
        f"{amount(result.low, unit)} to {amount(result.high, unit)}",
        result.goal + verdict]


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for cells in rows[0], ["-" * width for width in widths], *rows[1:]:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")


def main(args: list[str]) -> int:
    options = parse(args)
    if options.svg:
        # A path that cannot be written must fail before the runs, not after.
        options.svg.open("a").close()
    host.prepare()
    samples: runs.Samples = {}
    for run in options.runs:
        say(f"measuring {run}")
        samples |= runs.RUNS[run](options.rounds)
    results = figures.results(samples)

    if options.json:
        print(json.dumps({"host": processor(), "rounds": options.rounds,
                          "figures": list(map(asdict, results)),
                          "samples": samples}, indent=2))
    else:
        print(f"{processor()}; guests under TCG. Medians of "
              f"{options.rounds}; the spread is their middle half.\n")
        print_table([["Work", "Result", "Baseline", "Ratio", "Spread", "Goal"],
                     *map(row, results)])
    if options.svg:
        options.svg.write_text(chart.draw(samples))
    return 0
