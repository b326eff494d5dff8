"""Keeping the results of slow work units, so that the same command can take up where it stopped."""

import hashlib
import pickle
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from panelsmith import atomic, progress

WORTH_KEEPING = 0.5  # seconds; quicker units cost less to redo than to store
_KEPT_FOR = 30 * 86_400  # seconds


class Checkpoints(Executor):
    """An executor that keeps slow results, and knows a unit by its turn and its arrays.

    The files are pickles, private to the user's own cache and gone when the run finishes.
    """

    def __init__(self, inner: Executor, folder: Path) -> None:
        self._inner = inner
        self._folder = folder
        self._place = count()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Run a unit of work, unless an interrupted run has kept its result."""
        digest = hashlib.sha256(f"{next(self._place)} {function.__qualname__}".encode())
        for argument in args:
            if isinstance(argument, np.ndarray):
                digest.update(argument.tobytes())
            elif isinstance(argument, slice | tuple):
                digest.update(repr(argument).encode())
        path = self._folder / digest.hexdigest()
        future = Future[Any]()
        with suppress(OSError, pickle.UnpicklingError, EOFError):
            future.set_result(pickle.loads(path.read_bytes()))
            with progress.step("Resuming from finished work"):
                return future
        running = self._inner.submit(_timed, function, *args, **kwargs)
        running.add_done_callback(partial(self._finish, future, path))
        return future

    def _finish(self, future: Future[Any], path: Path, running: Future[Any]) -> None:
        """Pass on a unit's result, after saving it if it was slow."""
        try:
            result, seconds = running.result()
        except BaseException as error:
            future.set_exception(error)
            return
        if seconds >= WORTH_KEEPING:
            with suppress(OSError, pickle.PicklingError, AttributeError, TypeError):  # only a help
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic.new_file(path) as partial_file:
                    partial_file.write_bytes(pickle.dumps(result))
        future.set_result(result)


@contextmanager
def resumable(inner: Executor, runs: Path, key: bytes) -> Iterator[Executor]:
    """Keep finished units under ``key``, and clear the runs that were abandoned a month ago."""
    with suppress(OSError):
        for old in runs.iterdir():
            if time.time() - old.stat().st_mtime > _KEPT_FOR:
                shutil.rmtree(old)
    folder = runs / hashlib.sha256(key).hexdigest()
    yield Checkpoints(inner, folder)
    shutil.rmtree(folder, ignore_errors=True)


def _timed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start
