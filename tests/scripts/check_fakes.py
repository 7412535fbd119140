# SPDX-License-Identifier: MIT
"""Scenarios, results and workers for testing scripts/check with no guest."""

from contextlib import closing

from sdxivm.check import options
from sdxivm.check.known import Known
from sdxivm.check.pool import Pool
from sdxivm.check.progress import Progress
from sdxivm.check.results import Job, Kind, Outcome, Phase, Result, Symptom
from sdxivm.check.scenarios import Promise, Scenario
from sdxivm.check.suite import Suite

PROMISE = Promise("Copies arrive.", "provider.rst")


def scenario(name, **more):
    return Scenario(name, "It copies.", PROMISE, ("true",), **more)


def symptom(name, phase=Phase.RUN, happened="It went wrong"):
    return Symptom(name, Kind[name.partition(":")[0].upper()], f"title {name}",
                   PROMISE, happened, (("Kernel report", happened),), phase)


def ran(job, *symptoms):
    """A run that has these symptoms, or else has passed."""
    if isinstance(job, str):
        job = Job(scenario(job), 1)
    found = [symptom(each) if isinstance(each, str) else each
             for each in symptoms]
    return Result(job, Outcome.FAILED if found else Outcome.PASSED,
                  symptoms=found, started=True, moved_data=True)


class Worker:
    """Answers each job with what a function makes of it."""

    is_resting = False

    def __init__(self, answer):
        self.run = answer

    def suits(self, job):
        return False

    def has_guest(self):
        return False

    def cancel(self):
        pass

    def close(self):
        pass


class Silent(Progress):
    def say(self, line):
        pass


def suite(case, answer, *args):
    """A suite that runs one job at a time, and ends with the test."""
    pool = case.enterContext(closing(
        Pool(1, lambda: Worker(answer), lambda running: None)))
    return Suite(options.parse(list(args)), Known(), pool, Silent(False))
