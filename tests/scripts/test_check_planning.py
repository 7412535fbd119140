# SPDX-License-Identifier: MIT
"""What scripts/check runs and for how long, tried with no guest."""

import itertools
import re
import threading
from contextlib import chdir, closing
from random import Random

from check_fakes import Worker, ran, scenario, suite
from harness import ROOT, Case
from sdxivm.check import command, explore, options, replay, scenarios, steps
from sdxivm.check.machines import DEFAULT, Machine
from sdxivm.check.pool import Pool
from sdxivm.check.results import Job, Outcome, Result
from sdxivm.check.suite import plan
from sdxivm.check.summary import Summary
from sdxivm.check.watchdog import Watchdog
from sdxivm.messages import Failure
from sdxivm.run import options as vm

CHECK = ROOT / "scripts/check"
VARIANTS = scenarios.hardware_variants(scenarios.load())


class CommandLine(Case):
    def listed(self, *args):
        return re.findall(r"^\S+", self.command(CHECK, "--list", *args).out,
                          re.M)

    def test_bad_usage_is_explained_before_anything_is_built(self):
        self.write("s", "copy\r\nawiat\r\n")
        for said, args in {
                "did you mean '--explore'": ["--explor", "5m"],
                "did you mean 'basic/copy'": ["--only", "basic/cpy"],
                "shards count from 1": ["--shard", "0/2"],
                "scripts/vm only": ["--gdb"],
                "not both": ["--explore", "1m", "--", "true"],
                "nothing to check": ["--no-driver"],
                "cannot write a file": ["--junit", "s/x.xml"],
                "'./gone' is not a file": ["--", "./gone"],
                "s:2: there is no step 'awiat'": ["--replay", "s"]}.items():
            with self.subTest(said):
                self.assertIn(said, self.command(CHECK, *args, status=2).err)

    def test_the_shards_have_each_scenario_once(self):
        self.assertCountEqual(
            [name for part in ("1/2", " 2 / 2")
             for name in self.listed("--shard", part)], self.listed())

    def test_only_takes_groups_patterns_and_lists(self):
        self.assertEqual(self.listed("--only", "BASIC/,*/iommu@amd"),
                         [*self.listed("--only", "basic/*"),
                          "hardware/iommu@amd"])

    def test_every_device_reaches_a_scenarios_other_functions(self):
        asked = options.parse(["--every-device", "contexts=4"]).machine()
        two = Machine.parse(["--device", "", "--device", "vectors=2"])
        self.assertEqual(str(two.changed_by(asked)),
                         "--device contexts=4 --device vectors=2,contexts=4")

    def test_a_report_keeps_the_hosts_variables_to_itself(self):
        parsed = options.parse(["--env", "PATH", "--env", "A=b", "--", "true"])
        self.assertEqual(parsed.subject(), ["--env", "PATH", "--env", "A=b"])

    def test_a_commands_files_go_with_it(self):
        self.write("t", "")
        copies = [self.write("suite/a/run", "").parent.parent]
        words = ["/bin/sh", "./t", "t", "./none", "./suite/a/run"]
        with chdir(self.folder):
            self.assertEqual(command.in_guest(words, copies),
                             ("/bin/sh", "/usr/local/bin/t", "t", "./none",
                              "/root/suite/a/run"))
            self.assertEqual(command.files_to_copy(words, copies),
                             [self.folder / "t"])

    def test_a_driver_in_user_space_is_spared_machines_with_no_iommu(self):
        found = command.scenarios(options.parse(["--no-driver", "--", "t"]),
                                  VARIANTS)
        self.assertEqual({each.machine.iommu for each in found
                          if each.ruled_out}, {"none", "bounce"})


class Scenarios(Case):
    def test_every_scenario_has_a_description_and_a_valid_machine(self):
        found = scenarios.load()
        self.assertEqual(len({each.name for each in found}), len(found))
        self.assertEqual(len(VARIANTS), sum(
            each.group == "hardware" and bool(each.label) for each in found))
        for each in found:
            self.assertTrue(each.description, each.name)
            vm.parse(DEFAULT.changed_by(each.machine).with_seed(1).words())

    def test_one_machines_scenarios_run_together_after_the_default(self):
        def on(name, order, properties):
            return scenario(name, order=order, seeded=name == "a/seeded",
                            machine=Machine.parse(["--device", properties]))

        jobs = plan([on("a/small", 1, "vectors=1"), on("a/seeded", 9, ""),
                     on("a/worst", 5, "worst-case=1"),
                     on("a/other", 2, "vectors=2"),
                     on("a/small-too", 3, "vectors=1")],
                    options.parse(["--seed", "7", "--seeds", "2"]))
        self.assertEqual([(job.scenario.name, job.seed) for job in jobs], [
            ("a/worst", 7), ("a/seeded", 7), ("a/seeded", 8), ("a/small", 7),
            ("a/small-too", 7), ("a/other", 7)])


class Running(Case):
    JOBS = [Job(scenario(f"a/{n}"), 1) for n in range(6)]

    def outcomes(self, answer, *args, jobs=JOBS):
        running = suite(self, answer, *args)
        running.run(jobs)
        return [result.outcome for result in running.results]

    def test_a_failure_ends_only_its_scenario_unless_in_a_hurry(self):
        def answer(job):
            return ran(job, *["hang:f"] * (job is self.JOBS[1]))

        first = [Outcome.PASSED, Outcome.FAILED]
        self.assertEqual(self.outcomes(answer), first + [Outcome.PASSED] * 4)
        self.assertEqual(self.outcomes(answer, "--fail-fast"),
                         first + [Outcome.NOT_RUN] * 4)

    def test_a_driver_that_never_binds_is_given_up(self):
        self.assertEqual(
            self.outcomes(lambda job: Result(job, Outcome.UNSUPPORTED)),
            [Outcome.UNSUPPORTED] * 3 + [Outcome.NOT_RUN] * 3)

    def test_the_command_line_rules_out_other_hardware(self):
        jobs = [Job(scenario("a/1", machine=VARIANTS[label]), 1)
                for label in ("amd", "none")]
        self.assertEqual(self.outcomes(ran, "--iommu", "none", jobs=jobs),
                         [Outcome.NOT_RUN, Outcome.PASSED])

    def test_only_a_bug_that_does_not_repeat_gets_more_tries(self):
        running = suite(self, lambda job: ran(job, *{
            "a/0": ["hang:f"], "a/1": ["broken:data"] * (not job.fresh)
        }.get(job.scenario.name, [])))
        running.run(self.JOBS)
        bugs = Summary(running.results, running.known).bugs
        running.allow_for_races(bugs)
        self.assertEqual({bug.id: bug.again for bug in bugs},
                         {"hang:f": [], "broken:data": ["--tries", "20"]})

    def test_a_guest_that_waits_gives_way_to_another(self):
        together = threading.Barrier(5, timeout=600)
        resting = Worker(lambda job: together.wait() and None or ran(job))
        resting.is_resting = True
        with closing(Pool(2, lambda: resting, lambda running: None)) as pool:
            self.assertEqual(len(list(pool.run(self.JOBS[:5]))), 5)


class Hangs(Case):
    def seconds_to_verdict(self, running, waiting, talks=False):
        """With a thread that runs and waits for these shares of the time."""
        now = 0
        watchdog = Watchdog(120, lambda: {"cpu": (now * running,
                                                  now * waiting)}, lambda: now)
        for now in itertools.count(1):
            if talks:
                watchdog.heard()
            if watchdog.verdict():
                return now

    def test_an_idle_guest_is_given_up_sooner_than_a_busy_one(self):
        self.assertEqual(self.seconds_to_verdict(0.01, 0), 16)
        self.assertEqual(self.seconds_to_verdict(1, 0), 41)
        self.assertEqual(self.seconds_to_verdict(1, 0, talks=True), 121)

    def test_a_guest_that_gets_an_eighth_of_a_core_has_eight_times_as_long(
            self):
        self.assertEqual(self.seconds_to_verdict(0.125, 0.875), 321)


class Exploring(Case):
    def test_a_seed_gives_the_same_valid_lists(self):
        def lists(seed):
            return list(itertools.islice(
                explore.rounds(seed, list(VARIANTS)), 50))

        self.assertEqual(lists("1"), lists("1"))
        self.assertNotEqual(lists("1"), lists("2"))
        for each in lists("1"):
            path = self.write("s", each.text("A remark.\nwith a line end"))
            self.assertEqual(replay.read(path, VARIANTS), each)

    def test_a_failure_is_shrunk_to_the_steps_that_matter(self):
        def answer(job):
            text = job.scenario.files[0][1]
            shows = re.search(r"^copy.* fence.*\n(.*\n)*reset", text, re.M)
            return ran(job, *["kernel:oops:f"] * bool(shows))

        taken = self.write("sdxi-kernel-oops-f.steps", "mine")
        running = suite(self, answer, "--save", str(self.folder))
        explorer = explore.Explorer(running, VARIANTS)
        noise = steps.compose(Random(1))
        job = explorer.job(replay.Replay(
            [*noise, "copy len=9 fence count=64", *noise, "reset"], "amd"))
        [bug] = Summary([answer(job)], running.known).bugs
        explorer.save([bug], 600)

        saved = replay.read(self.folder / bug.again[1], VARIANTS)
        self.assertEqual((saved.steps, saved.hardware),
                         (["copy fence", "reset"], ""))
        self.assertEqual(taken.read_text(), "mine")

    def test_a_rare_failure_gets_enough_tries(self):
        for failures in range(1, 6):
            tries = explore.tries_needed(failures, 5)
            self.assertLess((1 - failures / 10) ** tries, 0.1)

    def test_a_file_with_a_bad_field_is_refused(self):
        for text, said in (("# hardware: amdd", "did you mean 'amd'"),
                           ("# tries: 0", "from 1 to")):
            with self.assertRaisesRegex(Failure, said):
                replay.read(self.write("s", text), VARIANTS)
