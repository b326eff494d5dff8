"""The two ways in which kernels are compiled."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from panelsmith import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile so that sums may be reordered into SIMD lanes; NaN and infinity keep their sense."""
    return cast(Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def ordered_kernel(function: Function) -> Function:
    """Compile with the arithmetic in the order written."""
    return cast(Function, njit(fastmath={"contract"}, **_OPTIONS)(function))


class _Announcer(event.Listener):
    """Shows a step while numba compiles. Its lock lets one thread compile at a time."""

    def __init__(self) -> None:
        self._depth, self._step = 0, ExitStack()

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._step.enter_context(progress.step("Compiling (on first use only)"))
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._step.close()


event.register("numba:compile", _Announcer())
