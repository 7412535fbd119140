# SPDX-License-Identifier: MIT
"""Download a pinned file, from a Debian mirror or the snapshot archive."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from ..messages import Failure, say
from . import cache, host, pins
from .steps import output

SNAPSHOT = "https://snapshot.debian.org"
# No pinned file comes near this size, so a longer answer is not our file.
MAX_BYTES = 1 << 30
STALL_SECONDS = 60

Fetch = Callable[[str, Path], None]


def with_apt(url: str, path: Path) -> None:
    """apt knows the host's proxy and passwords, and its kinds of URL."""
    output(["/usr/lib/apt/apt-helper", "-oAPT::Sandbox::User=root",
            "-qq", "download-file", url, path])


def with_urllib(url: str, path: Path) -> None:
    # These take long to import, and most runs download nothing.
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with (urlopen(url, timeout=STALL_SECONDS) as response,
              path.open("wb") as file):
            while file.tell() < MAX_BYTES and (data := response.read(1 << 20)):
                file.write(data)
    except (OSError, HTTPException, ValueError) as error:
        raise Failure(str(error) or type(error).__name__)


def places(file: pins.File) -> Iterator[tuple[str, Fetch]]:
    """Where to look for a file, in order."""
    if mirror := os.environ.get("SDXI_MIRROR"):
        yield f"{mirror.rstrip('/')}/{quote(file.path)}", with_urllib
    elif mirror := host.apt_mirror():
        yield f"{mirror.rstrip('/')}/{quote(file.path)}", with_apt
    snapshot = os.environ.get("SDXI_SNAPSHOT") or SNAPSHOT
    if snapshot.lower() != "off":
        yield f"{snapshot.rstrip('/')}/file/{file.sha1}", with_urllib


def checksum(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def fetch_checked(file: pins.File, url: str, fetch: Fetch, path: Path) -> None:
    """Download to a draft, which becomes the path only if it is the file."""
    with tempfile.TemporaryDirectory(dir=cache.folder("tmp")) as tmp:
        draft = Path(tmp, file.name)
        fetch(url, draft)
        if checksum(draft) != file.sha256:
            raise Failure(f"the {draft.stat().st_size} bytes that came have "
                          "the wrong SHA-256: the file was cut or altered")
        shutil.move(draft, path)


def get(file: pins.File) -> Path:
    """The cache's copy of a file, which is checked on every call."""
    path = cache.folder("downloads") / file.name
    with cache.lock(f"download-{file.name}"):
        with suppress(FileNotFoundError):
            if checksum(path) == file.sha256:
                return path
            say(f"{path} has the wrong SHA-256, so it is fetched again")
        say(f"fetching {file.name}")
        reasons = ""
        for url, fetch in places(file):
            try:
                fetch_checked(file, url, fetch, path)
                return path
            except Failure as failure:
                reasons += f"  {url}: {failure}\n"
    raise Failure(f"cannot fetch {file.name}\n{reasons}"
                  "Try again, set SDXI_MIRROR to a Debian mirror that has it, "
                  f"or save it in {path.parent}/ yourself. Its SHA-256 is\n"
                  f"  {file.sha256}")
