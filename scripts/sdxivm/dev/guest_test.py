# SPDX-License-Identifier: MIT
"""Run one script of tests/guest/, once for each boot that its header asks."""

import re
import shlex
import subprocess
from pathlib import Path

from ..build import kernel
from ..files import ROOT, SCRIPTS
from ..messages import Failure
from . import tap

# In a "# vm:" line, the image that boots.
KERNEL = "{kernel}"


def header(script: Path, key: str) -> list[str]:
    return re.findall(rf"^# {key}: *(.*?)\s*?$", script.read_text(), re.M)


def boots(script: Path) -> list[list[str]]:
    """The options of scripts/vm for each boot."""
    try:
        return [shlex.split(line) for line in header(script, "vm")] or [[]]
    except ValueError as error:
        raise Failure(f"{script}: {error} in a '# vm:' line")


def problems(script: Path,
             run: "subprocess.CompletedProcess[str]") -> list[str]:
    found = [f"exit status {run.returncode}"] if run.returncode else []
    planned = sum(map(int, re.findall(r"^1\.\.(\d+)", run.stdout, re.M)))
    if (ran := len(tap.results(run.stdout))) < planned:
        found.append(f"{ran} of {planned} planned results")
    found += [f"stderr lacks '{pattern}'"
              for pattern in header(script, "stderr-has")
              if not re.search(pattern, run.stderr, re.M)]
    found += [f"stderr has '{pattern}'"
              for pattern in header(script, "stderr-lacks")
              if re.search(pattern, run.stderr, re.M)]
    return found


def main(args: list[str]) -> int:
    if len(args) != 1:
        raise Failure("usage: launch guest-test SCRIPT", 2)
    script = Path(args[0]).absolute()
    number, passed = 0, True
    for options in boots(script):
        vm = [str(SCRIPTS / "vm"), "--copy", str(script), *options]
        if KERNEL in vm:
            vm[vm.index(KERNEL)] = str(
                kernel.ours("--debug-kernel" in options).image)
        # Built apart, so that the run's stderr is the guest's and QEMU's.
        subprocess.run([*vm, "--build"], cwd=ROOT, check=False)
        run = subprocess.run(
            [*vm, "--", "sh", f"/usr/local/bin/{script.name}"], cwd=ROOT,
            stdin=subprocess.DEVNULL, capture_output=True, text=True,
            errors="replace")
        wrong = problems(script, run)
        boot = shlex.join([script.stem, *options]).replace("#", "")
        tap.comment("\n".join((f"--- {boot}", run.stdout + run.stderr,
                               *wrong)))
        for ok, name in (*tap.results(run.stdout), (not wrong, boot)):
            number += 1
            passed &= ok
            print(f"{'ok' if ok else 'not ok'} {number} - {name}", flush=True)
    print(f"1..{number}")
    return 0 if passed else 1
