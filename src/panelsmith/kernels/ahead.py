"""Compiling on the other cores, during a first run, the kernels that it will need later.

numba compiles one kernel at a time in a process. So when a run has to compile, helper processes
fill numba's cache with the kernels of its later stages, and the run finds them there. What is not
ready it compiles itself, except for the slowest kernel, which a helper will finish sooner.
"""

import inspect
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numba import typeof
from numba.core import event
from numba.types import bool_, float32, float64, int64, uint8, uint32

from panelsmith.kernels import concordance, cox_scan, least_squares, losses, newton, selection
from panelsmith.kernels.jit import compiled_elsewhere
from panelsmith.kernels.risk_sets import PLAIN

Signatures = list[tuple[Any, tuple[Any, ...]]]
_SLOWEST: Any = cox_scan.scan_lanes


def kernels_by_helper(command: str) -> list[Signatures]:
    """List what each helper compiles for a command's default model, in the order of first use.

    With fewer spare cores than lists, the last helper takes all that remain.
    """
    vector, matrix, cube = float64[::1], float64[:, ::1], float64[:, :, ::1]
    values, places, terms = float32[:, ::1], uint32[::1], int64[::1]
    loss_type = typeof(losses.squared_loss(np.zeros(1)))
    uncompiled = inspect.unwrap(newton.new_newton_state)
    state = typeof(uncompiled(np.zeros(1), np.zeros(1), PLAIN, 1, False))
    empty = np.empty(0)
    flags = np.empty(0, bool)
    regression = typeof(selection.PartialRegression(empty, empty, np.empty((0, 0))))
    rules = typeof(selection.EntryRules(flags, flags, empty, 1, 0.0, 0.0))
    entries = typeof(selection.Entries(empty.astype(np.int64), empty, empty))
    forward = values, values, places, regression, regression, rules, bool_, entries
    evaluation = losses.evaluate, (loss_type, vector, vector, matrix)
    fits: Signatures = [
        (selection.forward, forward),
        (concordance._count, (int64[:, :, ::1], int64[:, ::1], cube, matrix, matrix)),
    ]
    sweep = concordance.sweep, (terms, terms, vector, bool_[::1], matrix)
    linear_scan = least_squares.fit_features, (values, matrix, places, int64, cube, matrix)
    cox_fit: Signatures = [
        (newton.new_newton_state, (vector, vector, typeof(PLAIN), int64, bool_)),
        (newton.maximise, (state, matrix, terms, vector, float64)),
        (newton.diverges, (state, int64)),
    ]
    lanes = state, values, places, matrix, vector, int64, vector, vector, uint8[::1]
    by_command: dict[str, list[Signatures]] = {
        "classify": [[evaluation, *fits, sweep, linear_scan]],
        "regress": [[evaluation, *fits, linear_scan]],
        "survival": [cox_fit, [(_SLOWEST, lanes)], fits],
    }
    return by_command.get(command, [])


@contextmanager
def compiling_ahead(command: str, spare_cores: int) -> Iterator[None]:
    """Start the helpers if anything is compiled inside this block, and end them with it."""
    cached = losses.evaluate.stats.cache_path is not None  # type: ignore[attr-defined]
    with ExitStack() as running:
        if cached and spare_cores:
            starter = _Starter(command, spare_cores, running)
            running.enter_context(event.install_listener("numba:compile", starter))
        yield


class _Starter(event.Listener):
    """Starts the helper processes when numba first compiles anything."""

    def __init__(self, command: str, spare_cores: int, running: ExitStack) -> None:
        self._command = command
        self._spare_cores = spare_cores
        self._running = running
        self._started = False

    def on_start(self, _: Any) -> None:
        if self._started:
            return
        self._started = True
        lists = kernels_by_helper(self._command)
        n_helpers = min(len(lists), self._spare_cores)
        for first in range(n_helpers):
            own = [first] if first < n_helpers - 1 else range(first, len(lists))
            words = [sys.executable, "-P", "-m", __name__, self._command, *map(str, own)]
            quiet = subprocess.DEVNULL
            with suppress(OSError):  # only a help
                helper = subprocess.Popen(words, stdin=quiet, stdout=quiet, stderr=quiet)
                self._running.enter_context(helper)
                self._running.callback(helper.kill)
                if any(kernel is _SLOWEST for number in own for kernel, _ in lists[number]):
                    compiled_elsewhere[_SLOWEST.py_func] = helper.wait
                    self._running.callback(compiled_elsewhere.clear)

    def on_end(self, _: Any) -> None:
        pass


if __name__ == "__main__":
    for number in sys.argv[2:]:
        for kernel, signature in kernels_by_helper(sys.argv[1])[int(number)]:
            kernel.compile(signature)
