# SPDX-License-Identifier: MIT
"""The cache, which any number of checkouts and runs share.

Locking: a build tree is changed only under its lock. What a build makes is
copied out as a product: a folder named by a hash of the inputs, which appears
at once and never changes. So a run that finds its products takes no lock.
"""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..files import ROOT
from ..messages import Failure, say

HOUR = 3600
DAY = 24 * HOUR

# This process has asked for these products.
products_used: set[Path] = set()


def root() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    path = Path(os.environ.get("SDXI_CACHE") or Path(home, "sdxi")).resolve()
    if re.search(r"[^\w/.+@-]", str(path)):
        raise Failure(f"Linux and QEMU cannot be built in '{path}': set "
                      "SDXI_CACHE to a path without spaces or punctuation")
    return path


def folder(name: str) -> Path:
    path = root() / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def digest(*inputs: object) -> str:
    """Hash strings, bytes, paths, and lists or dicts of those."""
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16]


@contextmanager
def lock(name: str) -> Iterator[None]:
    with open(folder("locks") / name, "w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if name != "prune":
                say(f"waiting for another run, which is using {name}")
            fcntl.flock(file, fcntl.LOCK_EX)
        # A build that outlives a killed script must keep its tree locked.
        os.set_inheritable(file.fileno(), True)
        yield


def prune(paths: Iterable[Path], keep: int, age: float) -> None:
    """Remove what is neither among the newest nor was used within age."""
    with lock("prune"):
        used = sorted(((path.stat().st_mtime, path) for path in paths),
                      reverse=True)
        for when, path in used[keep:]:
            if when >= time.time() - age:
                continue
            if path.is_dir():
                # The folder is renamed first, so that no run finds half of it.
                renamed = path.rename(folder("tmp") / f"old-{path.name}")
                shutil.rmtree(renamed)
            else:
                path.unlink()


def workspace(owner: Path = ROOT) -> Path:
    """A folder for the incremental builds of one source folder."""
    path = root() / "work" / digest(str(owner))
    if not path.exists():
        prune(folder("work").iterdir(), keep=4, age=7 * DAY)
    path.mkdir(exist_ok=True)
    path.touch()
    return path


def create(path: Path, lock_name: str, fill: Callable[[Path], None]) -> Path:
    """Make a folder, unless it exists. It appears complete or not at all."""
    if not path.exists():
        with lock(lock_name):
            if not path.exists():
                with tempfile.TemporaryDirectory(dir=folder("tmp")) as tmp:
                    draft = Path(tmp, "draft")
                    draft.mkdir()
                    fill(draft)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    # A checkout with another lock may have made it meanwhile.
                    with lock("prune"):
                        if not path.exists():
                            draft.rename(path)
    return path


def product(kind: str, inputs: object, lock_name: str,
            build: Callable[[Path], None]) -> Path:
    """The folder that build() fills from these inputs, built if need be."""
    path = folder(f"products/{kind}") / digest(inputs)
    if not path.exists():
        create(path, lock_name, build)
        prune(path.parent.iterdir(), keep=4, age=6 * HOUR)
    os.utime(path)
    products_used.add(path)
    return path


def new_log(name: str) -> Path:
    logs = folder("logs")
    if len(os.listdir(logs)) > 1000:
        prune(logs.iterdir(), keep=500, age=HOUR)
    stamp = time.strftime("%Y%m%d-%H%M%S")
    handle, path = tempfile.mkstemp(".log", f"{name}-{stamp}-", logs)
    os.close(handle)
    return Path(path)
