# SPDX-License-Identifier: MIT
"""Type the tutorial's commands, and expect what it shows after each."""

import re

from harness import ROOT, Case

PAGE = ROOT / "docs/tutorial.md"
STEP = re.compile(r"^```sh\n(.*?)^```\n\n```\n(.*?)^```", re.M | re.S)


class Tutorial(Case):
    def test_the_page(self) -> None:
        (self.folder / "scripts").symlink_to(ROOT / "scripts")
        (self.folder / "examples").symlink_to(ROOT / "examples")
        steps = STEP.findall(PAGE.read_text())
        self.assertEqual(len(steps), PAGE.read_text().count("```sh"))
        # The planted bug fails a run that asks for no check, at its line.
        planted = next(step for step in steps if "sed -i" in step[0])
        self.assertIn("scripts/vm --module mydriver -- true ||", planted[0])
        self.assertRegex(planted[1], r"(?s)minisdxi\.c:\d+.*status 125")

        for commands, shown in steps:
            said = self.command("bash", "-eo", "pipefail", "-c",
                                f"exec 2>&1\n{commands}").out
            # The page leaves out the start of a line, such as its time, and
            # shows an address as three dots.
            pattern = "".join(f".*{re.escape(line)}\n"
                              for line in shown.splitlines())
            self.assertRegex(said, pattern.replace(r"\.\.\.", r"0x\w+"))

    def test_strict_is_silent_until_the_bug_is_planted(self) -> None:
        run = self.vm("--module", ROOT / "examples/tutorial", "--", "sh", "-c",
                      "rmmod minisdxi && dmesg | grep -c copied:")
        self.assertEqual(run.out, "2\n")
        self.assertNotIn("sdxi0:", run.err)
