"""Two ways to run the points of a sweep. Each yields (index, outcome or error) as points finish."""

from __future__ import annotations

import contextlib
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import CancelledError, Executor, as_completed
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from ._journal import Outcome

Task = Callable[[], Outcome]
Outcomes = Generator[tuple[int, Outcome | BaseException], None, None]


def on_executor(tasks: Mapping[int, Task], executor: Executor) -> Outcomes:
    futures = {executor.submit(task): index for index, task in tasks.items()}
    try:
        for future in as_completed(futures):
            failure = CancelledError() if future.cancelled() else future.exception()
            yield futures[future], future.result() if failure is None else failure
    finally:
        for future in futures:
            future.cancel()


def _serve(tasks: Mapping[int, Task], pipe: Connection, parents_pipes: list[Connection]) -> None:
    # Ctrl-C reaches the whole process group, and it is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # With these closed, a worker sees the end of its pipe if the parent dies.
    for inherited in parents_pipes:
        inherited.close()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pipe.send(tasks[pipe.recv()]())


class _LocalWorkers:
    """Forked processes, which share the inputs without pickling and are told only an index."""

    def __init__(self, tasks: Mapping[int, Task]) -> None:
        self._tasks = tasks
        self._processes: dict[Connection, BaseProcess] = {}
        self._idle: list[Connection] = []
        self.running: dict[Any, int] = {}

    def _fork(self) -> Connection:
        context = multiprocessing.get_context("fork")
        pipe, far_end = context.Pipe()
        arguments = (self._tasks, far_end, [pipe, *self._processes])
        process = context.Process(target=_serve, args=arguments, daemon=True)
        process.start()
        far_end.close()
        self._processes[pipe] = process
        return pipe

    def start(self, index: int) -> None:
        pipe = self._idle.pop() if self._idle else self._fork()
        self.running[pipe] = index
        # If the worker has died, collect() says so.
        with contextlib.suppress(ConnectionError):
            pipe.send(index)

    def collect(self, pipe: Connection) -> tuple[int, Outcome | BaseException]:
        index = self.running.pop(pipe)
        try:
            outcome: Outcome = pipe.recv()
        except (EOFError, OSError):
            process = self._processes.pop(pipe)
            pipe.close()
            process.join()
            hint = ", perhaps for lack of memory" if process.exitcode == -signal.SIGKILL else ""
            message = f"its process ended with status {process.exitcode}{hint}"
            return index, ChildProcessError(message)
        self._idle.append(pipe)
        return index, outcome

    def close(self) -> None:
        """Idle workers end by themselves, so that what they printed is flushed."""
        for pipe, process in self._processes.items():
            pipe.close()
            if pipe in self.running:
                process.kill()
            process.join()


def on_local_processes(tasks: Mapping[int, Task], workers: int) -> Outcomes:
    """A worker runs one point after another. A crash loses one point and one worker."""
    waiting = deque(tasks)
    with contextlib.closing(_LocalWorkers(tasks)) as local:
        while waiting or local.running:
            while waiting and len(local.running) < workers:
                local.start(waiting.popleft())
            for pipe in wait(list(local.running)):
                assert isinstance(pipe, Connection)
                yield local.collect(pipe)
