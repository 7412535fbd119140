# SPDX-License-Identifier: MIT
"""savevm and loadvm, for a guest that has no disk to keep a snapshot on."""

import tempfile
import time

from .process import Process, Refused

NODE = "snapshots"
POLL_SECONDS = 0.01


def add_disk(qemu: Process) -> None:
    """An empty qcow2 image, which has no name and so goes with QEMU."""
    file = f"{NODE}-file"
    with tempfile.NamedTemporaryFile(prefix="sdxi-") as image:
        qemu.execute("blockdev-add", {"driver": "file", "node-name": file,
                                      "filename": image.name})
    qemu.execute("blockdev-create", {
        "job-id": NODE,
        "options": {"driver": "qcow2", "file": file, "size": 0}})
    while qemu.execute("query-jobs")[0]["status"] != "concluded":
        time.sleep(POLL_SECONDS)
    qemu.execute("job-dismiss", {"id": NODE})
    qemu.execute("blockdev-add",
                 {"driver": "qcow2", "node-name": NODE, "file": file})


def save(qemu: Process) -> None:
    if qemu.execute("query-block"):
        raise Refused("cannot save: the snapshot would stay in your disk")
    if not qemu.execute("query-named-block-nodes"):
        add_disk(qemu)
    qemu.human("savevm guest")


def restore(qemu: Process) -> None:
    qemu.human("loadvm guest")
