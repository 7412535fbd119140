# SPDX-License-Identifier: MIT
"""Spread jobs over guests.

Locking: only the main thread uses a Pool. A job runs in a thread of its own,
which has its worker to itself, but for the worker's cancel() and is_resting.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import (FIRST_COMPLETED, Future, ThreadPoolExecutor,
                                wait)
from typing import Protocol

from .results import Job, Result

TICK_SECONDS = 0.25


class Worker(Protocol):
    """Runs one job after another, and may keep a guest between them."""

    @property
    def is_resting(self) -> bool: ...
    def suits(self, job: Job) -> bool: ...
    def has_guest(self) -> bool: ...
    def run(self, job: Job) -> Result: ...
    def cancel(self) -> None: ...
    def close(self) -> None: ...


class Pool:
    def __init__(self, cores: int, new_worker: Callable[[], Worker],
                 tick: Callable[[Sequence[Job]], None]) -> None:
        """tick() is called several times a second, with the running jobs."""
        self.cores, self.new_worker, self.tick = cores, new_worker, tick
        # A guest that waits for a time-out needs no core, so there are more
        # workers than cores. With one core, jobs run strictly in turn.
        self.size = 1 if cores == 1 else 2 * cores + 1
        self.threads = ThreadPoolExecutor(self.size)
        self.free: list[Worker] = []
        self.running: dict[Future[Result], tuple[Worker, Job]] = {}

    def has_room(self) -> bool:
        busy = sum(not each.is_resting for each, _ in self.running.values())
        return busy < self.cores and len(self.running) < self.size

    def start(self, job: Job) -> None:
        if self.free:
            worker = max(self.free, key=lambda each: (each.suits(job),
                                                      not each.has_guest()))
            self.free.remove(worker)
        else:
            worker = self.new_worker()
        self.running[self.threads.submit(worker.run, job)] = worker, job

    def run(self, jobs: Iterable[Job]) -> Generator[Result, None, None]:
        """The results as they come. Closing this cancels the running jobs.

        A job is taken only when it can start.
        """
        waiting = iter(jobs)
        try:
            while True:
                while self.has_room() and (job := next(waiting, None)):
                    self.start(job)
                if not self.running:
                    return
                self.tick([job for _, job in self.running.values()])
                for future in wait(self.running, TICK_SECONDS,
                                   FIRST_COMPLETED).done:
                    self.free.append(self.running.pop(future)[0])
                    yield future.result()
        finally:
            self.cancel()

    def cancel(self) -> None:
        for worker, _ in self.running.values():
            worker.cancel()
        wait(self.running)
        while self.running:
            self.running.popitem()[1][0].close()

    def close(self) -> None:
        self.cancel()
        for worker in self.free:
            worker.close()
        self.threads.shutdown()
