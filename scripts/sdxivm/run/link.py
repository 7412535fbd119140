# SPDX-License-Identifier: MIT
"""--link: two guests, whose first functions are linked into one group."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

from ..guest import streams
from ..guest.monitor import Monitor
from ..guest.session import Session
from ..messages import Failure
from . import layout
from .mode import Mode

# The top four bits of an sfunc name the side of the link.
NODE_SHIFT = 12


class Linked(Mode):
    def default_test(self) -> str:
        return "link"

    def run(self, command: list[str]) -> int:
        """Run both guests to their ends, or until one of them fails."""
        pair = [self.prepare_node(command, node) for node in range(2)]
        (first, _), (second, _) = pair
        second.streams.input = None
        second.streams.outputs["stdout"] = second.streams.outputs["stderr"]
        self.connect(first, second)

        with ThreadPoolExecutor(len(pair)) as pool:
            try:
                runs = [pool.submit(session.run, monitor, self.options.timeout)
                        for session, monitor in pair]
                failed = next((run for run in as_completed(runs)
                               if run.exception() or run.result()), runs[0])
            finally:
                first.stop()
                second.stop()
        # A hang or a bug in one guest may be why the other has failed.
        failures = [
            (session.prefix + str(error), error.status)
            for session, run in zip((first, second), runs)
            if isinstance(error := run.exception(), Failure)
            and (run is failed or session.hang or session.kernel_reports())]
        if failures:
            texts, statuses = zip(*failures)
            raise Failure("\n".join(texts), min(statuses))
        return failed.result()

    def prepare_node(self, command: list[str],
                     node: int) -> tuple[Session, Monitor]:
        functions = layout.functions(self.options)
        for number, function in enumerate(functions, start=1):
            sfunc = node << NODE_SHIFT | number
            function.properties.insert(0, f"sfunc={sfunc:#x}")
        functions[0].properties.insert(0, "link=link")
        return self.prepare(command, functions, {"SDXI_NODE": str(node)})

    def connect(self, first: Session, second: Session) -> None:
        """Join the functions by a socket, and the guests by a virtio port."""
        # The socket listens before either QEMU starts and after either has
        # gone, so the other has nothing to complain of. It has a second name
        # because QEMU removes the first.
        folder = self.socket_folder()
        listener = self.cleanup.enter_context(
            socket.create_server(str(folder / "own"), family=socket.AF_UNIX))
        (folder / "link").hardlink_to(folder / "own")
        first.fds.append(listener.fileno())
        sides = (f"fd={listener.fileno()},server=on,wait=off",
                 f"path={folder}/link,reconnect-ms=100")
        for session, side, end in zip((first, second), sides,
                                      socket.socketpair()):
            session.command += ["-chardev", f"socket,id=link,{side}",
                                *streams.port("peer", end)]
            session.fds.append(session.cleanup.enter_context(end).fileno())
