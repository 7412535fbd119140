# SPDX-License-Identifier: MIT
"""What scripts/check makes of its runs: bugs, verdicts and reports."""

import json
import shlex
from dataclasses import replace
from xml.etree import ElementTree

from check_fakes import PROMISE, ran, scenario, symptom
from harness import Case
from sdxivm.check import coverage, exports, known, options
from sdxivm.check.report import Report
from sdxivm.check.results import Job, Outcome, Phase, Result
from sdxivm.check.summary import Summary
from sdxivm.check.symptoms import Describer
from sdxivm.check.transcript import Transcript
from sdxivm.evidence.hang import Hang, Task
from sdxivm.evidence.kernel_reports import KernelReports
from sdxivm.evidence.symbols import Symbols
from sdxivm.messages import Failure


def summary(*results, expected=known.Known()):
    return Summary(results, expected)


def without_verdict(name, outcome, reason="no", **more):
    return Result(Job(scenario(name), 1), outcome, reason, **more)


def causes(*results):
    return {bug.id: [effect.id for effect in bug.effects]
            for bug in summary(*results).bugs}


class Bugs(Case):
    def test_one_cause_in_ten_scenarios_is_one_bug(self):
        [bug] = summary(*(ran(f"a/{n}", "broken:data", "kernel:kasan:f")
                          for n in range(10))).bugs
        self.assertEqual(bug.id, "kernel:kasan:f")
        self.assertEqual(len(bug.scenarios()), 10)
        self.assertEqual([each.id for each in bug.effects], ["broken:data"])

    def test_a_symptom_that_also_comes_alone_is_a_bug_of_its_own(self):
        self.assertEqual(
            causes(ran("a/1", "finding:x", "broken:data"),
                   ran("a/2", "broken:data")),
            {"finding:x": [], "broken:data": []})

    def test_a_mistake_in_every_run_hides_no_other(self):
        at_probe = symptom("finding:x", Phase.LOAD)
        self.assertEqual(len(causes(ran("a/1", at_probe, "broken:data"))), 2)
        self.assertEqual(len(causes(
            ran("a/0", "finding:x", "broken:ends"),
            *(ran(f"b/{n}", "finding:x") for n in range(9)))), 2)

    def test_a_missing_fence_explains_even_rare_wrong_data(self):
        cause = "finding:missing-fence"
        self.assertEqual(
            causes(ran("a/0", cause, "broken:data"),
                   *(ran(f"b/{n}", cause) for n in range(9))),
            {cause: ["broken:data"]})

    def test_a_broken_promise_explains_a_rarer_one_that_it_implies(self):
        effect = replace(symptom("broken:unloads"),
                         promise=replace(PROMISE, follows=("ends",)))
        once = ran("a/1", "broken:ends"), ran("b/1", effect)
        self.assertEqual(causes(*once), {"broken:ends": ["broken:unloads"]})
        self.assertEqual(len(causes(*once, ran("b/2", effect))), 2)

    def test_the_example_is_the_run_with_the_fewest_symptoms(self):
        [bug] = summary(ran("a/1", "kernel:oops:f", "hang:f"),
                        ran("a/2", "kernel:oops:f")).bugs
        self.assertEqual(bug.result.name, "a/2")


class Verdicts(Case):
    def test_what_is_not_supported_does_not_fail(self):
        self.assertEqual(summary(ran("a/1"), without_verdict(
            "a/2", Outcome.UNSUPPORTED, started=True)).status(), 0)

    def test_a_check_that_has_shown_nothing_is_no_pass(self):
        idle = without_verdict("a/1", Outcome.PASSED, started=True)
        lacking = without_verdict("a/2", Outcome.UNSUPPORTED, started=True)
        for why, results in {
                "nothing could be tried": [],
                "never bound": [without_verdict("a/1", Outcome.UNSUPPORTED)],
                "be tried": [lacking],
                "moved no data": [idle, lacking],
                "not every": [ran("a/1"),
                              without_verdict("a/2", Outcome.ERROR)]}.items():
            with self.subTest(why):
                self.assertEqual(summary(*results).status(), 125)
                self.assertIn(why, summary(*results).obstacle())

    def test_a_bug_outweighs_a_scenario_that_could_not_run(self):
        self.assertEqual(summary(ran("a/1", "hang:f"), without_verdict(
            "a/2", Outcome.ERROR)).status(), 1)


class KnownFailures(Case):
    def read(self, text):
        return known.read(self.write("known", text), ["a/1", "a/2", "b/1"])

    def test_only_a_new_bug_fails(self):
        expected = self.read("\ufeff# Old\r\nkernel:oops:*  a  # crash\r\n")
        old = ran("a/1", "kernel:oops:f", "broken:data")
        self.assertEqual(summary(old, expected=expected).status(), 0)
        for new in ran("b/1", "kernel:oops:f"), ran("a/2", "hang:f"):
            [bug] = summary(old, new, expected=expected).bugs
            self.assertEqual(bug.scenarios(), [new.name])

    def test_an_entry_that_has_been_fixed_is_pointed_out(self):
        done = summary(ran("a/1"), expected=self.read("a/1\nb/1\n"))
        self.assertEqual(list(map(str, done.stale_entries)), ["a/1"])
        self.assertEqual(done.status(), 0)

    def test_a_mistake_in_the_file_is_named(self):
        with self.assertRaisesRegex(Failure, r"known:2: .*mean 'b/1'"):
            self.read("\nbb/1\n")


class Formats(Case):
    def report(self, *results):
        done = summary(*results)
        for bug in done.bugs:
            bug.again = ["--only", bug.result.name]
        module = self.write("my driver/a.c", "").parent
        return Report(done, options.parse(
            ["--module", str(module), "--qemu", "-m 1G", "-j3", "--", "t",
             "a b"]), 61)

    def test_the_command_for_a_bug_checks_the_same_thing(self):
        report = self.report(ran("a/1", "broken:data"))
        again = options.parse(
            shlex.split(report.command(report.summary.bugs[0]))[1:])
        self.assertEqual(again.only, ["a/1"])
        for name in "modules", "qemu", "command":
            self.assertEqual(getattr(again, name),
                             getattr(report.options, name))

    def test_each_format_has_every_scenario_and_keeps_text_as_text(self):
        report = self.report(
            ran("a/1"), ran("a/1"),
            ran("a/2@x", symptom("hang:f", happened="<b>&\x1b[2J\0")),
            without_verdict("b/1", Outcome.UNSUPPORTED, "no fills"),
            without_verdict("b/2", Outcome.ERROR, "no room\nat all"))
        for text in (PROMISE.text, PROMISE.source, "b/1: no fills",
                     r"<b>&\x1b[2J\x00", "FAIL: 1 bug. 4 scenarios in 1:01"):
            self.assertIn(text, report.text())

        top = ElementTree.fromstring(exports.as_junit(report))
        self.assertEqual(
            {(case.get("classname"), case.get("name")):
             [child.tag for child in case] for case in top.iter("testcase")},
            {("a", "1"): [], ("a", "2@x"): ["failure"],
             ("b", "1"): ["skipped"], ("b", "2"): ["error"]})
        self.assertEqual([top.get(name) for name in (
            "tests", "failures", "errors", "skipped")], ["4", "1", "1", "1"])

        data = json.loads(exports.as_json(report))
        self.assertEqual(data["status"], 1)
        self.assertEqual(data["bugs"][0]["scenarios"], ["a/2@x"])
        self.assertEqual([each["runs"] for each in data["scenarios"]],
                         [2, 1, 1, 1])

    def test_junit_is_not_green_without_a_verdict(self):
        top = ElementTree.fromstring(exports.as_junit(self.report(
            without_verdict("a/1", Outcome.UNSUPPORTED))))
        self.assertEqual(top.get("errors"), "1")

    def test_lines_that_never_ran_are_given_as_ranges(self):
        self.assertEqual(coverage.ranges({3: 0, 7: 0, 8: 2, 9: 0}),
                         ["3-7", "9"])


class Symptoms(Case):
    describe = Describer(Symbols(), ["mine"], {"no-leak": PROMISE})

    def kernel_id(self, *lines):
        reports = KernelReports(Symbols())
        for line in lines:
            reports.take(f"[    1.000000] {line}")
        return self.describe.kernel_report(reports.all()[0], Phase.RUN).id

    def hang_id(self, *tasks):
        hang = Hang([], [
            Task("t", 9, state, True, [f"{name}+0x1/0x9 [{module}]"
                                       for name, module in frames])
            for state, *frames in tasks], [])
        return self.describe.hang(hang, "idle", Phase.UNLOAD).id

    def test_a_use_after_free_is_known_by_who_freed(self):
        for user in "poll", "irq":
            self.assertEqual(self.kernel_id(
                f"BUG: KASAN: slab-use-after-free in {user}+0x1/0x9 [mine]",
                "Freed by task 7:", "kfree+0x1/0x9", "stop+0x1/0x9 [mine]"),
                "kernel:use-after-free:stop")

    def test_a_warning_is_known_without_its_line(self):
        self.assertEqual(self.kernel_id(
            "WARNING: mm/a.c:12 at b+0x1/0x9, CPU#0: sh/7",
            "step+0x1/0x9 [sdxi_check]", "remove.cold+0x1/0x9 [mine]"),
            "kernel:warning:remove")
        self.assertEqual(
            self.kernel_id("WARNING: mm/a.c:12 at b+0x1/0x9, CPU#0: sh/7"),
            "kernel:warning:b")

    def test_a_hang_is_known_by_the_drivers_function(self):
        client = "blocked", ("await", "sdxi_check")
        stack = ("wait", "mine"), ("remove", "mine")
        self.assertEqual(self.hang_id(client), "hang:unload")
        self.assertEqual(self.hang_id(client, ("blocked", *stack)),
                         "hang:wait")
        self.assertEqual(self.hang_id(("running on CPU 0", *stack)),
                         "hang:remove")

    def test_a_verdict_is_seen_after_an_unfinished_line(self):
        transcript = Transcript()
        transcript.add("sdxi-check: phase unload")
        transcript.add("50%sdxi-check: broken no-leak At get+0x1/0x9 [mine].")
        self.assertEqual(list(transcript.output), ["50%"])
        found = self.describe.breach(transcript.breaches[0], scenario("a/1"))
        self.assertEqual((found.id, found.phase),
                         ("broken:no-leak:get", Phase.UNLOAD))
