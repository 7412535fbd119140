# SPDX-License-Identifier: MIT
"""The report for a person to read."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..files import command_name
from .bugs import Bug
from .options import Options
from .results import Outcome, Phase
from .summary import Summary
from .text import clock, counted, printable, sentence

WIDTH = 100
LABEL_WIDTH = 14
NAMES_SHOWN = 4


def paragraph(label: str, text: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=f"  {label}".ljust(LABEL_WIDTH),
        subsequent_indent=" " * LABEL_WIDTH, break_long_words=False,
        break_on_hyphens=False)


def block(heading: str, text: str) -> str:
    return f"  {heading}:\n{textwrap.indent(text, '    ')}"


def some_of(names: Sequence[str]) -> str:
    if len(names) <= NAMES_SHOWN + 1:
        return ", ".join(names)
    return (f"{', '.join(names[:NAMES_SHOWN])} and "
            f"{len(names) - NAMES_SHOWN} more")


def evidence(bug: Bug) -> list[tuple[str, str]]:
    return [*bug.symptom.evidence, *bug.result.evidence]


@dataclass(frozen=True)
class Report:
    summary: Summary
    options: Options
    seconds: float

    def command(self, bug: Bug) -> str:
        """The command that shows a bug again."""
        command = self.options.command
        return shlex.join((command_name("check"), *self.options.subject(),
                           *bug.again, *(["--", *command] if command else [])))

    def entry(self, bug: Bug) -> str:
        symptom, result = bug.symptom, bug.result
        scenario = result.job.scenario
        where = scenario.name
        if symptom.phase is not Phase.RUN:
            where += f", while {symptom.phase.value}"
        if machine := str(scenario.machine.with_seed(result.job.seed)):
            where += f", with {machine}"
        others = [name for name in bug.scenarios() if name != result.name]
        lines = [paragraph(label, text) for label, text in (
            ("Promised:", symptom.promise.text),
            ("Written in:", symptom.promise.source),
            ("Happened:", sentence(symptom.happened)),
            ("Scenario:", f"{where}. {scenario.description}"),
            ("Also in:", some_of(others)),
            *(("With it:", f"{sentence(effect.symptom.happened)} "
               f"[{effect.id}, in {some_of(effect.scenarios())}]")
              for effect in bug.effects)) if text]
        lines += [block(*piece) for piece in evidence(bug)]
        if result.console:
            lines.append("  Console:".ljust(LABEL_WIDTH) + str(result.console))
        if bug.again:
            lines.append("  Again:".ljust(LABEL_WIDTH) + self.command(bug))
        return printable("\n".join(lines))

    def reasons(self, outcome: Outcome) -> Iterator[str]:
        """Each reason for an outcome once, with the scenarios that give it."""
        names: dict[str, list[str]] = {}
        for case in self.summary.cases:
            run = case.error if outcome is Outcome.ERROR else case.worst
            if run and run.outcome is outcome:
                names.setdefault(run.reason, []).append(case.name)
        for reason, each in names.items():
            first, *rest = reason.splitlines() or [""]
            yield "\n    ".join((f"{some_of(each)}: {first}", *rest))

    def lists(self) -> dict[str, list[str]]:
        summary = self.summary
        return {
            "Warnings, which do not fail the check": [
                f"{sentence(bug.symptom.happened)} [{bug.id}, in "
                f"{some_of(bug.scenarios())}]" for bug in summary.warnings],
            "Known bugs": [f"{bug.id}, in {some_of(bug.scenarios())}"
                           for bug in summary.known_bugs],
            "Known failures that did not show": list(
                map(str, summary.stale_entries)),
            **{outcome.value.capitalize(): list(self.reasons(outcome))
               for outcome in (Outcome.UNSUPPORTED, Outcome.NOT_RUN,
                               Outcome.ERROR)}}

    def last_line(self) -> str:
        summary = self.summary
        if summary.bugs:
            verdict = f"FAIL: {counted(len(summary.bugs), 'bug')}"
        elif obstacle := summary.obstacle():
            verdict = f"NO VERDICT: {obstacle}"
        else:
            verdict = "PASS"
        counts = ", ".join(f"{count} {outcome}" for outcome, count
                           in summary.counts().most_common())
        runs = sum(result.outcome is not Outcome.NOT_RUN
                   for result in summary.results)
        if runs > len(summary.cases):
            counts += f" ({runs} runs)"
        return (f"{verdict}. {counted(len(summary.cases), 'scenario')} in "
                f"{clock(self.seconds)}: {counts or 'none ran'}")

    def text(self) -> str:
        bugs = self.summary.bugs
        parts = ["\n  ".join((f"{heading}:", *lines))
                 for heading, lines in self.lists().items() if lines]
        parts += [f"Bug {number} of {len(bugs)}: {bug.symptom.title} "
                  f"[{bug.id}]\n{self.entry(bug)}"
                  for number, bug in enumerate(bugs, start=1)]
        return printable("\n\n".join((*parts, self.last_line()))) + "\n"
