# SPDX-License-Identifier: MIT
"""Run the commands as a user would, from a folder of the test's own."""

import os
import re
import select
import subprocess
import tempfile
import time
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
VM = ROOT / "scripts/vm"
LAUNCH = ROOT / "scripts/sdxivm/launch"
# Only a test that has failed waits this long.
MAX_WAIT = 600
# No test may reach the public snapshot archive.
os.environ["SDXI_SNAPSHOT"] = "off"


@dataclass
class Result:
    status: int
    stdout: bytes
    err: str

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="replace")


def blocks(page: str, language: str = "sh") -> list[str]:
    """The blocks of code in a page of the manual."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$",
                       (ROOT / "docs" / page).read_text(), re.M | re.S)
    return [block for kind, block in found if kind == language]


def not_source(folder: str, names: list[str]) -> list[str]:
    """What shutil.copytree() is to leave out of a copy of the checkout."""
    return [".git", "build"] if Path(folder) == ROOT else []


def module_source(body: str, top: str = "") -> str:
    """A kernel module whose init function runs these statements."""
    return f"""#include <linux/module.h>
{top}
static int __init start(void)
{{
    {body}
    return 0;
}}
module_init(start);
MODULE_DESCRIPTION("Test");
MODULE_LICENSE("GPL");
"""


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(
            tempfile.TemporaryDirectory(prefix="sdxi test ")))

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def command(self, *args: str | Path, status: int = 0, stdin: bytes = b"",
                **more: Any) -> Result:
        done = subprocess.run(args, cwd=self.folder, input=stdin,
                              capture_output=True, timeout=MAX_WAIT, **more)
        result = Result(done.returncode, done.stdout,
                        done.stderr.decode(errors="replace"))
        said = f"{args}\n{result.out[-4000:]}\n{result.err[-8000:]}"
        self.assertNotIn("Traceback", result.err, said)
        self.assertEqual(result.status, status, said)
        return result

    def typed(self, commands: str, **more: Any) -> Result:
        """Run commands of the manual, as if at the top of a checkout."""
        for name in "scripts", "examples", "include":
            if not (self.folder / name).exists():
                (self.folder / name).symlink_to(ROOT / name)
        return self.command("bash", "-eo", "pipefail", "-c", commands, **more)

    def vm(self, *args: str | Path, **more: Any) -> Result:
        return self.command(VM, *args, **more)

    def start(self, *args: str | Path,
              **more: Any) -> "subprocess.Popen[bytes]":
        """Start scripts/vm, and see to it that it ends with the test."""
        child = self.enterContext(subprocess.Popen(
            [str(arg) for arg in (VM, *args)], cwd=self.folder, **more))
        self.addCleanup(child.terminate)
        return child

    def expect(self, fd: int, pattern: str) -> "re.Match[str]":
        """Read until what has come matches."""
        text, deadline = "", time.monotonic() + MAX_WAIT
        while not (match := re.search(pattern, text)):
            left = max(deadline - time.monotonic(), 0)
            ready = select.select([fd], [], [], left)[0]
            data = os.read(fd, 4096) if ready else b""
            self.assertTrue(data, f"no '{pattern}' in:\n{text}")
            text += data.decode(errors="replace")
        return match
