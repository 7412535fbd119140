# SPDX-License-Identifier: MIT
"""The report for a program to read: JSON, and JUnit's XML."""

import json
from collections.abc import Sequence
from xml.etree import ElementTree

from ..files import version
from .bugs import Bug
from .report import Report, evidence
from .results import Outcome
from .summary import Case
from .text import printable

SUITE = "sdxi-check"


def bug_as_json(bug: Bug, report: Report) -> dict[str, object]:
    symptom = bug.symptom
    return {
        "id": bug.id, "title": symptom.title,
        "promise": symptom.promise.text, "source": symptom.promise.source,
        "happened": symptom.happened, "evidence": dict(evidence(bug)),
        "scenarios": bug.scenarios(),
        "effects": [{"id": effect.id, "happened": effect.symptom.happened,
                     "scenarios": effect.scenarios()}
                    for effect in bug.effects],
        "seconds": round(min(run.ended for run in bug.seen_in), 1),
        "command": report.command(bug) if bug.again else None}


def as_json(report: Report) -> bytes:
    summary = report.summary

    def listed(bugs: Sequence[Bug]) -> list[dict[str, object]]:
        return [bug_as_json(bug, report) for bug in bugs]

    return json.dumps({
        "version": version(), "status": summary.status(),
        "summary": report.last_line(), "seconds": round(report.seconds, 1),
        "bugs": listed(summary.bugs), "known_bugs": listed(summary.known_bugs),
        "warnings": listed(summary.warnings),
        "scenarios": [{
            "name": case.name, "outcome": case.outcome,
            "reason": case.worst.reason, "runs": len(case.runs),
            "bugs": [bug.id for bug in case.bugs],
            "seconds": round(case.seconds, 1)} for case in summary.cases],
    }, indent=2).encode() + b"\n"


def add_case(suite: ElementTree.Element, case: Case, report: Report) -> None:
    group, _, name = case.name.partition("/")
    element = ElementTree.SubElement(suite, "testcase", classname=group,
                                     name=name, time=f"{case.seconds:.3f}")

    def add(tag: str, message: str, text: str = "") -> None:
        ElementTree.SubElement(element, tag, message=printable(
            message.partition("\n")[0])).text = printable(text)

    if case.bugs:
        add("failure", "; ".join(bug.symptom.title for bug in case.bugs),
            "\n\n".join(f"{bug.id}\n{report.entry(bug)}" for bug in case.bugs))
    elif error := case.error:
        add("error", error.reason, error.reason)
    elif case.worst.outcome is not Outcome.PASSED:
        add("skipped", ": ".join(filter(None, (case.outcome,
                                               case.worst.reason))))


def as_junit(report: Report) -> bytes:
    summary = report.summary
    top = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(top, "testsuite", name=SUITE)
    for case in summary.cases:
        add_case(suite, case, report)
    # A CI system must not show a check with no verdict as green.
    if (not summary.bugs and summary.obstacle()
            and suite.find("*/error") is None):
        ElementTree.SubElement(
            ElementTree.SubElement(suite, "testcase", classname="check",
                                   name="verdict"),
            "error", message=summary.obstacle())
    for element in top, suite:
        element.attrib |= {
            "tests": str(len(suite)), "time": f"{report.seconds:.3f}",
            **{name: str(len(suite.findall(f"*/{tag}"))) for name, tag in (
                ("failures", "failure"), ("errors", "error"),
                ("skipped", "skipped"))}}
    ElementTree.indent(top)
    return bytes(ElementTree.tostring(top, "utf-8", xml_declaration=True)
                 + b"\n")
