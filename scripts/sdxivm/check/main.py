# SPDX-License-Identifier: MIT
"""scripts/check: build what is missing, run the scenarios, and report."""

import secrets
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from ..messages import Failure, say, write_all
from ..run import layout
from . import command, exports, known, replay, scenarios
from .explore import NAME as EXPLORE_NAME
from .explore import Explorer
from .options import Options, parse, short
from .pool import Pool
from .progress import Progress
from .report import WIDTH, Report
from .results import Job, Outcome, Result
from .scenarios import Scenario
from .suite import Suite, plan, selection
from .summary import COULD_NOT_RUN, Summary
from .workbench import Workbench
from .worker import GuestWorker

NEW_SEEDS = 1_000_000


def show(text: str) -> None:
    write_all(1, text.encode(errors="replace"))


def listing(chosen: Sequence[Scenario]) -> str:
    width = max((len(each.name) for each in chosen), default=0)
    return "".join(
        f"{each.name:{width}}  " + textwrap.shorten(
            each.description, WIDTH, placeholder="...") + "\n"
        for each in chosen)


def choose(offered: Sequence[Scenario], options: Options) -> list[Scenario]:
    chosen = scenarios.select(offered, options.only)
    return scenarios.shard(chosen, *options.shard) if options.shard else chosen


def replay_jobs(options: Options, everything: Sequence[Scenario]) -> list[Job]:
    assert options.replay
    variants = scenarios.hardware_variants(everything)
    saved = replay.read(options.replay, variants)
    if options.seed is not None:
        saved = replace(saved, seed=options.seed)
    job = replace(saved.job(EXPLORE_NAME, variants), fresh=True)
    return [job] * (options.tries or saved.tries)


def replay_words(options: Options) -> list[str]:
    assert options.replay
    given = {"--replay": short(options.replay), "--seed": options.seed,
             "--tries": options.tries}
    return [word for flag, value in given.items() if value is not None
            for word in (flag, str(value))]


def explore(suite: Suite, everything: Sequence[Scenario]) -> Summary:
    options = suite.options
    assert options.explore
    seed = options.seed
    if seed is None:
        seed = secrets.randbelow(NEW_SEEDS)
    say(f"exploring with --seed {seed}")
    explorer = Explorer(suite, scenarios.hardware_variants(everything))
    explorer.search(f"{seed} {options.shard}", options.explore)
    summary = Summary(suite.results, suite.known)
    explorer.save(summary.bugs, options.explore)
    for bug in *summary.known_bugs, *summary.warnings:
        bug.again = ["--explore", f"{options.explore:g}", "--seed", str(seed)]
    return summary


def run_jobs(suite: Suite, jobs: Sequence[Job]) -> Summary:
    options = suite.options
    suite.run(jobs)
    summary = Summary(suite.results, suite.known)
    for bug in *summary.bugs, *summary.known_bugs, *summary.warnings:
        bug.again = (replay_words(options) if options.replay
                     else selection(bug.result.job))
    if not options.replay:
        suite.allow_for_races(summary.bugs)
    return summary


def report_so_far(suite: Suite) -> None:
    """Show the bugs that a check had found when a signal ended it."""
    summary = Summary(suite.results, suite.known, interrupted=True)
    if not suite.options.explore and not suite.options.replay:
        for bug in summary.bugs:
            bug.again = selection(bug.result.job)
    report = Report(summary, suite.options, suite.progress.seconds())
    save(report)
    show(report.text())


def save(report: Report) -> None:
    for path, render in ((report.options.json, exports.as_json),
                         (report.options.junit, exports.as_junit)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(render(report))


def build(options: Options, jobs: Sequence[Job]) -> Workbench:
    """If this fails, an earlier check's files must not pass for this one's."""
    try:
        return Workbench(options)
    except Failure as failure:
        if failure.status == COULD_NOT_RUN:
            save(Report(Summary([Result(job, Outcome.ERROR, str(failure))
                                 for job in jobs], known.Known()), options, 0))
        raise


def main(args: list[str]) -> int:
    options = parse(args)
    layout.warn_of_surprise(options.devices)
    everything = scenarios.load()
    own = command.scenarios(options, scenarios.hardware_variants(everything))
    chosen = choose(own if options.command else everything, options)
    if options.list_only:
        show(listing(chosen))
        return 0
    jobs = (replay_jobs(options, everything) if options.replay
            else plan(chosen, options))
    expected = known.Known()
    if options.known:
        expected = known.read(options.known, [
            EXPLORE_NAME, *(each.name for each in (*everything, *own))])

    bench = build(options, jobs)
    if options.build:
        return 0
    with ExitStack() as cleanup:
        progress = Progress(options.verbose)
        cleanup.callback(progress.draw, "")
        pool = cleanup.enter_context(closing(
            Pool(options.jobs, lambda: GuestWorker(bench), progress.tick)))
        suite = Suite(options, expected, pool, progress)
        try:
            summary = (explore(suite, everything) if options.explore
                       else run_jobs(suite, jobs))
        except SystemExit:
            cleanup.close()
            report_so_far(suite)
            raise
    report = Report(summary, options, progress.seconds())
    save(report)
    if bench.coverage:
        show(bench.coverage.save())
    show(report.text())
    return summary.status()
