# SPDX-License-Identifier: MIT
"""Fetching pinned files, from a mirror and an archive on 127.0.0.1."""

import hashlib
import io
import os
import re
import tarfile
import threading
from contextlib import redirect_stderr
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import unquote

from harness import Case
from sdxivm.build import cache, download, host, pins, sources
from sdxivm.dev import new_pin
from sdxivm.messages import Failure

PATCH = b"--- a/word\n+++ b/word\n@@ -1 +1 @@\n-old\n+patched\n"


def tarball(members: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:xz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def pinned(name: str, content: bytes) -> pins.File:
    return pins.File(f"pool/main/t/tool/{name}",
                     hashlib.sha256(content).hexdigest(),
                     hashlib.sha1(content).hexdigest())


class Server(ThreadingHTTPServer):
    """A mirror under /debian, and a snapshot archive under /file."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # A path -> the length to announce, and the bytes to send.
        self.answers: dict[str, tuple[int, bytes]] = {}
        self.asked: list[str] = []


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        path = unquote(self.path)
        self.server.asked.append(path)
        if path not in self.server.answers:
            self.send_error(404)
            return
        length, body = self.server.answers[path]
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Fetching(Case):
    CONTENT = bytes(range(256)) * 100
    FILE = pinned("tool_1.2+ds~rc1.orig.tar.xz", CONTENT)
    ON_MIRROR = f"/debian/{FILE.path}"
    IN_ARCHIVE = f"/file/{FILE.sha1}"

    def setUp(self) -> None:
        super().setUp()
        self.server = self.enterContext(Server())
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()
        self.addCleanup(self.server.shutdown)
        self.enterContext(patch.dict(
            os.environ, SDXI_MIRROR="", SDXI_SNAPSHOT=f"{self.server.url}/",
            no_proxy="127.0.0.1"))
        self.enterContext(patch.object(cache, "root", lambda: self.folder))
        # The host is not Debian, unless a test says so.
        self.apt_mirror = self.enterContext(
            patch.object(host, "apt_mirror", return_value=None))
        self.enterContext(redirect_stderr(io.StringIO()))

    def serve(self, path: str, body: bytes) -> None:
        self.server.answers[path] = len(body), body

    def archived(self, name: str, content: bytes) -> pins.File:
        file = pinned(name, content)
        self.serve(f"/file/{file.sha1}", content)
        return file

    def assert_fetches(self, *paths: str) -> None:
        """The file arrives whole, by exactly these requests."""
        self.server.asked.clear()
        self.assertEqual(download.get(self.FILE).read_bytes(), self.CONTENT)
        self.assertEqual(self.server.asked, list(paths))

    def check_the_mirror_comes_first(self) -> None:
        self.serve(self.IN_ARCHIVE, self.CONTENT)
        self.serve(self.ON_MIRROR, self.CONTENT)
        self.assert_fetches(self.ON_MIRROR)
        self.assert_fetches()
        # The mirror alters the file, and later it drops the file.
        self.serve(self.ON_MIRROR, self.CONTENT[::-1])
        for _ in range(2):
            download.get(self.FILE).unlink()
            self.assert_fetches(self.ON_MIRROR, self.IN_ARCHIVE)
            self.server.answers.pop(self.ON_MIRROR, None)

    def test_the_mirror_of_apt_comes_first(self) -> None:
        self.apt_mirror.return_value = f"{self.server.url}/debian/"
        self.check_the_mirror_comes_first()

    def test_a_named_mirror_comes_first(self) -> None:
        os.environ["SDXI_MIRROR"] = f"{self.server.url}/debian"
        self.check_the_mirror_comes_first()

    def test_a_bad_download_is_not_kept(self) -> None:
        whole, half = len(self.CONTENT), self.CONTENT[:10000]
        for answer in ((whole, half), (len(half), half), (0, b""),
                       (whole, self.CONTENT[::-1])):
            self.server.answers[self.IN_ARCHIVE] = answer
            with self.assertRaisesRegex(Failure, "cut or altered"):
                download.get(self.FILE)
            self.assertEqual([*self.folder.glob("downloads/*"),
                              *self.folder.glob("tmp/*")], [])
        self.serve(self.IN_ARCHIVE, self.CONTENT)
        self.assert_fetches(self.IN_ARCHIVE)

    def test_a_damaged_copy_is_replaced(self) -> None:
        self.serve(self.IN_ARCHIVE, self.CONTENT)
        download.get(self.FILE).write_bytes(self.CONTENT[:-1])
        self.assert_fetches(self.IN_ARCHIVE)

    def test_a_failure_names_each_place_and_a_way_out(self) -> None:
        os.environ["SDXI_MIRROR"] = "no-url"
        with self.assertRaisesRegex(
                Failure, rf"(?s)no-url/pool.*unknown url.*{self.IN_ARCHIVE}: "
                rf".*404.*save it in .*/downloads/.*{self.FILE.sha256}"):
            download.get(self.FILE)
        (self.folder / "downloads" / self.FILE.name).write_bytes(self.CONTENT)
        self.assert_fetches()

    def test_the_archive_can_be_turned_off(self) -> None:
        os.environ["SDXI_SNAPSHOT"] = "OFF"
        self.assertEqual(list(download.places(self.FILE)), [])

    def test_a_changed_pin_gets_a_new_tree(self) -> None:
        first, second = (
            self.archived(f"tool_1.2.{number}.orig.tar.xz",
                          tarball({"tool/word": word}))
            for number, word in enumerate((b"old\n", b"new\n")))
        debian = self.archived("tool_1.2.0-1.debian.tar.xz",
                               tarball({"debian/patches/fix": PATCH}))
        source = pins.Source("tool", "1.2.0-1", (first, debian))
        trees = [sources.unpack(pin) for pin in (
            source, replace(source, patches=("fix",)),
            replace(source, files=(second,)))]
        self.assertEqual([(tree / "word").read_text() for tree in trees],
                         ["old\n", "patched\n", "new\n"])

    def test_a_source_inside_a_binary_package(self) -> None:
        inner = tarball({"tool/drivers/dma/word": b"inside"})
        (self.folder / "data.tar.xz").write_bytes(
            tarball({"usr/src/tool-source-1.2.tar.xz": inner}))
        self.write("debian-binary", "2.0\n")
        self.command("ar", "r", "tool.deb", "debian-binary", "data.tar.xz")
        source = pins.Source("tool-source-1.2", "1.2.0-1", (self.archived(
            "tool.deb", (self.folder / "tool.deb").read_bytes()),))
        for folder in (sources.unpack(source) / "drivers/dma",
                       sources.dmaengine_files(source)):
            self.assertEqual((folder / "word").read_text(), "inside")


class Table(Case):
    def test_each_entry_is_whole(self) -> None:
        for key, source in pins.PINS.items():
            self.assertIn(new_pin.entry(key, source), pins.TABLE.read_text())
            # A file's name has neither the epoch nor the revision.
            upstream = re.escape(re.sub(r"^\d+:|-[^-]*$", "", source.version))
            for file in source.files:
                self.assertRegex(file.path, rf"^pool/main/.*_{upstream}[._-]")
                self.assertRegex(f"{file.sha256} {file.sha1}",
                                 r"^[0-9a-f]{64} [0-9a-f]{40}$")
