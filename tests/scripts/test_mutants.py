# SPDX-License-Identifier: MIT
"""Plant the bugs of tests/mutants/, and expect them to be reported."""

import json
import subprocess
from collections import Counter
from dataclasses import replace
from functools import partialmethod

from harness import LAUNCH, MAX_WAIT, ROOT, VM, Case
from sdxivm.dev import mutant_score, mutants
from sdxivm.messages import Failure

# Neither driver can pause a channel. This edit teaches the tutorial's.
TRUE_PAUSE = """\
+static int pause_channel(struct dma_chan *chan)
+{
+struct minidma *m = to_minidma(chan);
+guard(mutex)(&m->lock);
+set_running(m, false);
+return run_admin(m, SDXI_OP_CXT_STOP, 0, SDXI_SYNC_STOP);
+}
+static int resume_channel(struct dma_chan *chan)
+{
+struct minidma *m = to_minidma(chan);
+guard(mutex)(&m->lock);
+int err = run_admin(m, SDXI_OP_CXT_START_NM, 0, SDXI_SYNC_CXT);
+ring_doorbell(m, &m->data);
+set_running(m, true);
+return err;
+}
 static void init_channel(struct minidma *m)
@@
 dma->device_release = minidma_release;
+dma->device_pause = pause_channel;
+dma->device_resume = resume_channel;
"""


class Edits(Case):
    def test_each_mutant_changes_one_file_of_its_driver(self) -> None:
        for driver in mutants.FOLDERS:
            correct = mutants.correct_source(driver)
            for mutant in mutants.of_driver(driver):
                changed = mutant.source().items() - correct.items()
                self.assertEqual(len(changed), 1, mutant.name)
                self.assertIn(mutant.line.encode(), changed.pop()[1])

    def test_an_edit_must_fit_exactly_one_place(self) -> None:
        mutant = mutants.of_driver("sdxi")[0]
        for edit in "-no such line\n", "-return 0;\n":
            with self.assertRaisesRegex(Failure, "needs one place"):
                replace(mutant, edit=edit).source()

    def test_the_mutants_are_spread_over_the_kinds(self) -> None:
        listed = self.command(LAUNCH, "mutants", "--list").out.splitlines()
        kinds = Counter(line.split("/")[1] for line in listed)
        self.assertCountEqual(kinds, ["data", "ordering", "errors", "lifetime",
                                      "limits", "concurrency"])
        self.assertGreaterEqual(min(kinds.values()), 7)

    def test_saved_misses_count_against_the_score(self) -> None:
        mutant = mutants.of_driver("sdxi")[0]
        miss = mutant_score.Trial(mutant.name, mutant.digest(), "", "", 1, 1)
        results = self.write("results", json.dumps(vars(miss)))
        run = self.command(LAUNCH, "mutants", mutant.name, "--results",
                           results, status=1)
        self.assertIn(f"Missed: {mutant.name}\n", run.out)
        self.assertIn("not ok 1 - found 0 of 1 mutants", run.out)


class Sample(Case):
    def test_the_check_finds_two_mutants(self) -> None:
        run = self.command(LAUNCH, "mutants", "minidma/data/rounded-length",
                           "minidma/errors/result-not-set", "--",
                           "--only=basic/copy", "--only=errors/by-callback")
        self.assertIn("ok 1 - found 2 of 2 mutants", run.out)
        self.assertIn("result-not-set: broken:failure-by-callback", run.err)

    def test_a_pause_that_works_is_no_bug(self) -> None:
        edited = mutants.Mutant("minidma", "none", "pause", "", TRUE_PAUSE)
        with mutants.laid_out("minidma", edited.source()) as folder:
            run = self.command(ROOT / "scripts/check", "--module", folder,
                               "--only=client/pause")
        self.assertIn(": 1 passed", run.out)


class Mistakes(Case):
    """scripts/vm reports each mistake in the first tutorial's driver."""

    def expect_finding(self, mutant: mutants.Mutant) -> None:
        source = mutant.source()
        saved = self.folder / "run.json"
        with mutants.laid_out(mutant.driver, source) as folder:
            run = subprocess.run(
                [VM, "--no-driver", "--module", folder, "--json", saved,
                 *mutant.options, "--", "rmmod", "minisdxi"], text=True,
                stdin=subprocess.DEVNULL, capture_output=True,
                timeout=MAX_WAIT)
        self.assertIn(f" {mutant.finding}: ", run.stderr)
        finding = next(f for f in json.loads(saved.read_text())["findings"]
                       if f["id"] == mutant.finding)
        if finding["severity"] == "error":
            self.assertEqual(run.returncode, 125, run.stderr)
        if mutant.line:
            place = finding["location"]
            self.assertTrue(place, run.stderr)
            self.assertRegex(place["file"], r"minisdxi\.c$")
            lines = source["minisdxi.c"].decode().splitlines()
            self.assertEqual(lines[place["line"] - 1].strip(), mutant.line,
                             run.stderr)

    def test_read_index_as_completion(self) -> None:
        # No device can see this mistake, but the worst one makes it show.
        mutant, = (m for m in mutants.of_driver("minisdxi") if not m.finding)
        functions = [f"--device=worst-case={seed}" for seed in range(1, 11)]
        with mutants.laid_out(mutant.driver, mutant.source()) as folder:
            log = self.vm("--no-driver", "--module", folder, "--findings=warn",
                          *functions, "--", "dmesg").out
        self.assertGreaterEqual(log.count("copied: \n"), 9, log)


for each in mutants.of_driver("minisdxi"):
    if each.finding:
        setattr(Mistakes, f"test_{each.label.replace('-', '_')}",
                partialmethod(Mistakes.expect_finding, each))
