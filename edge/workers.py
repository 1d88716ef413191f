"""Worker processes, of which any may be killed at no more cost than the task in its hands."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait

_FORK = multiprocessing.get_context("fork")


def run_in_order(work: Callable[[int], None], tasks: int, jobs: int) -> Iterator[bool]:
    """Call `work(0)` and so on in `jobs` processes. Yields whether each task was finished."""
    workers: list[_Worker] = []
    finished: dict[int, bool] = {}
    started = 0
    try:
        for wanted in range(tasks):
            while wanted not in finished:
                workers = [w for w in workers if w.task is not None or w.process.is_alive()]
                while len(workers) < min(jobs, tasks - started):
                    workers.append(_Worker(work))
                for worker in workers:
                    if worker.task is None and started < tasks:
                        worker.start(started)
                        started += 1
                ready = wait([worker.pipe for worker in workers if worker.task is not None])
                finished.update(worker.outcome() for worker in workers if worker.pipe in ready)
            yield finished.pop(wanted)
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()


class _Worker:
    def __init__(self, work: Callable[[int], None]) -> None:
        self.task: int | None = None
        self.pipe, theirs = _FORK.Pipe()
        self.process = _FORK.Process(target=self._serve, args=(work, theirs), daemon=True)
        # Ctrl-C is held back while forking, where it would be lost, and the worker never gets it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self.process.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        theirs.close()

    def start(self, task: int) -> None:
        self.task = task
        with suppress(OSError):  # it has just died, as `outcome` will find
            self.pipe.send(task)

    def outcome(self) -> tuple[int, bool]:
        task, self.task = self.task, None
        assert task is not None
        try:
            return task, self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            return task, False

    def _serve(self, work: Callable[[int], None], pipe: "Connection[bool, int]") -> None:
        self.pipe.close()
        with suppress(EOFError, ConnectionError):  # the parent has gone
            while True:
                work(pipe.recv())
                pipe.send(True)
