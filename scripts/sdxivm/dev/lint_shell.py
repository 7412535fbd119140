# SPDX-License-Identifier: MIT
"""Find the ways in which a shell test can pass although a program crashed."""

import re
from collections.abc import Iterator
from pathlib import Path

# One of our programs, or a program in a variable, after any VARIABLE=VALUE.
PROGRAM = r'(\w+=[^\s(]* )*(sdxictl|sdxi-[\w-]+|"\$[a-z_]+")(?=[\s)]|$)'
# A pattern -> what is wrong with a line that has it.
RULES = {
    r"(^|[;&|({]|\b(if|then|do|while|until))\s*! ":
        "set -e ignores a command after '!', and a crash counts as its "
        "success: use assert_fails or assert_no_match",
    r"&& fail\b":
        "a crash passes for the expected failure: use assert_fails",
    rf"\b(if|while|until) (\w+=\$\()?{PROGRAM}":
        "a condition takes a crash for 'no': use try",
    rf"(^|[;&|({{])\s*{PROGRAM}.*\|\| (:|true)(\s|$)":
        "this ignores a crash too: use try",
    rf"(?<![\w]=)\$\({PROGRAM}":
        "the status of $(...) in an argument is lost: use $(assert ...)",
    rf"(^|[;&({{])\s*{PROGRAM}[^|]*\| *e?grep\b":
        "grep's status hides the program's: put assert before the program",
    r"""assert_eq "\$\((?!assert ).*\)" ''""":
        "a crash prints nothing too: use $(assert ...)",
    r"\bassert_fails e?grep\b":
        "grep also fails if its file is missing: use assert_no_match",
    r"[^|]\| *(head\b|e?grep( -\w+)* -[a-zA-Z]*[qm])":
        "under pipefail, a reader that stops early fails the writer at "
        "random: use matches, or sed",
}
QUOTED = re.compile(r"'[^'\n]+'")


def hidden_failures(script: Path) -> Iterator[str]:
    for number, line in enumerate(script.read_text().splitlines(), 1):
        if not line.lstrip().startswith("#"):
            code = QUOTED.sub("'text'", line)
            for pattern, advice in RULES.items():
                if re.search(pattern, code):
                    yield f"{script}:{number}: {advice}"
