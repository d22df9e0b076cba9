"""Two ways to run the points of a sweep. Each yields (index, outcome or error) as points finish."""

from __future__ import annotations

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


def _answer(task: Task, pipe: Connection) -> None:
    # Ctrl-C reaches the whole process group, and it is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe.send(task())


def _collect(pipe: Connection, process: BaseProcess) -> Outcome | BaseException:
    try:
        outcome: Outcome = pipe.recv()
        return outcome
    except (EOFError, OSError):
        process.join()
        hint = ", perhaps for lack of memory" if process.exitcode == -signal.SIGKILL else ""
        return ChildProcessError(f"its process ended with status {process.exitcode}{hint}")
    finally:
        pipe.close()
        process.join()


def on_local_processes(tasks: Mapping[int, Task], workers: int) -> Outcomes:
    """Forks for each point: inputs are shared without pickling, and a crash loses one point."""
    context = multiprocessing.get_context("fork")
    waiting = deque(tasks.items())
    running: dict[Any, tuple[int, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                index, task = waiting.popleft()
                reader, writer = context.Pipe(duplex=False)
                started = context.Process(target=_answer, args=(task, writer), daemon=True)
                started.start()
                writer.close()
                running[reader] = index, started
            for pipe in wait(list(running)):
                assert isinstance(pipe, Connection)
                index, process = running.pop(pipe)
                yield index, _collect(pipe, process)
    finally:
        for _, process in running.values():
            process.kill()
            process.join()
