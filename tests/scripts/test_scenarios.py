# SPDX-License-Identifier: MIT
"""Our driver passes the scenarios of check/, and supports what it should."""

import json
import re
import subprocess
import tomllib

from harness import ROOT, Case

CHECK = ROOT / "scripts/check"
# These sample the groups that need no other machine and wait out no time-out.
QUICK = ("basic/copy", "data/alignments", "data/limits", "order/fence",
         "order/last-callback", "order/overtaken", "client/callbacks-submit",
         "client/unsubmitted", "ring/threads", "terminate/race",
         "terminate/running", "errors/by-callback", "errors/by-polling",
         "errors/function-under-load", "lifetime/left-running",
         "lifetime/unbind-under-load", "memory/channel", "vfs/unbind-pf",
         "user/unbind")
QUICK_FOR_USERS = ("bad-address", "copies", "eventfd", "exhaustion", "keys",
                   "function-error", "kill", "privileges", "quiesce",
                   "requests", "reset", "slow-page", "strangers")
# Our driver lacks what these need, or refuses their functions.
REFUSED = {"client/pause": "no device_pause",
           "user/copies@no-pasids": "refuses a user context",
           "hardware/features@mmio32": "no 64-bit register access",
           "hardware/features@no-interrupt-group": "no dmaengine channel",
           "hardware/features@one-context": "no dmaengine channel"}


class Scenarios(Case):
    def check(self, *args: str) -> None:
        # scripts/check bounds the time of each scenario.
        done = subprocess.run([CHECK, "--json", "report.json", *args],
                              cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        report = json.loads((self.folder / "report.json").read_text())
        self.assertTrue(report["scenarios"])
        for each in report["scenarios"]:
            with self.subTest(each["name"]):
                if each["name"] in REFUSED:
                    self.assertEqual(each["outcome"], "not supported")
                    self.assertIn(REFUSED[each["name"]], each["reason"])
                else:
                    self.assertEqual(each["outcome"], "passed", each["reason"])


class Quick(Scenarios):
    def test_our_driver_passes(self) -> None:
        self.check("-j2", *(f"--only={name}" for name in QUICK))

    def test_our_user_contexts_pass(self) -> None:
        self.check("-j2", "--plain-kernel", *(
            f"--only=user/{name}" for name in QUICK_FOR_USERS))

    def test_a_plug_in_alone_raises_no_alarm(self) -> None:
        plugin = ROOT / "examples/plugin/compare.c"
        self.check("-j2", "--plain-kernel", "--only=user/discovery",
                   "--device", f"plugin={plugin},op-groups=none")

    def test_each_promise_is_written_down_and_can_be_broken(self) -> None:
        folder = ROOT / "check"
        written = tomllib.loads((folder / "promises.toml").read_text())
        code = "".join(path.read_text() for path in folder.rglob("*")
                       if path.is_file() and path.suffix != ".toml")
        used = re.findall(r'\bbroken(?:\("| )([a-z-]{2,})(?:",| ["\'\\])',
                          code)
        self.assertGreater(len(used), 20)
        self.assertEqual(set(used) - set(written), set())
        self.assertEqual({key for entry in written.values()
                          for key in entry.get("follows", ())} - set(written),
                         set())
        self.assertEqual([key for key in written
                          if f'"{key}"' not in code and key not in used], [])


class All(Scenarios):
    def test_our_driver_passes(self) -> None:
        self.check()
